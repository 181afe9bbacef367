"""A runtime's registries as data, in the form of the option `registries`, and without secrets."""

from __future__ import annotations

import ssl
from collections.abc import Iterable

from ...module_utils._probe.x509 import pem_certificates
from .._core import names
from .._core.route import Endpoint, Route, short_url
from .._runtimes.interface.runtime import Runtime

Entry = dict[str, object]


def registry_entries(runtime: Runtime, registries: Iterable[str]) -> list[Entry]:
    entries = []
    for name in sorted(registries):
        route = runtime.route(runtime.plan.before, name)
        if route or name != names.EVERY_OTHER:
            entries.append(_entry(name, route))
    return entries


def _entry(name: str, route: Route) -> Entry:
    entry: Entry = {"name": name}
    own = [endpoint for endpoint in route if endpoint.serves(name)]
    if own:
        entry |= _access(own)

    mirrors: dict[str, list[Endpoint]] = {}
    for endpoint in route:
        if not endpoint.serves(name):
            mirrors.setdefault(short_url(endpoint.public_url), []).append(endpoint)
    if mirrors:
        entry["mirrors"] = [{"url": url} | _access(attempts) for url, attempts in mirrors.items()]
        if name != names.EVERY_OTHER:
            entry["fallback"] = bool(own)
    return entry


def _access(attempts: list[Endpoint]) -> Entry:
    """Describe a host that may be tried in several ways. The weakest transport is what counts."""
    is_http = any(attempt.is_http or attempt.then_http for attempt in attempts)
    is_unverified = any(not (attempt.verify or attempt.is_http) for attempt in attempts)
    access: Entry = {"transport": "http" if is_http else "unverified" if is_unverified else "https"}

    # A file of CAs may hold a private key too.
    cas = dict.fromkeys(pem for attempt in attempts for pem in pem_certificates(attempt.ca))
    if cas and not (is_http or is_unverified):
        access["ca"] = "".join(map(ssl.DER_cert_to_PEM_cert, cas))

    has = {
        "login": any(attempt.login for attempt in attempts),
        "client_cert": any(attempt.client for attempt in attempts),
        "headers": any(attempt.headers for attempt in attempts),
        "unverified": is_http and is_unverified,
        "digests_only": not any(attempt.resolves for attempt in attempts),
        "missing_files": any(attempt.missing_files for attempt in attempts),
    }
    if any(has.values()):
        access["unlisted"] = [word for word, is_there in has.items() if is_there]
    return access
