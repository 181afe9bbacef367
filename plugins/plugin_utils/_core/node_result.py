"""What became of one node. It stays data until Ansible or the report gets it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from .findings import SEVERITIES, Finding
from .stuck_pods import PodVerdict

Status = Literal[
    "ok",
    "changed",
    "would_change",
    "pending",
    "skipped",
    "refused",
    "restored",
    "failed",
    "unreachable",
    "not_attempted",
]
Proof = Literal["none", "reached", "stored", "pulled"]
Verdict = Literal["ready", "will_break", "not_judged"]

# The change was wanted and tried for, but the node did not get it.
FAILED: tuple[Status, ...] = ("refused", "restored", "failed")


def weakest(proofs: Sequence[Proof]) -> Proof:
    return min(proofs, key=("none", "reached", "stored", "pulled").index, default="none")


class Diff(TypedDict):
    """One file's change, as Ansible's --diff takes it."""

    before_header: str
    after_header: str
    before: str
    after: str


class RecordedChange(TypedDict):
    """An entry of the node's journal, as `rollback` lists it."""

    change: str
    time: str
    summary: str
    files: list[str]
    undone: bool


class UpgradeVerdict(TypedDict):
    to: str  # as `nodemend_upgrade_to` takes it
    verdict: Verdict
    reason: str


class Returned(TypedDict, total=False):
    """The keys that only some requests add. Those typed as `object` are only passed on."""

    changes: list[RecordedChange]
    inventory: dict[str, object]  # the variables that would make the change permanent
    over_threshold: bool  # a diagnosis found something as grave as `fail_on`
    mended: list[str]  # the codes of a diagnosis's faults that are gone
    left_to_do: list[str]
    upgrade: UpgradeVerdict
    pause_image: str | None
    flag_sources: object
    kubelet: object
    pod_network: object
    pods: list[PodVerdict]  # the report gathers those of all nodes
    pulls: object
    runtimes: object


@dataclass(frozen=True)
class PodStart:
    """What the pod trial showed. `reason` says why it failed, or why there was none."""

    works: bool | None
    reason: str = ""

    @staticmethod
    def of_all(verdicts: Sequence[PodStart]) -> PodStart:
        """Return one verdict for all of a node's runtimes: a failure, or else a success."""
        return min(verdicts, key=lambda verdict: (False, True, None).index(verdict.works))


NO_TRIAL = PodStart(None, "No runtime or kubelet was restarted, so no pod was tried.")


@dataclass(frozen=True)
class NodeResult:
    change: str
    status: Status
    findings: list[Finding] = field(default_factory=list)
    changed: bool = False
    runtime: str | None = None
    version: str | None = None
    proof: Proof = "none"
    is_partly_proven: bool = False  # `proof` is the weakest, and is none
    pods_start: PodStart = NO_TRIAL
    files: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)
    diff: list[Diff] | None = None
    # `mend` left out a remedy that cannot be planned. That fails the run, but stops no other node.
    has_refused_parts: bool = False
    # The cluster has not taken the Node back, or cannot say. That counts as a failed change.
    stops_rollout: bool = False
    kubernetes_name: str | None = None

    # Whether a plan was made, and has not failed since. Only then do the fields below apply.
    has_plan: bool = False
    undoable: bool = False
    registries: dict[str, str] = field(default_factory=dict)  # how each one is reached
    returned: Returned = field(default_factory=Returned)

    @property
    def is_over_threshold(self) -> bool:
        return self.returned.get("over_threshold", False)

    @property
    def fails_run(self) -> bool:
        """Whether a playbook or role fails this host once it has reported."""
        if self.is_over_threshold or self.has_refused_parts or self.stops_rollout:
            return True
        return self.status in (*FAILED, "unreachable", "not_attempted")

    @property
    def gravest_finding(self) -> Finding:
        return max(self.findings, key=lambda finding: SEVERITIES.index(finding.severity))

    def failure_message(self) -> str:
        """Return the errors as one text, or the last finding if none is an error."""
        errors = [finding for finding in self.findings if finding.severity == "error"]
        message = " ".join(str(finding) for finding in errors or self.findings[-1:])
        if self.status == "restored":
            message += " Everything was put back as it was."
        return message

    def as_dict(self, *, with_diff: bool = True) -> dict[str, object]:
        """Return the keys that a task registers. `_report/report.py` words report.json's."""
        worded: dict[str, object] = {
            "changed": self.changed,
            "status": self.status,
            "change": self.change,
            "runtime": self.runtime,
            "version": self.version,
            "proof": self.proof,
            "pods_start": self.pods_start.works,
            "pods_start_reason": self.pods_start.reason,
            "files": self.files,
            "actions": self.actions,
            "findings": [finding.as_dict() for finding in self.findings],
        }
        if self.kubernetes_name:
            worded["kubernetes_name"] = self.kubernetes_name
        if self.has_plan:
            worded["registries"] = self.registries
        if with_diff and self.diff is not None:
            worded["diff"] = self.diff
        worded.update(self.returned)
        return worded
