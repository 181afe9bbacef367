"""The exported entries that the source node lives with, but that a new node will refuse."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...module_utils._protocol.probes import ProbeSpec
from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.route import Route, probe_specs
from .._guards.kubelet_logins import OffersLoginToMirrors
from .._guards.probes import got_through, most_telling, probe_finding, run_probes
from .._runtimes.interface.runtime import Runtime

_MEND_OR_DROP = (
    "Mend the registry, or take it off the nodes with `state: absent`, and export again. "
    "Or name it in the new host's `exported_registries_left_out`. "
    "Or apply to that host once with `nodemend_prove=false`."
)
_DROP_OR_CONSENT = (
    "This node does so already. To accept it on a new host, apply to that host once with "
    "`nodemend_allow_disruption=true`. Or name the registry in its `exported_registries_left_out`."
)


def of_broken_routes(runtime: Runtime, routes: Mapping[str, Route]) -> Iterator[Finding]:
    if not runtime.plan.settings.prove:
        return
    specs = {name: _without_logins(name, route) for name, route in routes.items()}
    run_probes(runtime, [spec for each in specs.values() for spec in each])  # in one look
    for name in routes:
        results = run_probes(runtime, specs[name])
        if results and not any(map(got_through, results)):
            cause = probe_finding(name, most_telling(results))
            yield _foreseen(name, cause.message, _MEND_OR_DROP)


def of_kubelet_login(runtime: Runtime, name: str, route: Route) -> Iterator[Finding]:
    mirrors = tuple(endpoint.host for endpoint in route if not endpoint.serves(name))
    if mirrors and runtime.engine.offers_login_to_mirrors:
        disruption = OffersLoginToMirrors(runtime.engine.name, name, mirrors)
        yield _foreseen(name, f"With it, {disruption.describe()}.", _DROP_OR_CONSENT)


def _without_logins(name: str, route: Route) -> list[ProbeSpec]:
    """A new node gets its passwords from the operator, so this node's would foretell nothing."""
    bare = [replace(each, login=None, more_logins=None, headers=()) for each in route]
    return probe_specs(tuple(bare), name, None)


def _foreseen(name: str, reason: str, fix: str) -> Finding:
    message = f"A new node that gets the entry for {name} will refuse the whole run. {reason}"
    return Finding(Code.NOT_EXPORTED, "warning", message, fix)
