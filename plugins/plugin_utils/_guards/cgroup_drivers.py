"""A kubelet and a runtime whose cgroup drivers differ can both look healthy, while no pod starts or stays up."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from .._core.disruptions import Disruption
from .._core.findings import Refusal
from .._planning.draft import Draft
from .._planning.kubelet import Kubelet
from .._planning.plan import Plan
from .._planning.units.unit import Unit
from .._runtimes.interface.runtime import Runtime
from .._runtimes.selection import select


@dataclass(frozen=True)
class CgroupDriversDiffer(Disruption):
    runtime: str
    of_runtime: str
    of_kubelet: str

    def describe(self) -> str:
        drivers = f"{self.runtime} would use the cgroup driver {self.of_runtime} and the kubelet {self.of_kubelet}"
        return f"{drivers}, with which pods do not start or stay up"

    def way_out(self) -> str:
        return "Give both the same driver in one run of playbooks/apply.yml, on a drained node."


def disagreement(runtime: Runtime, files: Draft, kubelet: Kubelet) -> CgroupDriversDiffer | None:
    """Distributions that bring both set both, and a newer kubelet asks containerd 2 for its driver."""
    if kubelet.daemon.kind != "kubelet" or not kubelet.is_configured or kubelet.daemon.is_stopped:
        return None
    if kubelet.version >= (1, 31) and runtime.tells_cgroup_driver:
        return None
    driver = runtime.cgroup_driver(files)
    if driver in (None, kubelet.cgroup_driver):
        return None
    return CgroupDriversDiffer(runtime.name, str(driver), kubelet.cgroup_driver)


def new_disagreements(plan: Plan, activated: Sequence[Unit]) -> Iterator[Disruption]:
    is_undo = bool(plan.work.recovery) or "undoes" in plan.work.record
    # A change may mend, or bring back, a file that cannot be read.
    with suppress(Refusal):
        for runtime in _concerned(plan, activated):
            if not runtime.kubelet or (is_undo and not runtime.daemon.containers):
                continue
            after = disagreement(
                runtime, plan.files, Kubelet.at_next_start(plan.files, runtime.kubelet.daemon)
            )
            if after and not disagreement(runtime, plan.before, runtime.kubelet):
                yield after


def _concerned(plan: Plan, activated: Sequence[Unit]) -> list[Runtime]:
    for daemon in (unit.daemon for unit in activated if unit.daemon.kind == "kubelet"):
        if (
            Kubelet(plan.before, daemon).cgroup_driver
            != Kubelet.at_next_start(plan.files, daemon).cgroup_driver
        ):
            return select(plan)
    return [unit for unit in activated if isinstance(unit, Runtime)]
