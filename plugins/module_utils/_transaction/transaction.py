"""Running a plan so that the node ends in the old state or the new one, whole."""

import contextlib
import time
from typing import List, Set

from .._files import Json
from . import activation, checks, journal, steps
from .failure import Failure, from_error


def apply(plan: Json) -> Json:
    """The outcome: a `status`, what the checks `found`, and any `failure` and `restore_failures`."""
    transaction = _Transaction(plan)
    try:
        with contextlib.ExitStack() as stack:
            if transaction.journalled and (plan["steps"] or plan["activations"] or plan["remedies"]):
                stack.enter_context(journal.locked(plan["timeout"]))
                if journal.open_entry():
                    raise Failure("interrupted", "Another run was killed while it changed this node.")
            outcome = transaction.run()
    except Exception as error:
        outcome = {"status": "failed" if transaction.remedied else "refused", "failure": from_error(error).report}
    return {**outcome, "found": transaction.found, "remedied": transaction.remedied}


def recover(timeout: float) -> Json:
    """Undo the change of a run that was killed, or wait for one that is still alive."""
    try:
        with journal.locked(timeout):
            entry = journal.open_entry()
            if entry is None:
                return {"status": "ok"}
            stopped = activation.stopped_units(entry["undo_activations"])
            failures = _undo(entry, journal.marks() - set(stopped), timeout)
            _close(failures)
    except Exception as error:
        return {"status": "refused", "failure": from_error(error).report}
    return {"status": "failed" if failures else "restored", "restore_failures": failures}


class _Transaction:
    def __init__(self, plan: Json) -> None:
        self.plan = plan
        self.journalled = not plan["offline"]
        self.found: List[Json] = []
        self.remedied = False
        self._begun: Set[str] = set()

    def run(self) -> Json:
        plan = self.plan
        self.found += checks.run_all(plan["preflight"])
        if plan["steps"] or plan["activations"] or plan["remedies"]:
            steps.verify_unchanged(plan["guards"])
        if plan["steps"] or plan["activations"]:
            return self._change()
        self._prove()
        return {"status": "changed" if self.remedied else "ok"}

    def _change(self) -> Json:
        plan = self.plan
        activation.verify_still_running(plan["activations"])
        planned = steps.with_directories(plan["steps"])
        entry = {
            **plan["record"],
            "time": int(time.time()),
            "steps": [steps.record(step) for step in planned],
            "activations": plan["activations"],
            "undo_activations": plan["undo_activations"],
        }
        if self.journalled:
            journal.begin(entry)
        try:
            self._carry_out(planned)
            if self.journalled:
                # A restart alone leaves nothing to roll back.
                (journal.commit if planned else journal.discard)()
        except Exception as error:
            failure = from_error(error).report
            failures = _undo(entry, self._begun, plan["timeout"]) if planned else []
            if self.journalled:
                _close(failures)
            status = "failed" if failures or (self._begun and not planned) else "restored" if planned else "refused"
            return {"status": status, "failure": failure, "restore_failures": failures}
        return {"status": "changed"}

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
        for each in activations:
            self._mark(each["name"])
            activation.activate(each, self.plan["timeout"])

    def _prove(self) -> None:
        """Remedies restart a daemon that may be older than its files, once a failed proof has shown that it matters."""
        try:
            self.found += checks.run_all(self.plan["proofs"])
        except Failure:
            if not self.plan["remedies"]:
                raise
            activation.verify_still_running(self.plan["remedies"])
            checks.run_all([check for each in self.plan["remedies"] for check in each["validations"]])
            self.remedied = True
            self._activate(self.plan["remedies"])
            self.found += checks.run_all(self.plan["proofs"])

    def _mark(self, name: str) -> None:
        if self.journalled:
            journal.mark(name)
        self._begun.add(name)


def _undo(entry: Json, begun: Set[str], timeout: float) -> List[Json]:
    """Undo as much as can be undone, and report the rest."""
    failures = []
    interim = activation.interim_digests(entry["activations"] + entry["undo_activations"])
    for index, step in reversed(list(enumerate(entry["steps"]))):
        is_command = step["type"] == "command"
        if is_command and f"step-{index}" not in begun:
            continue
        try:
            steps.undo(step, interim)
        except Exception as error:
            # The undo of a command that did not finish may well find nothing to undo.
            if not is_command or f"step-{index}-done" in begun:
                failures.append(from_error(error).report)
    for each in entry["undo_activations"]:
        if each["name"] in begun:
            try:
                activation.activate(each, timeout)
            except Exception as error:
                failures.append(from_error(error).report)
    return failures


def _close(failures: List[Json]) -> None:
    """Files that could not be written back stay owed to the next run. Any other trouble needs a person."""
    if not failures:
        journal.discard()
    elif not any(failure["code"] == "write-failed" for failure in failures):
        journal.set_aside()
