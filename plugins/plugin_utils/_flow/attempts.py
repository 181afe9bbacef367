"""Looking at a node and planning, in turns, until a plan needs no further look."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils import _limits as limits
from ...module_utils._protocol.changes import InterruptedChange
from ...module_utils._protocol.observation import Observation
from ...module_utils._protocol.questions import Question
from .._core.catalogue import Code
from .._core.findings import Finding, NotApplicable, OverLimit, Refusal
from .._core.settings import Settings
from .._core.wording import some_of
from .._planning.plan import Plan
from .._planning.requests import Change, Query, Request
from .._planning.snapshot import NeedMore, Snapshot
from .._runtimes.table import daemon_kinds
from .failures import failure_refusal
from .node import Node
from .planner import fill_plan


class PlanAttempts:
    """The attributes stay readable after a refusal, whose result says what was learnt by then."""

    def __init__(self, node: Node, settings: Settings, requests: Sequence[Request]) -> None:
        self.snapshot = Snapshot()
        self.latest_plan = Plan(self.snapshot, settings)
        self.remarks = list(settings.warnings)  # findings that hold whatever the plan
        self._refusal: Refusal | None = None  # it stands, while further reasons are looked for
        self._node = node
        self._settings = settings
        self._requests = requests
        self._only_reads = all(isinstance(request, Query) for request in requests)

    def make_plan(self, *, may_recover: bool) -> Plan:
        """Return a complete plan, which `planner.py` fills in, or raise Refusal.

        With `may_recover`, a node with an interrupted change gets a plan to undo that instead.
        """
        try:
            return self._look_and_plan(may_recover)
        except Refusal as refusal:
            raise (self._refusal or refusal) from None

    def _look_and_plan(self, may_recover: bool) -> Plan:
        cluster = self._settings.cluster
        if cluster:
            self._requests = [request.in_cluster(cluster) for request in self._requests]
        paths: list[str] = []
        questions: list[Question] = []
        for request in self._requests:
            paths += request.paths()
            questions += request.questions(self._settings)
        patience = 0 if self._only_reads else self._settings.timeout

        new_paths: list[str] = []
        for _look in range(limits.LOOKS.most):
            paths += new_paths
            self._look(paths, questions, patience)
            patience = 0  # the time for waiting has been given once
            try:
                return self._attempt(may_recover)
            except NeedMore as needed:
                new_paths = needed.paths
                questions = needed.questions

        message = f"The node's configuration names more files after the limit of {limits.LOOKS}."
        fix = "Keep the files that it names in fewer directories, then run again."
        raise Refusal(Code.BAD_FILE, message, fix, some_of(paths))

    def _look(self, paths: list[str], questions: list[Question], patience: int) -> None:
        reply = self._node.observe(
            {
                "offline": not self._settings.activate,
                "patience": patience,
                "kinds": daemon_kinds(),
                "paths": paths,
                "questions": questions,
            }
        )
        if "failure" in reply:
            raise failure_refusal(reply["failure"])
        self.snapshot.absorb(questions, reply)
        for remark in _remarks_on_other_runs(reply):
            if remark not in self.remarks:
                self.remarks.append(remark)

    def _attempt(self, may_recover: bool) -> Plan:
        self.latest_plan = Plan(self.snapshot, self._settings)
        requests = self._requests
        if self.snapshot.interrupted and may_recover and not self._only_reads:
            requests = [_recovery_request(self.snapshot.interrupted)]
        self._refusal = None
        try:
            fill_plan(self.latest_plan, requests)
        except NotApplicable:
            raise
        except Refusal as refusal:
            self._refusal = refusal
            self._add_further_reasons(refusal, requests)
            raise
        return self.latest_plan

    def _add_further_reasons(self, refusal: Refusal, requests: Sequence[Request]) -> None:
        if refusal.request is None or isinstance(refusal, OverLimit):
            return
        from .refusals import all_reasons  # most runs never need it

        changes = [request for request in requests if isinstance(request, Change)]
        refusal.findings = all_reasons(self.latest_plan, changes, refusal)


def _remarks_on_other_runs(observation: Observation) -> list[Finding]:
    remarks = []
    if observation["waited_for"]:
        message = "Another run was changing the node, so this one waited for it."
        remarks.append(Finding(Code.BUSY, "note", message, evidence=observation["waited_for"]))

    interrupted = observation["interrupted"]
    if interrupted:
        if interrupted["running"]:
            message = "A change is being made right now."
        else:
            message = "A change was interrupted, and must be undone first."
        remarks.append(
            Finding(Code.INTERRUPTED, "warning", message, evidence=interrupted["change"])
        )
    return remarks


def _recovery_request(interrupted: InterruptedChange) -> Request:
    from .._features.undo.recovery import Recovery  # most runs never need it

    if "error" in interrupted:
        raise failure_refusal(interrupted["error"])
    if interrupted["running"]:
        message = "Another nodemend run is changing this node."
        raise Refusal(Code.BUSY, message, Code.BUSY.advice, interrupted["change"])
    return Recovery(interrupted)
