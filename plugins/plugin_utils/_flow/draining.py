"""Deciding which of a plan's disruptions a drain takes away."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._protocol.membership import Tenants, TenantsQuestion
from .._core.disruptions import Disruption
from .._core.wording import some_of
from .._planning.plan import Plan
from .._planning.units.disruptions import (
    BreaksRuntime,
    LosesContainers,
    NeedsDrain,
    StopsContainers,
)
from .._runtimes.in_use import is_back_end

_TENANTS: TenantsQuestion = {"type": "tenants"}


@dataclass(frozen=True)
class StopsOtherContainers(Disruption):
    names: tuple[str, ...]

    def describe(self) -> str:
        return (
            f"it stops containers that are in no pod, which a drain leaves: {some_of(self.names)}"
        )

    def way_out(self) -> str:
        return "Stop those containers first."


def leave_to_a_drain(plan: Plan) -> None:
    """Move what a drain makes harmless from `plan.disruptions` to `plan.reasons_to_drain`."""
    remaining: list[Disruption] = []
    for disruption in plan.disruptions:
        if not isinstance(disruption, NeedsDrain):
            remaining.append(disruption)
            continue
        tenants = _tenants_at_risk(plan, disruption)
        if tenants is None:
            remaining.append(disruption)
            continue
        if tenants["has_pods"]:
            plan.reasons_to_drain.append(disruption)
        if tenants["others"]:
            remaining.append(StopsOtherContainers(tuple(tenants["others"])))
    plan.disruptions = remaining

    if plan.reasons_to_drain:
        for activation in (*plan.work.activations, *plan.work.undo_activations):
            if activation["action"] != "command":
                activation["fatal_to"] = None  # static and DaemonSet pods will be there


def _tenants_at_risk(plan: Plan, disruption: NeedsDrain) -> Tenants | None:
    """Return None if a runtime does not say what it runs."""
    if not isinstance(disruption, (StopsContainers, LosesContainers, BreaksRuntime)):
        return {"has_pods": True, "others": []}  # the kubelet stops only pods
    unit = disruption.unit
    if isinstance(disruption, StopsContainers):
        unit = disruption.by_way_of or unit

    daemons = plan.snapshot.daemons
    [restarted] = [daemon for daemon in daemons if daemon.id == unit]
    at_risk = [restarted]
    if restarted.monitors_inside:
        at_risk += [each for each in daemons if each.api and is_back_end(restarted, [each])]
    by_runtime = plan.snapshot.ask(_TENANTS)
    answers = [by_runtime.get(daemon.id) for daemon in at_risk if daemon.containers]
    told = [answer for answer in answers if answer is not None]
    if not told or len(told) < len(answers):
        return None
    others = [name for answer in told for name in answer["others"]]
    # Sandboxes are not listed, and are all that a pod has while it waits for its image.
    return {"has_pods": any(answer["has_pods"] for answer in told) or not others, "others": others}
