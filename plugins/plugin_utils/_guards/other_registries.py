"""A registry that is not named must resolve exactly as before."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from .._core import names
from .._core.disruptions import Disruption
from .._core.route import Endpoint, Route, describe_route
from .._runtimes.interface.runtime import Runtime


@dataclass(frozen=True)
class ReroutesRegistry(Disruption):
    name: str
    before: Route
    after: Route

    def describe(self) -> str:
        subject = names.in_words(self.name)
        before = describe_route(self.name, self.before)
        after = describe_route(self.name, self.after)
        return f"{subject} would go from [{before}] to [{after}]"


def guard_other_registries(runtime: Runtime, among: Iterable[str] | None = None) -> None:
    """List as a disruption each registry that is not named, and whose route the plan changes.

    That happens when an edit makes the runtime read a file that it has ignored so far.
    """
    plan = runtime.plan
    if not plan.files.has_changes():
        return
    if among is None:
        among = {
            *runtime.configured(plan.before),
            *runtime.configured(plan.files),
            names.EVERY_OTHER,
        }
        _guard_named_docker_hub(runtime)

    for name in sorted(set(among) - runtime.named):
        if "/" in name:
            continue  # a setting whose name has a path or a scheme matches no image
        before = runtime.route(plan.before, name)
        after = runtime.route(plan.files, name)
        if _is_disturbed(runtime, name, before, after):
            plan.disruptions.append(ReroutesRegistry(name, before, after))


def guard_named_registries(runtime: Runtime) -> None:
    """Guard the named registries too, for a request that names them only to prove with them."""
    plan = runtime.plan
    for name in sorted(runtime.named - {names.DOCKER_HUB_API}):
        before = runtime.route(plan.before, name)
        after = runtime.route(plan.files, name)
        if before != after:
            plan.disruptions.append(ReroutesRegistry(name, before, after))


def _guard_named_docker_hub(runtime: Runtime) -> None:
    """List as a disruption an insecure mirror that Docker Hub would gain unasked.

    Giving Docker Hub a login, or an image to prove with, names it but asks for no such mirror.
    """
    plan = runtime.plan
    if names.DOCKER_HUB not in runtime.named:
        return
    before = runtime.route(plan.before, names.DOCKER_HUB)
    after = runtime.route(plan.files, names.DOCKER_HUB)

    expected_hosts = {*runtime.named, *names.DOCKER_HUB_ALIASES}
    for endpoint in before + runtime.route(plan.before, names.EVERY_OTHER):
        expected_hosts.add(endpoint.host)

    for endpoint in after:
        if endpoint.transport != "https" and endpoint.host not in expected_hosts:
            plan.disruptions.append(ReroutesRegistry(names.DOCKER_HUB, before, after))
            return


def _is_disturbed(runtime: Runtime, name: str, before: Route, after: Route) -> bool:
    if names.EVERY_OTHER not in runtime.named:
        return _without_named_access(runtime, before) != _without_named_access(runtime, after)

    # "*" is meant to change the mirrors of other registries, and whether those registries are
    # contacted themselves. It must not change how they are contacted.
    old_ways = _ways_of_contact(name, before)
    new_ways = _ways_of_contact(name, after)
    if not old_ways or not new_ways:
        return False
    return old_ways != new_ways


def _ways_of_contact(name: str, route: Route) -> set[Endpoint]:
    """Return the registry's own endpoints, each with its transport in place of its URL."""
    ways = set()
    for endpoint in route:
        if endpoint.serves(name):
            ways.add(replace(endpoint, url=endpoint.transport))
    return ways


def _without_named_access(runtime: Runtime, route: Route) -> list[Endpoint]:
    """Leave out a named host's certificates and login, which change wherever it is a mirror too."""
    endpoints = []
    for endpoint in route:
        if endpoint.host in runtime.named:
            endpoints.append(Endpoint(endpoint.url, missing_files=endpoint.missing_files))
        else:
            endpoints.append(endpoint)
    return endpoints
