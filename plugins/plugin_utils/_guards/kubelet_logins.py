"""Logins in the kubelet's own file. It sends them with a pull, in place of the runtime's."""

from __future__ import annotations

from collections.abc import Sequence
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
        return (
            f"{self.engine} would offer the kubelet's login for {self.name} "
            f"to its mirrors {some_of(self.mirrors)}"
        )

    def way_out(self) -> str:
        return "Use `login_store: runtime`, or give the registry `mirrors: []`."


def kubelet_login(runtime: Runtime, files: Draft, name: str) -> Login | None:
    logins = runtime.kubelet_logins
    if not logins:
        return None
    return logins.get(files, name)


def registries_with_settings(runtime: Runtime, files: Draft) -> set[str]:
    """Return the runtime's registries, and those for which only the kubelet has a login."""
    logins = runtime.kubelet_logins
    return runtime.configured(files) | (logins.registries(files) if logins else set())


def sent_login(runtime: Runtime, files: Draft, name: str) -> Login | None:
    """Return the login that must come with a pull, since the runtime finds none by itself."""
    login = runtime.pull_login(files, name)
    if login:
        return login
    login = kubelet_login(runtime, files, name)
    if login and not _runtime_login(runtime, files, name):
        return login
    return None


def pull_route(runtime: Runtime, files: Draft, name: str) -> Route:
    """Return the route of a pod's pull, with the login that the kubelet sends."""
    route = runtime.route(files, name)
    login = sent_login(runtime, files, name)
    if not login:
        return route

    endpoints = []
    for endpoint in route:
        if endpoint.serves(name) or runtime.engine.offers_login_to_mirrors:
            endpoints.append(replace(endpoint, login=login))
        else:
            endpoints.append(endpoint)
    return tuple(endpoints)


def part_for_the_runtime(runtime: Runtime, registry: Registry) -> Registry:
    """Return the entry without a login that is for the kubelet alone."""
    if not registry.access.kubelet_keeps_login:
        return registry
    if not runtime.kubelet_logins:
        message = (
            f"The login for {registry.name} is to be kept by the kubelet, and this node has none."
        )
        raise Refusal(Code.NO_KUBELET, message, "Use `login_store: runtime` for this node.")
    if _runtime_login(runtime, runtime.plan.files, registry.name):
        return registry  # the runtime has a copy, which must not fall behind
    return replace(registry, access=replace(registry.access, login=None))


def update_kubelet_logins(runtime: Runtime, registries: Sequence[Registry]) -> None:
    """Store the logins that are for the kubelet, and keep its copies of other logins in step."""
    logins = runtime.kubelet_logins
    if not logins:
        return
    files = runtime.plan.files

    # All are read first, since the runtime reads its files anew after each edit.
    to_store = [_login_for_the_kubelet(runtime, registry) for registry in registries]
    for registry, login in zip(registries, to_store, strict=True):
        if login:
            logins.store(files, registry.name, login)
        for host, access in registry.hosts.items():
            if access.login:
                logins.rotate(files, host, access.login)
            elif registry.absent or "login" in access.remove:
                logins.remove(files, host)


def _login_for_the_kubelet(runtime: Runtime, registry: Registry) -> Login | None:
    login = registry.access.login
    if not login or not registry.access.kubelet_keeps_login:
        return None
    if login.username:
        return login
    return _runtime_login(runtime, runtime.plan.files, registry.name) or login


def guard_new_login(runtime: Runtime, registry: Registry) -> None:
    """List as a disruption the mirrors that would get a login that is new to the kubelet."""
    logins = runtime.kubelet_logins
    if not logins or not registry.access.kubelet_keeps_login:
        return
    if not runtime.engine.offers_login_to_mirrors:
        return

    plan = runtime.plan
    name = registry.name
    route = runtime.route(plan.files, name)
    mirrors = tuple(endpoint.host for endpoint in route if not endpoint.serves(name))
    if mirrors and not logins.get(plan.before, name):
        plan.disruptions.append(OffersLoginToMirrors(runtime.engine.name, name, mirrors))


def _runtime_login(runtime: Runtime, files: Draft, name: str) -> Login | None:
    return own_login(runtime.route(files, name), name)
