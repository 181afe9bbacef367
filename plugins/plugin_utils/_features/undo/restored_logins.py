"""A rollback may bring back a login that has been revoked since."""

from __future__ import annotations

from ....module_utils._protocol.probes import ProbeSpec
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.route import Route, probe_specs
from ..._guards.kubelet_logins import pull_route
from ..._planning.draft import Draft
from ..._runtimes.interface.runtime import Runtime


def warn_of_refused_logins(runtime: Runtime) -> None:
    """Ask each registry about the logins that the plan gives back to the node."""
    plan = runtime.plan
    if not (plan.settings.prove and plan.files.has_changes()):
        return
    try:
        specs = _probes_of_restored_logins(runtime)
        results = plan.snapshot.probe(specs, runtime.network_environment)
    except Refusal:
        return  # a rollback may bring back a file that cannot be read
    for result in results:
        if result["code"] == Code.UNAUTHORIZED:
            message = (
                f"{result['host']} refuses the login that the rollback restores, "
                "so pulls with it fail."
            )
            fix = "Give the registry a `username` and `password` that it accepts."
            plan.warn(Code.UNAUTHORIZED, message, fix, result["detail"])


def _probes_of_restored_logins(runtime: Runtime) -> list[ProbeSpec]:
    specs = []
    for registry in sorted(runtime.named):
        specs += probe_specs(_endpoints_with_restored_login(runtime, registry), registry, None)
    return specs


def _endpoints_with_restored_login(runtime: Runtime, registry: str) -> Route:
    plan = runtime.plan
    current_logins = set()
    for endpoint in _all_endpoints(runtime, plan.before, registry):
        current_logins.add((endpoint.host, endpoint.login, endpoint.headers))

    restored = []
    for endpoint in _all_endpoints(runtime, plan.files, registry):
        is_current = (endpoint.host, endpoint.login, endpoint.headers) in current_logins
        if (endpoint.login or endpoint.headers) and not is_current:
            restored.append(endpoint)
    return tuple(restored)


def _all_endpoints(runtime: Runtime, files: Draft, registry: str) -> Route:
    """Return the endpoints for a pod's images, and those for its sandbox."""
    endpoints = pull_route(runtime, files, registry) + runtime.sandbox_route(files, registry)
    return tuple(dict.fromkeys(endpoints))
