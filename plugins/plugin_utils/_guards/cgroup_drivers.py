"""A kubelet and a runtime with different cgroup drivers look healthy, while no pod stays up."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from .._core.disruptions import Disruption
from .._core.findings import Refusal
from .._planning.daemon import Daemon
from .._planning.draft import Draft
from .._planning.kubelet import Kubelet
from .._planning.plan import Plan
from .._planning.running_kubelet import running_cgroup_driver
from .._planning.units.disruptions import NeedsDrain
from .._planning.units.unit import Unit
from .._runtimes.interface.runtime import Runtime
from .._runtimes.selection import select


@dataclass(frozen=True)
class CgroupDriversDiffer(Disruption):
    runtime: str
    of_runtime: str
    of_kubelet: str

    def describe(self) -> str:
        return (
            f"{self.runtime} would use the cgroup driver {self.of_runtime} "
            f"and the kubelet {self.of_kubelet}, with which pods do not start or stay up"
        )

    def way_out(self) -> str:
        return "Give both the same driver in one run of playbooks/apply.yml, on a drained node."


@dataclass(frozen=True)
class MovesPodsToOtherCgroups(NeedsDrain):
    runtime: str
    driver: str

    def describe(self) -> str:
        return (
            f"{self.runtime} and the kubelet change to the cgroup driver {self.driver}, "
            "under which the running pods are lost or started again"
        )


def disagreement(runtime: Runtime, files: Draft, kubelet: Kubelet) -> CgroupDriversDiffer | None:
    if not kubelet.is_configured or kubelet.daemon.is_stopped:
        return None
    if runtime.gives_cgroup_driver_to(kubelet):
        return _outdated_answer(runtime, kubelet) if files is runtime.plan.before else None
    if kubelet.daemon.kind != "kubelet":
        return None  # a distribution that brings both sets both
    driver = runtime.cgroup_driver(files)
    if driver == kubelet.cgroup_driver or driver is None:
        return None
    return CgroupDriversDiffer(runtime.name, driver, kubelet.cgroup_driver)


def _outdated_answer(runtime: Runtime, kubelet: Kubelet) -> CgroupDriversDiffer | None:
    """A kubelet asks only as it starts, so a runtime that is younger may have another driver."""
    own = kubelet.daemon.process
    of_runtime = runtime.daemon.process
    if not own or not of_runtime or of_runtime["started"] <= own["started"]:
        return None
    driver = runtime.running_cgroup_driver()
    if driver is None:
        return None
    kubelet_driver = running_cgroup_driver(runtime.plan.snapshot, kubelet.daemon)
    if kubelet_driver is None or kubelet_driver == driver:
        return None
    return CgroupDriversDiffer(runtime.name, driver, kubelet_driver)


def kubelets_that_must_follow(
    restarted: Sequence[Unit],
) -> Iterator[tuple[Daemon, list[Disruption]]]:
    """Yield each running kubelet whose runtime gets another driver, and what that disrupts."""
    for runtime in restarted:
        if not isinstance(runtime, Runtime) or runtime.why_left_alone():
            continue
        kubelet = runtime.kubelet
        if not (kubelet and kubelet.daemon.process and runtime.gives_cgroup_driver_to(kubelet)):
            continue
        with suppress(Refusal):  # a change may mend, or bring back, a file that cannot be read
            old = runtime.running_cgroup_driver()
            new = runtime.cgroup_driver(runtime.plan.files)
            if old and new and old != new:
                moves_pods = MovesPodsToOtherCgroups(runtime.name, new)
                yield kubelet.daemon, [moves_pods] if runtime.daemon.containers else []


def new_disagreements(plan: Plan, activated: Sequence[Unit]) -> Iterator[Disruption]:
    """Yield the disagreements that the plan would bring about by activating these units."""
    is_undo = plan.work.recovery is not None or "undoes" in plan.work.record
    # A change may mend, or bring back, a file that cannot be read.
    with suppress(Refusal):
        for runtime in _concerned_runtimes(plan, activated):
            if not runtime.kubelet or (is_undo and not runtime.daemon.containers):
                continue
            next_kubelet = Kubelet.at_next_start(plan.files, runtime.kubelet.daemon)
            after = disagreement(runtime, plan.files, next_kubelet)
            if after and not disagreement(runtime, plan.before, runtime.kubelet):
                yield after


def _concerned_runtimes(plan: Plan, activated: Sequence[Unit]) -> list[Runtime]:
    for unit in activated:
        if unit.daemon.kind == "kubelet" and _gets_another_driver(plan, unit.daemon):
            return select(plan)
    return [unit for unit in activated if isinstance(unit, Runtime)]


def _gets_another_driver(plan: Plan, kubelet: Daemon) -> bool:
    before = Kubelet(plan.before, kubelet).cgroup_driver
    return Kubelet.at_next_start(plan.files, kubelet).cgroup_driver != before
