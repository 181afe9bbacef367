"""The progress of one playbook, role or module task over its hosts.

From the moment that a host enters, it has a result that is true if nothing more is heard of it.
"""

from __future__ import annotations

import json
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...module_utils._files import Json
from .._core.catalogue import Code
from .._core.findings import Finding
from .._flow import results
from .._flow.flow import Prepared
from . import run_store
from .batches import DEFAULT_SERIAL, Waiting, batches
from .control_planes import Queue
from .run_store import Table

_STOPPED = Finding(
    Code.NOT_ATTEMPTED,
    "note",
    "The rollout stopped before this node, since more nodes failed than nodemend_max_failures allows.",
)
_AFTER_A_FAILURE = "This control plane was left alone, since the change failed on another node."
_AFTER_A_CONTROL_PLANE = (
    "This control plane was left alone, since a change failed on another control plane."
)
_CHECK_IT_FIRST = "Make sure that the other one is healthy before you go on."
_AFTER_ITS_OTHER_NAME = (
    "The change has already failed on this machine, under another inventory name."
)
_NOT_REACHED = Finding(Code.NOT_ATTEMPTED, "note", "The run ended before this node's turn.")
_NEVER_STARTED = Finding(
    Code.BAD_INPUT,
    "error",
    "Ansible could not start a task for this host. Its own error is further up.",
    "Correct the host's variables, such as ansible_host. `ansible NODE -b -m ping` shows the error too.",
)
_ENDED = Finding(
    Code.INTERNAL_ERROR,
    "error",
    "The process that worked on this node ended on the controller.",
    "Run again. If nobody stopped it, check the controller's free memory, and lower `forks`.",
)
_OUTCOME_UNKNOWN = Finding(
    Code.INTERRUPTED,
    "error",
    "The change had begun, so its outcome is not known.",
    "Run again. The change finishes or undoes itself on the node, or the next run undoes it.",
)


@dataclass(frozen=True)
class Limits:
    serial: Sequence[str] = DEFAULT_SERIAL
    max_failures: int | None = None  # None for a module, whose workers do not depend on each other


@dataclass(frozen=True)
class Held:
    """What is known of a node that waits for its turn, short of the plan itself."""

    waiting: Waiting
    limits: Limits
    machine: str
    planned_at: float


def not_attempted(result: Json, reason: Finding) -> Json:
    return _replaced(result, "not_attempted", [reason])


def not_reached() -> Json:
    return results.refused(run_store.generated_change(), "not_attempted", [_NOT_REACHED])


def _replaced(result: Json, status: str, findings: list[Finding]) -> Json:
    known = {
        "runtime": result["runtime"],
        "version": result["version"],
        "changed": status == "failed",
    }
    return results.refused(result["change"], status, findings) | known


def fails_run(result: Json) -> bool:
    return results.fails_run(result) or result["status"] == "not_attempted"


class Rollout:
    def __init__(self, name: str) -> None:
        self.name = name
        self.facts = Table(name, "facts")
        self._started = Table(name, "started")
        self._plans = Table(name, "plans")
        self._held = Table(name, "held")
        self._results = Table(name, "results")
        self._finished = Table(name, "finished")
        self._unreported = Table(name, "unreported")
        self._failed_plans = Table(name, "failed-plans")
        self._failed_changes = Table(name, "failed-changes")
        self._first_names = Table(name, "first-names")
        self._other_names = Table(name, "other-names")
        self._machines = Table(name, "machines")
        self._failed_control_planes = Table("failed-control-planes")
        self.control_planes = Queue(name, self._finished)

    @classmethod
    def enter(cls, place: str, node: str) -> Rollout:
        """Join the rollout of a place in the playbook. Batches share one; each round of a loop has its own."""
        visits = Table("visits", run_store.file_name(place))
        visit = visits.get(node, 0) + 1
        visits.put(node, visit)
        rollout = cls(f"{run_store.file_name(place)}-{visit}")
        rollout._started.put(node, time.time())
        rollout._unreported.put(node)
        rollout._results.put(
            node, results.refused(run_store.generated_change(), "refused", [_ENDED])
        )
        return rollout

    @classmethod
    def latest(cls) -> Rollout:
        """Return the rollout that a playbook's first play has planned. It is empty if no host matched."""
        rollout = cls(Table("run").get("latest", "none"))
        return rollout if rollout.awaits_report else cls("none")

    @property
    def _place(self) -> str:
        return self.name.partition("-")[0]

    def hold(self, node: str, prepared: Prepared, limits: Limits) -> None:
        result = prepared.result
        changes = result["status"] == "changed" or prepared.recovers
        waiting = Waiting(node, result["runtime"], changes, prepared.goes_alone)
        self._plans.put(node, prepared)
        self._held.put(
            node, Held(waiting, limits, prepared.machine or node, self._started.get(node))
        )
        self._results.put(node, not_attempted(result, _NOT_REACHED))
        if prepared.goes_alone:
            self.control_planes.join(node)

    def recognise(self, node: str, machine: str | None) -> None:
        """Note when two inventory names lead to one machine."""
        if machine and not self._first_names.add(machine, node):
            self._other_names.put(node, self._first_names.get(machine))

    def held(self, node: str) -> Held | None:
        """Return None for a node that has no turn to wait for."""
        if node in self._finished:
            return None
        held: Held | None = self._held.get(node)
        return held

    def plan(self, node: str) -> Prepared:
        prepared: Prepared = self._plans.get(node)
        return prepared

    def batches(self, inventory_order: Sequence[str]) -> list[list[str]]:
        held = dict(self._held.items())
        ordered = [held[node] for node in dict.fromkeys([*inventory_order, *held]) if node in held]
        if not ordered or self._has_stopped(ordered[0].limits):
            return []
        return batches([node.waiting for node in ordered], ordered[0].limits.serial)

    def _has_stopped(self, limits: Limits, batch: Collection[str] = ()) -> bool:
        """Return whether too many nodes have failed. Changes that fail in `batch` count only for the next one."""
        if limits.max_failures is None:
            return False
        failed_changes = self._failed_changes.file_names()
        if failed_changes:
            failed_changes -= set(map(run_store.file_name, batch))
        return len(failed_changes | self._failed_plans.file_names()) > limits.max_failures

    def reason_to_stop(self, node: str, held: Held, batch: Collection[str]) -> Finding | None:
        if self._has_stopped(held.limits, () if held.waiting.goes_alone else batch):
            return _STOPPED
        other_name, status, _time = self._machines.get(held.machine, (None, None, 0))
        if status in results.FAILED:
            return Finding(Code.NOT_ATTEMPTED, "note", _AFTER_ITS_OTHER_NAME, evidence=other_name)
        if not held.waiting.goes_alone:
            return None
        for _key, (other, status, place) in self._failed_control_planes.items():
            # One that was put back stops this change. One that may be down stops every change of the run.
            if other != node and (status != "restored" or place == self._place):
                return Finding(
                    Code.NOT_ATTEMPTED, "warning", _AFTER_A_CONTROL_PLANE, _CHECK_IT_FIRST, other
                )
        if held.limits.max_failures is None and self._failed_changes.file_names():
            return Finding(Code.NOT_ATTEMPTED, "note", _AFTER_A_FAILURE)
        return None

    def is_outdated(self, held: Held) -> bool:
        """Return whether the machine was changed under another name after this plan was begun."""
        _name, _status, changed_at = self._machines.get(held.machine, (None, None, 0))
        return bool(changed_at > held.planned_at)

    def begin_change(self, node: str, held: Held) -> None:
        self._record(
            node, held, _replaced(self._results.get(node), "failed", [_ENDED, _OUTCOME_UNKNOWN])
        )

    def _record(self, node: str, held: Held | None, result: Json) -> None:
        # What cannot be JSON must fail here, for this node alone, and not in the report.
        self._results.put(
            node, json.loads(json.dumps({key: result[key] for key in result if key != "diff"}))
        )
        status = result["status"]
        if held is None or status == "not_attempted":
            return
        self._machines.put(held.machine, (node, status, time.time()))
        if held.waiting.goes_alone:
            self._record_control_plane(node, status)

    def _record_control_plane(self, node: str, status: str) -> None:
        key = f"{self.name} {node}"
        if status in ("failed", "restored", "unreachable"):
            self._failed_control_planes.put(key, (node, status, self._place))
        else:
            self._failed_control_planes.remove(key)

    def finish(self, node: str, result: Json, *, was_lost: bool = False) -> Json:
        """Store the node's last word, and return it. A node that was down from the start is no failure."""
        if first_name := self._other_names.get(node):
            message = (
                "This machine has another name in the inventory. A change is made to it only once."
            )
            note = Finding(Code.SAME_NODE, "note", message, evidence=first_name)
            result = {**result, "findings": [note.as_dict(), *result["findings"]]}
        held = self._held.get(node)
        self._record(node, held, result)
        if result["status"] in results.FAILED or was_lost:
            (self._failed_changes if held else self._failed_plans).put(node)
        self._plans.remove(node)
        self._finished.put(node)
        return result

    def abandon(self, node: str, cause: Finding = _ENDED) -> Json:
        """Finish a node on which our own work broke off."""
        result = self._results.get(node)
        if result["status"] == "failed":
            return self.finish(node, _replaced(result, "failed", [cause, _OUTCOME_UNKNOWN]))
        if result.get("changed"):
            return self.finish(node, _replaced(result, "failed", [cause]))
        return self.finish(node, _replaced(result, "refused", [cause]))

    def give_up_on(self, node: str) -> None:
        """Finish a node whose task failed in Ansible, before or around our own work."""
        if node not in self._finished:
            self.abandon(node, _NEVER_STARTED)

    def arrive(self, node: str) -> bool:
        """Note that the node has nothing left but the report. Return whether it is the last one."""
        self._unreported.remove(node)
        return not self.awaits_report

    @property
    def awaits_report(self) -> bool:
        return bool(self._unreported.file_names())

    def awaits_report_on(self, node: str) -> bool:
        return node in self._unreported

    def note_reported(self, nodes: Collection[str]) -> None:
        for node in nodes:
            self._unreported.remove(node)

    def result(self, node: str) -> Json | None:
        result: Json | None = self._results.get(node)
        if result and (held := self.held(node)) and result["status"] == "not_attempted":
            return not_attempted(
                result, _STOPPED if self._has_stopped(held.limits) else _NOT_REACHED
            )
        return result

    def results(self) -> dict[str, Json]:
        found = dict(self._results.items())
        waiting = [
            node
            for node in found
            if found[node]["status"] == "not_attempted" and node not in self._finished
        ]
        if waiting and self._has_stopped(self._held.get(waiting[0]).limits):
            found |= {node: not_attempted(found[node], _STOPPED) for node in waiting}
        return found
