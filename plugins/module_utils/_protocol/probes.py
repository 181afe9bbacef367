"""Probes, in which the node itself asks one endpoint of a registry as a runtime would."""

from typing import Dict, List, Literal, Optional, TypedDict

from .daemons import KubeletLogins

ProbeStep = Literal["dns", "tcp", "proxy", "tls", "http", "login", "manifest", "platform"]
# What a probe puts up with, as an older Go does, and a newer Go refuses.
Outdated = Literal["sha1", "negative-serial", "key-exchange"]


class TlsSettings(TypedDict, total=False):
    verify: bool  # true if it is left out
    ca: str  # PEM, trusted besides the node's own roots
    client: str  # PEM: a certificate and its key


class _ProbeSpec(TlsSettings):
    url: str  # the API root


class ProbeSpec(_ProbeSpec, total=False):
    or_https: TlsSettings  # for an http:// URL whose port turns out to speak HTTPS
    without_roots: List[str]  # the SHA-256 of each of the node's roots to leave out
    handshake_only: bool  # stop after TLS
    username: str
    password: str
    more_logins: KubeletLogins
    headers: Dict[str, str]
    repository: str  # without one, only the API root is asked for
    reference: str  # a tag or a digest
    namespace: str  # the registry that a mirror stands in for
    platform: Optional[str]  # an architecture that the image must have; "native" is the node's
    needs_digest: bool  # fetch the manifest if the registry does not state its digest


class Bridge(TypedDict):
    """A container bridge on the node, whose range covers an address that did not answer."""

    device: str
    range: str
    address: str


class _ProbeResult(TypedDict):
    url: str  # without any login
    code: Optional[str]  # the finding code; None on success
    step: Optional[ProbeStep]  # where it failed
    detail: str
    status: Optional[int]  # of the last HTTP reply
    proxy: Optional[str]
    host: Optional[str]  # where `certificates` came from: perhaps a token service or a redirect
    certificates: List[str]  # base64 of DER, the server's own first
    digest: Optional[str]  # the image's, if it was stated or needed
    now: int  # the node's clock


class ProbeResult(_ProbeResult, total=False):
    is_doubtful: bool  # another client might not fail here, so only the runtime can tell
    is_silent: bool  # the server let the time run out
    bridge: Bridge
    lacks_login: bool  # the registry asks for one, and there was none to send
    failed_providers: List[str]  # the kubelet's credential providers that gave no login
    refused_providers: List[str]  # those whose login the registry turned down
    got_token: bool
    outdated: List[Outdated]  # in any of its handshakes
    last_host: str  # the server that was asked last: perhaps a token service or a redirect
    proxy_status: int  # with which a proxy turned the request down
    server_time: int  # by its Date header, if its certificate seems out of date


class Probe(TypedDict):
    spec: ProbeSpec
    env: Dict[str, str]  # the runtime's proxy and trust variables


class FinishedProbe(Probe):
    result: ProbeResult


class RouteResults(TypedDict):
    id: int  # the route check's
    results: List[ProbeResult]  # one for each of its probes
