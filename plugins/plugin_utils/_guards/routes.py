"""Checking, before any write, that the route which a plan gives a registry works."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ...module_utils._probe_rules import route_is_hopeless, route_works
from ...module_utils._protocol.checks import RouteCheck, RouteProbe
from ...module_utils._protocol.probes import ProbeSpec, ProbeStep
from .._core import names
from .._core.catalogue import Code
from .._core.findings import Refusal
from .._core.route import Route, endpoints_for, own_login, probe_specs
from .._planning.plan import Plan
from .._runtimes.interface.runtime import Runtime
from .probes import TRANSPORT_FAULTS, got_through, judge
from .runtime_proofs import can_show_reach, observed_reach


def route_check(
    runtime: Runtime,
    name: str,
    route: Route,
    image: names.Image | None,
    hosts_with_new_login: set[str],
    *,
    login_is_optional: bool = False,
) -> RouteCheck:
    """Return the check for `require_route`, or refuse a route that cannot work at all."""
    env = runtime.network_environment
    endpoints = endpoints_for(route, image)
    if not endpoints and name != names.EVERY_OTHER:
        unreadable = runtime.unreadable_settings(runtime.plan.files, name)
        if unreadable:
            raise Refusal.of(unreadable)
        message = f"The node's settings leave nowhere to pull {name}'s images from."
        fix = "Give it `mirrors`, or start afresh with `state: absent`."
        raise Refusal(Code.IGNORED_CONFIG, message, fix)
    _refuse_unusable_files(runtime, name, route)

    return {
        "type": "route",
        "id": len(runtime.plan.work.preflight),
        "name": name,
        "env": env,
        "probes": _probes_worth_making(runtime, name, endpoints, image, hosts_with_new_login),
        "open_ended": name == names.EVERY_OTHER and not image,
        "login_is_optional": login_is_optional,
        "has_witness": runtime.is_usable and (bool(image) or can_show_reach(runtime, name, route)),
        "overruled_steps": _overruled_steps(runtime, name, route),
    }


def _overruled_steps(runtime: Runtime, name: str, route: Route) -> list[ProbeStep]:
    """Return the steps that the running daemon was seen to get past, and will after this plan."""
    reach = observed_reach(runtime, name)
    before = runtime.route(runtime.plan.before, name)
    if reach is None or not all(endpoint.serves(name) for endpoint in before):
        return []
    connecting: list[ProbeStep] = ["dns", "tcp"]
    if reach["code"] != Code.UNAUTHORIZED:  # which may be a proxy's own 403
        connecting.append("proxy")
    if runtime.route(runtime.plan.files, name) != before or not reach["answered"]:
        return connecting if reach["answered"] or reach["code"] in TRANSPORT_FAULTS else []
    sends_own_login = all(endpoint.login == own_login(before, name) for endpoint in route)
    if reach["code"] == Code.IMAGE_NOT_FOUND and sends_own_login and runtime.engine.keeps_logins:
        return [*connecting, "tls", "login"]
    return [*connecting, "tls"]


def require_route(plan: Plan, check: RouteCheck) -> None:
    """Judge the route now if its probes are in hand, or else on the node before it writes."""
    specs = [probe["spec"] for probe in check["probes"]]
    env = check["env"]
    if not (plan.settings.check_mode or all(plan.snapshot.probed(spec, env) for spec in specs)):
        plan.work.preflight.append(check)
        return
    results = plan.snapshot.probe(specs, env)
    findings = judge(check, results)
    if route_is_hopeless(check, results):
        raise Refusal.of(findings[0])
    if route_works(check, results):
        for warning in findings:
            plan.add(warning)
    elif plan.settings.check_mode:
        message = f"{findings[0].message} The runtime may fare better, which a real run will show."
        plan.warn(Code.NOT_PROVEN, message, findings[0].fix, findings[0].evidence)
    else:
        check["observed"] = False
        plan.work.preflight.append(check)  # so that the node asks more of the runtime's proof


@contextmanager
def blaming_unreadable_settings(runtime: Runtime, name: str) -> Iterator[None]:
    """Where a registry's own file is ignored, that is the reason, and the rest only follows."""
    try:
        yield
    except Refusal:
        unreadable = runtime.unreadable_settings(runtime.plan.files, name)
        if unreadable:
            raise Refusal.of(unreadable) from None
        _refuse_unusable_files(runtime, name, runtime.route(runtime.plan.files, name))
        raise


def warn_of_weak_login(plan: Plan, name: str, route: Route) -> None:
    for endpoint in route:
        if endpoint.login and (endpoint.is_http or not endpoint.verify):
            message = (
                f"The login for {name} travels where others on the network can read or take it."
            )
            plan.warn(Code.WEAK_LOGIN, message)
            return


def _refuse_unusable_files(runtime: Runtime, name: str, route: Route) -> None:
    unreadable = runtime.unreadable_settings(runtime.plan.files, name)
    if unreadable and runtime.is_unsafe_to_ask(runtime.plan.files, name):
        raise Refusal.of(unreadable)
    for endpoint in route:
        if endpoint.missing_files:
            message = (
                f"No pull from {name} can work: a certificate file for it is missing or unusable."
            )
            fix = (
                "Put that file back, or take its name out of the settings. A CA can be given again."
            )
            raise Refusal(
                runtime.engine.config_fault, message, fix, ", ".join(endpoint.missing_files)
            )


def _probes_worth_making(
    runtime: Runtime,
    name: str,
    endpoints: Route,
    image: names.Image | None,
    hosts_with_new_login: set[str],
) -> list[RouteProbe]:
    """Return probes of every mirror, and of the registry itself up to an endpoint that works."""
    probes: list[RouteProbe] = []
    registry_is_known_to_work = False
    for endpoint in endpoints:
        is_mirror = not endpoint.serves(name)
        if is_mirror or not registry_is_known_to_work:
            mirror = endpoint.url if is_mirror else None
            has_new_login = endpoint.host in hosts_with_new_login
            for spec in _needed_attempts(runtime, probe_specs((endpoint,), name, image)):
                probes.append({"spec": spec, "mirror": mirror, "new_login": has_new_login})

        first_attempt = endpoint.probe_spec(name, image)
        result = runtime.plan.snapshot.probed(first_attempt, runtime.network_environment)
        if not is_mirror and result and not result["code"]:
            registry_is_known_to_work = True
    return probes


def _needed_attempts(runtime: Runtime, attempts: list[ProbeSpec]) -> list[ProbeSpec]:
    """Of an endpoint's attempts over HTTPS and HTTP, keep only one that is known to get through."""
    getting_through = []
    for spec in attempts:
        result = runtime.plan.snapshot.probed(spec, runtime.network_environment)
        if result and got_through(result):
            getting_through.append(spec)
    if getting_through:
        return getting_through[:1]
    return attempts
