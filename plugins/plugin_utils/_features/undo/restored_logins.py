"""A rollback may bring back a login that has been revoked since, or one that switches image verifiers off."""

from __future__ import annotations

from contextlib import suppress

from ....module_utils._files import Json
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.route import Route, probe_specs
from ..._guards.kubelet_logins import pull_route
from ..._planning.draft import Draft
from ..._runtimes.interface.runtime import Runtime


def warn_of_refused_logins(runtime: Runtime) -> None:
    """Ask each registry about the logins that the plan gives back to the node."""
    plan = runtime.plan
    if not (plan.settings.prove and plan.files.changes()):
        return
    # A rollback may bring back a file that cannot be read.
    with suppress(Refusal):
        for result in plan.snapshot.probe(_restored(runtime), runtime.network_environment):
            if result["code"] == Code.UNAUTHORIZED:
                message = f"{result['host']} refuses the login that the rollback restores, so pulls with it fail."
                fix = "Give the registry a `username` and `password` that it accepts."
                plan.warn(Code.UNAUTHORIZED, message, fix, result["detail"])


def _restored(runtime: Runtime) -> list[Json]:
    plan, specs = runtime.plan, []
    for name in sorted(runtime.named):
        current = {
            (endpoint.host, endpoint.login, endpoint.headers)
            for endpoint in _ways(runtime, plan.before, name)
        }
        restored = tuple(
            endpoint
            for endpoint in _ways(runtime, plan.files, name)
            if (endpoint.login or endpoint.headers)
            and (endpoint.host, endpoint.login, endpoint.headers) not in current
        )
        specs += probe_specs(restored, name, None)
    return specs


def _ways(runtime: Runtime, files: Draft, name: str) -> Route:
    return tuple(
        dict.fromkeys(pull_route(runtime, files, name) + runtime.sandbox_route(files, name))
    )
