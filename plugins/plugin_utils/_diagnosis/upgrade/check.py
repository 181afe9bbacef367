"""The findings and the verdict for the versions that a node is to be upgraded to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal
from ..._core.fixes import RunPlaybook
from ..._core.node_result import UpgradeVerdict, Verdict
from ..._core.upgrade_breaks import Break
from ..._core.upgrade_targets import Target, Targets, spelt
from ..._core.versions import parse_version
from ..._features.containerd_upgrade.breaks import breaks_of
from ..._features.proposals import changes_for
from ..._planning.daemon import Daemon
from ..._planning.kubelet import DOCKERSHIM, Kubelet
from ..._planning.plan import Plan
from ..._runtimes.interface.runtime import Runtime
from ..check_runner import CheckRunner
from ..pull_trace import PullTrace
from ..rehearsal import Remedy, as_command, real_disruptions, rehearse
from . import pairing
from .kubelet import kubelet_breaks
from .leniencies import leniency_breaks
from .standing import Standing, standing_of

Item = TypeVar("Item")

_SUBJECT = "the upgrade"
_STOPS_PODS = (
    Code.CGROUP_DRIVER,
    Code.CONTAINERD_CONFIG,
    Code.CRI_NOT_LOADED,
    Code.KUBELET_CONFIG,
    Code.KUBELET_FLAG,
    Code.PAUSE_IMAGE,
    Code.POD_START,
    Code.SERVICE_FAILED,
)
_UNFINISHED = "Some of the node's files could not be read or tested."


class UpgradeCheck:
    def __init__(
        self,
        checks: CheckRunner,
        plan: Plan,
        runtimes: Sequence[Runtime],
        targets: Targets,
        traces: Sequence[PullTrace],
    ) -> None:
        self._traces = traces
        self._checks = checks
        self._plan = plan
        self._runtimes = runtimes
        self._targets = targets
        self._compared: dict[str, Target] = {}  # by program
        self._breaks: list[Break] = []
        self._findings: list[Finding] = []
        self._reasons: list[str] = []
        self._is_in_doubt = False

    def run(self) -> None:
        """Add the findings to the checks in place of those about any later release."""
        standings = self._gather(self._standings)
        for standing in standings:
            self._reasons.append(standing.reason)
            self._is_in_doubt |= standing.is_in_doubt
            if standing.daemon:
                self._compared[standing.target.program] = standing.target
                self._judge(standing.daemon, standing.target)
        if self._compared:
            subject = " and ".join(map(str, self._compared.values()))
            for each in self._gather(self._pair_breaks):
                self._tell(subject, each, None)
            if not self._is_in_doubt and self._checks.has_error(*_STOPS_PODS):
                self._doubt("The node has an error that keeps it from working even now.")
            self._checks.withdraw(Code.UPGRADE)
        for finding in self._findings:
            self._checks.add(finding)
        self._plan.returned["upgrade"] = self._verdict()

    def _gather(self, source: Callable[[], Iterable[Item]]) -> list[Item]:
        """A check that was cut short must not pass for one that found nothing."""
        items: list[Item] = []

        def to_the_end() -> Iterator[bool]:
            items.extend(source())
            yield True

        if not self._checks.gather(_SUBJECT, to_the_end):
            self._doubt(_UNFINISHED)
        return items

    def _doubt(self, reason: str) -> None:
        self._reasons.append(reason)
        self._is_in_doubt = True

    def _standings(self) -> list[Standing]:
        return [standing_of(self._plan, self._runtimes, target) for target in self._targets]

    def _judge(self, daemon: Daemon, target: Target) -> None:
        plan = self._plan
        if target.program == "kubelet":
            breaks = self._gather(
                lambda: kubelet_breaks(plan, Kubelet.at_next_start(plan.before, daemon), target)
            )
            for each in breaks:
                remedies = self._checks.gather(_SUBJECT, self._kubelet_remedy, each)
                self._tell(str(target), each, next(iter(remedies), None))
            return
        breaks = self._gather(lambda: breaks_of(plan, daemon, plan.before, target))
        cures = dict(self._checks.gather(_SUBJECT, self._containerd_cures, daemon, target, breaks))
        for each in breaks:
            self._tell(str(target), each, cures.get(each))
        for each in dict.fromkeys(self._gather(lambda: self._leniency_breaks(daemon, target))):
            self._tell(str(target), each, None)

    def _leniency_breaks(self, daemon: Daemon, target: Target) -> Iterator[Break]:
        for runtime in self._runtimes:
            if runtime.daemon is daemon and daemon.is_ready:
                yield from leniency_breaks(runtime, target, self._traces)

    def _kubelet_remedy(self, found: Break) -> Iterator[Remedy]:
        rehearsal = self._rehearsed(found.remedy) if found.remedy else None
        if found.remedy and rehearsal and rehearsal.files.has_changes():
            yield as_command(self._plan, found.remedy, real_disruptions(rehearsal.disruptions))

    def _containerd_cures(
        self, daemon: Daemon, target: Target, breaks: Sequence[Break]
    ) -> Iterator[tuple[Break, Remedy]]:
        """The running version must take the edits, and the later one must be rid of the break."""
        run = RunPlaybook("apply", {"repairs": {daemon.id: {"for_version": target.number}}})
        rehearsal = self._rehearsed(run) if breaks else None
        if rehearsal is None:
            return
        left = set(breaks_of(rehearsal, daemon, rehearsal.files, target))
        if any(each.effect == "breaks" for each in left.difference(breaks)):
            return
        remedy = as_command(self._plan, run, real_disruptions(rehearsal.disruptions))
        yield from ((each, remedy) for each in breaks if each not in left)

    def _rehearsed(self, run: RunPlaybook) -> Plan | None:
        try:
            return rehearse(self._plan, changes_for(run))
        except Refusal:
            return None

    def _pair_breaks(self) -> Iterator[Break]:
        for runtime in self._runtimes:
            if not runtime.kubelet or runtime.kubelet.endpoint == DOCKERSHIM:
                continue
            kubelet = runtime.kubelet.next_start(self._plan.before)
            if not kubelet.is_version_known:
                self._doubt("The version of kubelet could not be found.")
                continue
            later = kubelet.next_start(self._plan.before)
            if "kubelet" in self._compared:
                later.version = self._compared["kubelet"].version
            if runtime.daemon.kind != "containerd":
                yield from pairing.other_runtime_breaks(runtime, kubelet.version, later.version)
                continue
            running = parse_version(runtime.daemon.version) or runtime.version
            target = self._compared.get("containerd")
            now = pairing.Pair(running, kubelet.version)
            then = pairing.Pair(target.version if target else running, later.version)
            self._reasons.append(pairing.order_of_upgrades(now, then))
            yield from pairing.pair_breaks(runtime, kubelet, later, now, then)

    def _tell(self, subject: str, found: Break, remedy: Remedy | None) -> None:
        self._breaks.append(found)
        finding = Finding(
            Code.UPGRADE,
            "error" if found.effect == "breaks" else "warning",
            f"With {subject}, {found.what}.",
            found.steps,
            found.evidence,
        )
        self._findings.append(remedy.given_to(finding) if remedy else finding)

    def _verdict(self) -> UpgradeVerdict:
        effects = {each.effect for each in self._breaks}
        reasons = list(self._reasons)
        verdict: Verdict = "ready"
        if "breaks" in effects:
            verdict = "will_break"
        elif "may_break" in effects:
            verdict = "not_judged"
            reasons.append("Something may break, as a warning says.")
        elif self._is_in_doubt or not self._compared:
            verdict = "not_judged"
        reason = " ".join(dict.fromkeys(filter(None, reasons)))
        return {"to": spelt(self._targets), "verdict": verdict, "reason": reason}
