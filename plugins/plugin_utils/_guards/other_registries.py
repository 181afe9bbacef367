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
        subject = "every other registry" if self.name == names.EVERY_OTHER else self.name
        before, after = (
            describe_route(self.name, self.before),
            describe_route(self.name, self.after),
        )
        return f"{subject} would go from [{before}] to [{after}]"


def guard_other_registries(runtime: Runtime, among: Iterable[str] | None = None) -> None:
    """List as a disruption each other registry whose route the plan changes, as waking a dormant file does."""
    plan = runtime.plan
    if not plan.files.changes():
        return
    if among is None:
        among = {
            *runtime.configured(plan.before),
            *runtime.configured(plan.files),
            names.EVERY_OTHER,
        }
        _guard_named_docker_hub(runtime)
    # A setting whose name has a path or a scheme matches no image.
    for name in sorted(each for each in set(among) - runtime.named if "/" not in each):
        before, after = runtime.route(plan.before, name), runtime.route(plan.files, name)
        if _is_disturbed(runtime, name, before, after):
            plan.disruptions.append(ReroutesRegistry(name, before, after))


def _guard_named_docker_hub(runtime: Runtime) -> None:
    """Giving Docker Hub a login, or an image to prove with, does not ask for an insecure mirror that lay dormant."""
    plan, hub = runtime.plan, names.DOCKER_HUB
    if hub not in runtime.named:
        return
    before, after = runtime.route(plan.before, hub), runtime.route(plan.files, hub)
    expected = {
        endpoint.host for endpoint in (*before, *runtime.route(plan.before, names.EVERY_OTHER))
    }
    expected |= {*runtime.named, *names.DOCKER_HUB_ALIASES}
    if any(endpoint.transport != "https" and endpoint.host not in expected for endpoint in after):
        plan.disruptions.append(ReroutesRegistry(hub, before, after))


def guard_named_registries(runtime: Runtime) -> None:
    """For a request that changes no route, and names a registry only to prove with it."""
    plan = runtime.plan
    for name in sorted(runtime.named - {names.DOCKER_HUB_API}):
        before, after = runtime.route(plan.before, name), runtime.route(plan.files, name)
        if before != after:
            plan.disruptions.append(ReroutesRegistry(name, before, after))


def _is_disturbed(runtime: Runtime, name: str, before: Route, after: Route) -> bool:
    if names.EVERY_OTHER in runtime.named:
        # "*" is meant to change the mirrors of others, and whether they are contacted themselves; but not how.
        old, new = (
            {_way_in(each) for each in route if each.serves(name)} for route in (before, after)
        )
        return bool(old and new) and old != new
    return _comparable(runtime, before) != _comparable(runtime, after)


def _way_in(endpoint: Endpoint) -> Endpoint:
    return replace(endpoint, url=endpoint.transport)


def _comparable(runtime: Runtime, route: Route) -> list[Endpoint]:
    """A named host's certificates and login change wherever it is a mirror too."""
    return [
        Endpoint(each.url, missing_files=each.missing_files) if each.host in runtime.named else each
        for each in route
    ]
