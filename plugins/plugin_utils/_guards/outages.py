"""A registry that is down, and that the run does not change, is no reason to refuse the rest."""

from __future__ import annotations

from dataclasses import replace

from .._core import names
from .._core.findings import Finding
from .._core.route import Route, endpoints_for, probe_specs
from .._planning.plan import Plan
from .._runtimes.interface.runtime import Runtime
from .probes import OUTAGES, all_failed, is_on_wrong_path, most_telling, probe_finding, run_probes


def find_outage(
    runtime: Runtime, name: str, route: Route, image: names.Image | None
) -> Finding | None:
    """Return an error if no endpoint serves the registry, and one of them is down."""
    results = run_probes(runtime, probe_specs(endpoints_for(route, image), name, image))
    outages = [result for result in results if result["code"] in OUTAGES]
    if any(is_on_wrong_path(name, result) for result in results):
        return None
    if outages and all_failed(results):
        return probe_finding(name, most_telling(outages))
    return None


def warn_of_outage(plan: Plan, error: Finding) -> None:
    message = (
        f"{error.message} This run does not change its settings, and goes on without proving them."
    )
    plan.add(replace(error, severity="warning", message=message))
