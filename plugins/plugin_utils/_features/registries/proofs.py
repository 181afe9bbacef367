"""Proving that pulls work: by a probe before any write, and through the runtime afterwards."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ....module_utils._protocol.pulls import Reach
from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal
from ..._core.registry import Registry
from ..._core.route import Route
from ..._guards.kubelet_logins import pull_route, sent_login
from ..._guards.lent_logins import with_lent_logins
from ..._guards.outages import find_outage, warn_of_outage
from ..._guards.probes import OUTAGES, TRANSPORT_FAULTS, results_in_hand
from ..._guards.routes import (
    blaming_unreadable_settings,
    require_route,
    route_check,
    warn_of_weak_login,
)
from ..._guards.runtime_proofs import (
    can_show_reach,
    observed_reach,
    prove_by_pull,
    prove_by_reach,
    pull_check,
    why_reach_shows_nothing,
)
from ..._runtimes.interface.runtime import Runtime
from ..._runtimes.shared.logins import in_header
from .editing import hosts_with_new_login
from .first_look import likely_probes
from .lending import lent_pull, route_to_probe
from .one_look import for_each_registry


def prove_registries(runtime: Runtime, registries: Sequence[Registry]) -> None:
    for_each_registry(_prove, runtime, _registries_to_prove(runtime, registries))


def _prove(runtime: Runtime, registry: Registry) -> None:
    plan = runtime.plan
    name = registry.proven_name
    lent = lent_pull(runtime, registry)
    image = lent.image if lent else registry.image
    lent_logins = lent.keyring.logins if lent else ()
    route = pull_route(runtime, plan.files, name)
    # What the runtime said at the first look holds only if the route stays the same.
    reach = observed_reach(runtime, name)
    if route != pull_route(runtime, plan.before, name):
        reach = None
    is_observed = reach is not None and reach["code"] == Code.IMAGE_NOT_FOUND and reach["answered"]
    new_logins = hosts_with_new_login(registry)
    route = _with_logins_of_headers(route, new_logins)
    if image and runtime.kubelet and not new_logins and not lent_logins:
        from ..._guards.credential_providers import with_kubelet_logins  # most runs name no image

        route = with_kubelet_logins(runtime, plan.files, image, route)
    has_login = any(endpoint.login or endpoint.more_logins for endpoint in route)
    if reach and reach["answered"] and not has_login:
        is_observed = True

    # A login that is to be stored must be judged itself.
    probed = route_to_probe(runtime, lent) if lent and lent_logins and not new_logins else route
    is_optional = not any(endpoint.login or endpoint.more_logins for endpoint in probed)
    check = route_check(runtime, name, probed, image, new_logins, login_is_optional=is_optional)
    check["observed"] = is_observed and not image
    with blaming_unreadable_settings(runtime, name):
        require_route(plan, check)
    warn_of_weak_login(plan, name, route)
    if not runtime.is_usable:
        return

    obstacle = why_reach_shows_nothing(runtime, name, route)
    if reach and not obstacle and _lags_its_files(reach, route):
        runtime.is_stale = True
    if image and lent_logins:
        route = with_lent_logins(route, name, lent_logins)
        prove_by_pull(runtime, pull_check(runtime, image, route, lent_logins[0]))
    elif image:
        pull = pull_check(runtime, image, route, sent_login(runtime, plan.files, name))
        pull["login_is_optional"] = not has_login
        prove_by_pull(runtime, pull)
    elif can_show_reach(runtime, name, route):
        prove_by_reach(runtime, name, route, is_observed=check["observed"])
    else:
        message = f"{name} is not proven through the runtime: {obstacle}."
        plan.note(Code.NOT_PROVEN, message, "Name an `image` to prove with.")
        plan.work.proof_levels.append("none")


def _with_logins_of_headers(route: Route, hosts: set[str]) -> Route:
    """A wanted login that the node keeps in a header is judged like one that it stores."""
    return tuple(
        replace(each, login=each.login or in_header(each)) if each.host in hosts else each
        for each in route
    )


def _lags_its_files(reach: Reach, route: Route) -> bool:
    # A plain-HTTP registry may answer 400 too, as one that speaks HTTPS does.
    if reach.get("is_trouble") and any(endpoint.is_http for endpoint in route):
        return False
    return reach["code"] in TRANSPORT_FAULTS


def _registries_to_prove(runtime: Runtime, registries: Sequence[Registry]) -> list[Registry]:
    """Return the present ones, except those that are down and that the plan does not change.

    Such an outage is only a warning, unless it leaves the run with nothing to do.
    """
    plan = runtime.plan
    present = [registry for registry in registries if not registry.absent]
    if len(registries) == 1 and not plan.files.has_changes():
        return present

    outages = for_each_registry(_outage_of_unchanged, runtime, present)
    to_prove = []
    errors = []
    for registry, outage in zip(present, outages, strict=True):
        if outage:
            errors.append(outage)
        else:
            to_prove.append(registry)

    if len(errors) == len(registries) and not plan.files.has_changes():
        raise Refusal.of(*errors)
    for error in errors:
        warn_of_outage(plan, error)
    return to_prove


def _outage_of_unchanged(runtime: Runtime, registry: Registry) -> Finding | None:
    plan = runtime.plan
    name = registry.proven_name
    route = pull_route(runtime, plan.files, name)
    old_route = pull_route(runtime, plan.before, name)
    if name == names.EVERY_OTHER or runtime.next_proxy:
        return None
    if route != old_route:
        # One that is only named, and that another edit reroutes, is none the worse if it was down.
        if registry != Registry(name) or not find_outage(runtime, name, old_route, None):
            return None
    elif _seems_up(runtime, registry):
        return None
    if any(endpoint.missing_files for endpoint in route):
        return None  # that is no outage
    outage = find_outage(runtime, name, route, registry.image)
    if outage and runtime.unreadable_settings(plan.files, name):
        return None
    return outage


def _seems_up(runtime: Runtime, registry: Registry) -> bool:
    """Judge by the first look alone, so that a usual run needs no second."""
    reach = observed_reach(runtime, registry.proven_name)
    if reach:
        return reach["answered"] and reach["code"] not in OUTAGES
    specs = [question["spec"] for question in likely_probes(registry)]
    return any(result["code"] not in OUTAGES for result in results_in_hand(runtime, specs))
