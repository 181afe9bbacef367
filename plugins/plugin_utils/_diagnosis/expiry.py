"""Certificates that have run out or soon will, and certificate files that are gone."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone

from ...module_utils._files import Json
from .._core import certificates
from .._core.findings import Finding, Refusal, Severity
from .._planning.plan import Plan
from .._runtimes.interface.runtime import Runtime
from .unread_settings import text_of

PATHS = ("/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors", "/etc/pki/trust/anchors")

_NOTICE = timedelta(days=30)
_SERVER_NOTICE = timedelta(days=7)  # many are renewed by a machine, and late
# More than this is a copy of the public roots, some of which are always about to expire.
_LARGEST_BUNDLE = 20


def of_registries(runtime: Runtime) -> Iterator[Finding]:
    files, now = runtime.plan.before, runtime.plan.snapshot.now
    users: dict[tuple[str, str], list[str]] = {}
    for name in sorted(runtime.configured(files)):
        for endpoint in runtime.route(files, name):
            for path in endpoint.missing_files:
                message = "Every pull from a registry fails, since its settings name a file that does not exist."
                fix = "Put the file back, or give the registry its `ca` or `client_cert` again."
                yield Finding("containerd-config", "error", message, fix, f"{name}: {path}")
            for kind, pem in (("CA", endpoint.ca), ("client certificate", endpoint.client)):
                if pem:
                    users.setdefault((kind, pem), []).append(endpoint.host)
    for (kind, pem), hosts in users.items():
        fix = f"Give the registry its new {kind} in nodemend_registries, and run playbooks/apply.yml."
        for certificate in _ending(_read(pem.encode()), now, _NOTICE):
            yield _finding(f"A registry's {kind}", certificate, now, "warning", fix, hosts[0])


def host_anchors(plan: Plan) -> dict[certificates.Certificate, str]:
    files = plan.before
    paths = [path for directory in PATHS for path in files.glob(f"{directory}/*")]
    paths += [path for each in paths for path in files.glob(f"{each}/*")]
    return {certificate: path for path in paths for certificate in _read(text_of(files, path).encode())}


def of_host(plan: Plan) -> Iterator[Finding]:
    """An anchor that has already expired is most likely a leftover. If it is not, a walk fails on it."""
    places, now = host_anchors(plan), plan.snapshot.now
    for certificate in _ending(list(places), now, _NOTICE):
        severity: Severity = "note" if certificate.not_after.timestamp() < now else "warning"
        fix = "Install its successor with playbooks/fix_ca_trust.yml, or remove it."
        yield _finding("A CA that was added to the host", certificate, now, severity, fix, places[certificate])


def of_server(host: str, result: Json) -> Iterator[Finding]:
    leaf = [each for der in result["certificates"][:1] for each in _read(base64.b64decode(der))]
    for certificate in _ending(leaf, result["now"], _SERVER_NOTICE):
        yield _finding(f"The certificate of {host}", certificate, result["now"], "note", "Renew it there.", host)


def _read(source: bytes) -> list[certificates.Certificate]:
    try:
        return certificates.describe(source) if source and source.count(b"BEGIN CERT") <= _LARGEST_BUNDLE else []
    except Refusal:
        return []


def _ending(found: list[certificates.Certificate], now: float, notice: timedelta) -> list[certificates.Certificate]:
    """Without those whose renewal is there already."""
    limit = datetime.fromtimestamp(now, timezone.utc) + notice
    renewed = {each.subject for each in found if each.not_after > limit}
    return [each for each in found if each.subject not in renewed]


def _finding(
    what: str, certificate: certificates.Certificate, now: float, severity: Severity, fix: str, place: str
) -> Finding:
    state = "has expired" if certificate.not_after.timestamp() < now else "expires soon"
    evidence = f"{place}: {certificate.subject}, valid until {certificate.not_after:%Y-%m-%d %H:%M} UTC"
    return Finding("certificate-dates", severity, f"{what} {state}.", fix, evidence)
