"""A plan for one node, filled in by requests and runtimes. Planning does no I/O."""

from __future__ import annotations

from ...module_utils._protocol.checks import Check
from ...module_utils._protocol.transaction import ApplyRequest
from .._core.catalogue import Code
from .._core.disruptions import Disruption
from .._core.findings import Finding
from .._core.fixes import Fix
from .._core.node_result import NO_TRIAL, Diff, Returned
from .._core.settings import Settings
from .daemon import Daemon
from .draft import Draft
from .grounds import Grounds
from .restart_wishes import RestartWishes
from .snapshot import Snapshot
from .work import Work


class Plan:
    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        # What is known.
        self.snapshot = snapshot
        self.settings = settings
        self.grounds = Grounds(snapshot)
        self.before = Draft(snapshot, self.grounds)  # the files as the node has them
        self.chosen: list[Daemon] = []  # the runtimes that requests have selected

        # What is to be done.
        self.files = Draft(snapshot, self.grounds)
        self.restarts = RestartWishes()
        self.work = Work({"change": settings.change, "summary": "", "registries": []})
        self.is_control_plane = False

        # What is to be said.
        self.findings: list[Finding] = []
        self._told: set[Finding] = set()
        self.disruptions: list[Disruption] = []
        self.reasons_to_drain: list[Disruption] = []  # these need no consent
        self.returned: Returned = {}  # further keys of the result
        self.edits_cni_files = False
        self.given: list[object] = []  # settings that were spelt out, which a diff may show
        self.other_diffs: list[Diff] = []  # of what is not a file, and has no secret
        self.pods_start = NO_TRIAL  # until a trial on the node says otherwise
        self.is_pending = False  # written, but not in force until a daemon starts
        self.is_skipped = False

    def note(self, code: Code, message: str, fix: Fix = "", evidence: str = "") -> None:
        self.add(Finding(code, "note", message, fix, evidence))

    def warn(self, code: Code, message: str, fix: Fix = "", evidence: str = "") -> None:
        self.add(Finding(code, "warning", message, fix, evidence))

    def add(self, finding: Finding) -> None:
        if finding not in self._told:
            self._told.add(finding)
            self.findings.append(finding)

    def for_the_node(self) -> ApplyRequest:
        work = self.work
        offline = not self.settings.activate
        proofs = self._still_needed(work.proofs)
        return {
            "record": work.record,
            "offline": offline,
            "timeout": self.settings.timeout,
            "steps": [*self.files.steps(), *work.steps],
            "grounds": self.grounds.for_the_node(self.chosen, offline),
            "recovery": work.recovery,
            "preflight": self._still_needed(work.preflight),
            "validations": work.validations,
            "activations": work.activations,
            "undo_activations": work.undo_activations,
            "fallback_activations": work.fallback_activations if proofs else [],
            "image_orders": work.image_orders,
            "proofs": proofs,
            "pod_trials": work.pod_trials,
        }

    def _still_needed(self, checks: list[Check]) -> list[Check]:
        """Leave out what the first look has shown already, unless a daemon is about to change."""
        if self.work.activations:
            return checks
        return [check for check in checks if not check.get("observed")]
