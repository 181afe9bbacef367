"""Logins in the kubelet's own file, which it sends with a pull in place of any that the runtime has stored."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .._core.catalogue import Code
from .._core.disruptions import Disruption
from .._core.findings import Refusal
from .._core.registry import Login, Registry
from .._core.route import Route, own_login
from .._core.wording import some_of
from .._planning.draft import Draft
from .._runtimes.interface.runtime import Runtime


@dataclass(frozen=True)
class OffersLoginToMirrors(Disruption):
    engine: str
    name: str
    mirrors: tuple[str, ...]

    def describe(self) -> str:
        return f"{self.engine} would offer the kubelet's login for {self.name} to its mirrors {some_of(self.mirrors)}"

    def way_out(self) -> str:
        return "Use `login_store: runtime`, or give the registry `mirrors: []`."


def sent_login(runtime: Runtime, files: Draft, name: str) -> Login | None:
    """The login that must come with a pull, since the runtime will not find one by itself."""
    if login := runtime.pull_login(files, name):
        return login
    login = runtime.kubelet_logins.get(files, name) if runtime.kubelet_logins else None
    if login and not own_login(runtime.route(files, name), name):
        return login
    return None


def pull_route(runtime: Runtime, files: Draft, name: str) -> Route:
    """The route of a pod's pull."""
    route, login = runtime.route(files, name), sent_login(runtime, files, name)
    if not login:
        return route
    goes_to_mirrors = runtime.engine.offers_login_to_mirrors
    return tuple(
        replace(endpoint, login=login) if goes_to_mirrors or endpoint.serves(name) else endpoint
        for endpoint in route
    )


def part_for_the_runtime(runtime: Runtime, registry: Registry) -> Registry:
    """The entry without a login that is for the kubelet, unless the runtime has a copy that must follow it."""
    if not registry.access.kubelet_keeps_login:
        return registry
    if not runtime.kubelet_logins:
        message = (
            f"The login for {registry.name} is to be kept by the kubelet, and this node has none."
        )
        raise Refusal(Code.NO_KUBELET, message, "Use `login_store: runtime` for this node.")
    if own_login(runtime.route(runtime.plan.files, registry.name), registry.name):
        return registry
    return replace(registry, access=replace(registry.access, login=None))


def update_kubelet_logins(runtime: Runtime, registry: Registry) -> None:
    """Store a login that is for the kubelet, and let no copy that it has of another fall behind."""
    logins, files = runtime.kubelet_logins, runtime.plan.files
    if not logins:
        return
    if registry.access.kubelet_keeps_login and registry.access.login:
        login = registry.access.login
        if not login.username:
            login = own_login(runtime.route(files, registry.name), registry.name) or login
        logins.store(files, registry.name, login)
    for host, access in registry.hosts.items():
        if access.login:
            logins.rotate(files, host, access.login)
        elif registry.absent or "login" in access.remove:
            logins.remove(files, host)


def guard_new_login(runtime: Runtime, registry: Registry) -> None:
    """List as a disruption the mirrors that would get a login which is newly given to the kubelet."""
    plan, name, logins = runtime.plan, registry.name, runtime.kubelet_logins
    if not (
        registry.access.kubelet_keeps_login and runtime.engine.offers_login_to_mirrors and logins
    ):
        return
    mirrors = [
        endpoint.host for endpoint in runtime.route(plan.files, name) if not endpoint.serves(name)
    ]
    if mirrors and not logins.get(plan.before, name):
        plan.disruptions.append(OffersLoginToMirrors(runtime.engine.name, name, tuple(mirrors)))
