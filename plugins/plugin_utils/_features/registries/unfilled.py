"""A secret that is not filled in yet stands for the one that the node has in force."""

from __future__ import annotations

from dataclasses import replace

from ..._core import certificates, names, references
from ..._core.registry import Access, ClientPair, Login, Registry
from ..._core.route import Route
from ..._guards.kubelet_logins import pull_route
from ..._runtimes.interface.runtime import Runtime
from ..._runtimes.shared.logins import in_header


def with_kept_secrets(runtime: Runtime, registry: Registry) -> Registry:
    """Return the entry as if the node's secrets had been given. Refuse a node that lacks one."""
    files = runtime.plan.before
    route = runtime.route(files, registry.name) + pull_route(runtime, files, registry.name)
    mirrors = registry.mirrors and tuple(
        replace(mirror, access=_filled(runtime, route, mirror.host, mirror.access))
        for mirror in registry.mirrors
    )
    own = _filled(runtime, route, names.api_host(registry.name), registry.access)
    return replace(registry, access=own, mirrors=mirrors)


def _filled(runtime: Runtime, route: Route, host: str, access: Access) -> Access:
    route += runtime.route(runtime.plan.before, names.canonical(host))
    of_host = tuple(endpoint for endpoint in route if endpoint.serves(host))
    password, key = access.unfilled_password, access.unfilled_key
    if password and not access.login:
        access = replace(access, login=_login(of_host, host, password))
        runtime.plan.add(references.kept(password.name))
    if key:
        access = replace(access, client=_client(of_host, host, key))
        runtime.plan.add(references.kept(key.name))
    return access


def _login(route: Route, host: str, unfilled: references.Unfilled) -> Login:
    for endpoint in route:
        for login in (endpoint.login, in_header(endpoint)):
            if login and login.username == unfilled.owner:
                return login
    raise references.not_on_node(unfilled.name, f"that user's login for {host}")


def _client(route: Route, host: str, unfilled: references.Unfilled) -> ClientPair:
    for endpoint in route:
        pair = ClientPair.in_text(endpoint.client)
        if pair and certificates.are_same(pair.certificate, unfilled.owner):
            return pair
    raise references.not_on_node(unfilled.name, f"that client certificate for {host}")
