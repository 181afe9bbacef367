"""The login that a node already has for a proxy, which a masked one in a URL stands for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ....module_utils._protocol.probes import ProbeSpec
from ..._core import names, references
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.proxy_settings import ProxySettings
from ..._core.proxy_urls import ProxyUrl
from ..._core.route import own_url
from ..._core.secrets import MASK
from ..._runtimes.interface.proxy_source import ProxySource
from .elsewhere import named_proxies
from .reach import Probes, is_login_refused

_MOST_TRIED = 2  # more wrong passwords could lock the account


def with_kept_login(source: ProxySource, url: ProxyUrl, reference: str | None = None) -> ProxyUrl:
    """A login goes only to the host and port that it was written for."""
    if url.login != MASK:
        return url
    known = [each for each in _known_urls(source) if each.server == url.server and each.login]
    logins = dict.fromkeys(each.login for each in known)
    choices = [replace(url, login=login) for login in logins]
    if reference and not choices:
        raise references.not_on_node(reference, f"a login for the proxy {url.server}")
    if reference:
        source.plan.add(references.kept(reference))
    if not choices:
        message = f"The node has no login for the proxy {url.server}, so none can be kept."
        fix = "Put the user and the password in the URL, in place of the stars."
        raise Refusal(Code.PROXY, message, fix)
    # One that was meant for TLS is not tried in clear before the proxy's scheme has been checked.
    is_one_scheme = all(each.scheme == url.scheme for each in known)
    if len(choices) == 1 or not (is_one_scheme and source.plan.settings.activate):
        return choices[0]
    return _first_accepted(source, choices[:_MOST_TRIED])


def _first_accepted(source: ProxySource, choices: list[ProxyUrl]) -> ProxyUrl:
    """A proxy judges the login before it connects, so any server will do to ask for."""
    probes = Probes(source.plan.snapshot, {})
    spec: ProbeSpec = {"url": own_url(names.DOCKER_HUB), "handshake_only": True}
    ways = {choice: ProxySettings(https=choice.with_login) for choice in choices}
    probes.need((spec, way) for way in ways.values())
    accepted = (
        choice for choice in choices if not is_login_refused(probes.result(spec, ways[choice]))
    )
    return next(accepted, choices[0])


def _known_urls(source: ProxySource) -> Iterator[ProxyUrl]:
    yield from source.written(source.plan.before).urls
    yield from source.current().urls
    for named in named_proxies(source.plan.snapshot):
        yield from named.settings.urls
