"""Proving that the runtime can pull the pause image.

A copy on the node proves nothing, so the registry is asked with what the node will store.
"""

from __future__ import annotations

from dataclasses import replace

from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal
from ..._core.names import Image, is_same_image
from ..._core.registry import Access, Login
from ..._core.route import Route, own_login, probe_specs
from ..._guards.kubelet_logins import sent_login
from ..._guards.outages import find_outage, warn_of_outage
from ..._guards.probes import OUTAGES, results_in_hand
from ..._guards.routes import require_route, route_check, warn_of_weak_login
from ..._guards.runtime_proofs import prove_by_pull, pull_check
from ..._planning.plan import Plan
from ..._runtimes.interface.runtime import Runtime
from ..._runtimes.shared.logins import completed
from .anonymous import anonymous_pull_error
from .copies import find_copy
from .first_look import anonymous_probes
from .wanted import WantedPauseImage


def prove_pull(runtime: Runtime, wanted: WantedPauseImage, image: Image) -> bool:
    """Add the proofs. Return False if the image cannot be pulled, and the node's copy has to do."""
    plan = runtime.plan
    registry = image.registry
    route = runtime.sandbox_route(plan.files, registry)

    login_to_send = _lent_login(runtime, wanted, route)
    if login_to_send:
        route = _with_login(route, registry, login_to_send)
        _warn_of_lent_login(plan, wanted)
    elif not runtime.engine.uses_sandbox_login_for_any_pull:
        login_to_send = own_login(route, registry)

    outage = _bearable_outage(runtime, image, route)
    if outage:
        warn_of_outage(plan, outage)
        return False

    error = anonymous_pull_error(runtime, wanted, image, route)
    if error:
        _make_do_with_copy(runtime, wanted, image, error)
        return False

    hosts_with_new_login = set()
    if wanted.access.login:
        hosts_with_new_login = {endpoint.host for endpoint in route if endpoint.serves(registry)}
    require_route(plan, route_check(runtime, registry, route, image, hosts_with_new_login))
    warn_of_weak_login(plan, registry, route)

    if runtime.is_usable:
        check = pull_check(runtime, image, route, login_to_send)
        check["is_pause_image"] = True
        check["pins"] = runtime.engine.pins_on_request and runtime.pins(str(image))
        prove_by_pull(runtime, check)
    return True


def _lent_login(runtime: Runtime, wanted: WantedPauseImage, route: Route) -> Login | None:
    """Return a login to pre-pull with, which the runtime will lack when it pulls by itself."""
    registry = wanted.name.registry
    stored_login = own_login(route, registry)
    if wanted.unstored_login:
        return completed(wanted.unstored_login, stored_login, registry)
    if stored_login or not runtime.engine.keeps_logins:
        return None
    return sent_login(runtime, runtime.plan.files, registry)


def _with_login(route: Route, registry: str, login: Login) -> Route:
    endpoints = []
    for endpoint in route:
        if endpoint.serves(registry):
            endpoints.append(replace(endpoint, login=login))
        else:
            endpoints.append(endpoint)
    return tuple(endpoints)


def _warn_of_lent_login(plan: Plan, wanted: WantedPauseImage) -> None:
    reason = "is not stored" if wanted.unstored_login else "is the kubelet's alone"
    message = (
        f"The login {reason}, so the node cannot pull the pause image again if it loses its copy."
    )
    fix = "Run this again whenever that happens, or let the runtime store the login."
    plan.warn(Code.PAUSE_IMAGE, message, fix)


def _make_do_with_copy(
    runtime: Runtime, wanted: WantedPauseImage, image: Image, error: Finding
) -> None:
    """Turn the error into a warning if the node has a copy and no access was given; else refuse."""
    if wanted.access != Access() or not find_copy(runtime, image):
        raise Refusal.of(error)
    message = f"The node has the pause image, but could not pull it again. {error.message}"
    runtime.plan.warn(Code.PAUSE_IMAGE, message, error.fix, error.evidence)
    runtime.plan.work.proof_levels.append("none")


def _bearable_outage(runtime: Runtime, image: Image, route: Route) -> Finding | None:
    """Return the registry's outage, if that is no reason to hold up the rest of the run."""
    if not _seems_down(runtime, image, route):
        return None
    if not _run_has_other_work(runtime.plan, image) or not _is_unchanged(runtime, image):
        return None
    if not find_copy(runtime, image):
        return None
    return find_outage(runtime, image.registry, route, image)


def _seems_down(runtime: Runtime, image: Image, route: Route) -> bool:
    """Judge by the probes in hand, so that a usual run needs no second look."""
    specs = probe_specs(route, image.registry, image) + anonymous_probes(image)
    return any(result["code"] in OUTAGES for result in results_in_hand(runtime, specs))


def _run_has_other_work(plan: Plan, image: Image) -> bool:
    if plan.files.has_changes():
        return True
    return any(name != image.registry for name in plan.work.record["registries"])


def _is_unchanged(runtime: Runtime, image: Image) -> bool:
    plan = runtime.plan
    if not is_same_image(runtime.sandbox_image(plan.before), str(image)):
        return False
    before = runtime.sandbox_route(plan.before, image.registry)
    after = runtime.sandbox_route(plan.files, image.registry)
    return before == after
