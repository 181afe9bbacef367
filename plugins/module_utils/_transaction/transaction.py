"""Running a plan so that the node ends in the old state or the new one, whole."""

import contextlib
import time
from typing import List, Optional, Set

from .._files import Json
from . import activation, checks, grounds, journal, steps, undoing
from .authorship import Authorship
from .failure import Failure, from_error
from .pulled_images import StoppedAnswering


def apply(plan: Json) -> Json:
    """The outcome: a `status`, what the checks `found`, and any `failure` and `restore_failures`."""
    transaction = _Transaction(plan)
    try:
        with contextlib.ExitStack() as stack:
            if transaction.journalled and transaction.may_change_node:
                stack.enter_context(journal.locked(plan["timeout"]))
                _require_open_entry(plan["recovery"])
            outcome = transaction.run()
    except Exception as error:
        outcome = {"status": "failed" if transaction.remedied else "refused", "failure": from_error(error).report}
    return {**outcome, "found": transaction.found, "remedied": transaction.remedied}


def _require_open_entry(recovery: Optional[Json]) -> None:
    """The journal must have the interrupted change that the plan recovers from, and no other."""
    entry = journal.open_entry()
    if entry and not (recovery and (entry["change"], entry["time"]) == (recovery["change"], recovery["time"])):
        raise Failure("interrupted", "Another run was killed while it changed this node.")
    if recovery and not entry:
        raise grounds.node_changed("another run has recovered it")


class _Transaction:
    def __init__(self, plan: Json) -> None:
        self.plan = plan
        self.journalled = not plan["offline"]
        self.may_change_node = bool(plan["steps"] or plan["activations"] or plan["remedies"] or plan["recovery"])
        self.found: List[Json] = []
        self.remedied = False
        self._begun: Set[str] = set()

    def run(self) -> Json:
        plan = self.plan
        self.found += checks.run_all(plan["preflight"])
        if self.may_change_node:
            grounds.verify(plan["grounds"])
        for planned in plan["activations"]:
            activation.require_harmless(planned)
        if plan["recovery"]:
            return self._recover()
        if plan["steps"] or plan["activations"]:
            return self._change()
        self._prove()
        return {"status": "changed" if self.remedied else "ok"}

    def _recover(self) -> Json:
        """There is no way back to a half-made change. The entry stays open until the end, so a kill loses nothing."""
        plan, entry = self.plan, journal.open_entry() or {}
        begun = journal.marks()
        for planned in plan["activations"]:
            self._mark(planned["name"])
        failures = undoing.undo_steps(entry, begun, plan["recovery"]["spared"])
        failures += undoing.activate_again(plan["activations"], plan["timeout"])
        undoing.close(entry, failures)
        if not failures:
            return {"status": "changed"}
        failure = Failure("restore-failed", "An interrupted change could not be undone.", entry["change"])
        return {"status": "failed", "failure": failure.report, "restore_failures": failures}

    def _change(self) -> Json:
        plan = self.plan
        planned = steps.with_directories(plan["steps"])
        entry = {
            **plan["record"],
            "time": int(time.time()),
            "steps": [steps.record(step) for step in planned],
            "activations": plan["activations"],
            "undo_activations": plan["undo_activations"],
        }
        if self.journalled:
            entry["steps"] = list(map(Authorship().date, entry["steps"]))
            journal.begin(entry)
        try:
            self._carry_out(planned)
            if self.journalled:
                # A restart alone leaves nothing to roll back.
                (journal.commit if planned else journal.discard)()
        except Exception as error:
            return self._put_back(entry, from_error(error))
        return {"status": "changed"}

    def _put_back(self, entry: Json, failure: Failure) -> Json:
        failures = []
        if entry["steps"]:
            activated = [undo for undo in entry["undo_activations"] if undo["name"] in self._begun]
            failures += undoing.undo_steps(entry, self._begun)
            failures += undoing.activate_again(activated, self.plan["timeout"])
            status = "failed" if failures else "restored"
        else:
            status = "failed" if self._begun else "refused"
        if self.journalled:
            undoing.close(entry, failures)
        return {"status": status, "failure": failure.report, "restore_failures": failures}

    def _carry_out(self, planned: List[Json]) -> None:
        for index, step in enumerate(planned):
            if step["type"] == "command":
                self._mark(f"step-{index}")
            steps.perform(step)
            if step["type"] == "command":
                self._mark(f"step-{index}-done")
        checks.run_all(self.plan["validations"])
        self._activate(self.plan["activations"])
        self._prove()

    def _activate(self, activations: List[Json]) -> None:
        for planned in activations:
            activation.require_harmless(planned)
            self._mark(planned["name"])
            activation.activate(planned, self.plan["timeout"])

    def _prove(self) -> None:
        """Remedies restart a daemon that may be older than its files, once a failed proof has shown that it matters."""
        try:
            self.found += checks.run_all(self.plan["proofs"])
        except StoppedAnswering:
            raise  # that shows nothing about what it has read
        except Failure:
            if not self.plan["remedies"]:
                raise
            activation.require_running(self.plan["remedies"])
            for remedy in self.plan["remedies"]:
                activation.require_harmless(remedy)
            checks.run_all([check for each in self.plan["remedies"] for check in each["validations"]])
            self.remedied = True
            self._activate(self.plan["remedies"])
            self.found += checks.run_all(self.plan["proofs"])

    def _mark(self, name: str) -> None:
        if self.journalled:
            journal.mark(name)
        self._begun.add(name)
