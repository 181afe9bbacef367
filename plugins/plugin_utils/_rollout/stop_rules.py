"""The record of what has failed in a rollout, and the rules by which that stops other nodes."""

from __future__ import annotations

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.node_result import FAILED, Status
from .batches import DEFAULT_SERIAL, Waiting
from .run_store import KeySet, Table, file_name

TOO_MANY_FAILURES = Finding(
    Code.NOT_ATTEMPTED,
    "note",
    "The rollout stopped before this node, "
    "since more nodes failed than nodemend_max_failures allows.",
)


@dataclass(frozen=True)
class Limits:
    serial: Sequence[str] = DEFAULT_SERIAL
    max_failures: int | None = None  # None for a module, whose workers do not depend on each other
    is_serial_given: bool = False


@dataclass(frozen=True)
class Held:
    """What is known of a node that waits for its turn, short of the plan itself."""

    waiting: Waiting
    drains_alone: bool  # unless the operator sizes the batches, no two nodes are drained at once
    limits: Limits
    machine: str
    planned_at: float


@dataclass(frozen=True)
class _LastChange:
    """The latest attempt to change a machine, under any of its inventory names."""

    node: str
    status: Status
    time: float


@dataclass(frozen=True)
class _FailedControlPlane:
    node: str
    status: Status
    place: str  # in the playbook


# These count for the whole run, and not only for their own rollout.
_FAILED_CONTROL_PLANES: Table[_FailedControlPlane] = Table("failed-control-planes")


class StopRules:
    def __init__(self, rollout: str, place: str) -> None:
        self._rollout = rollout
        self._place = place
        self._failed_plans = KeySet(rollout, "failed-plans")
        self._failed_changes = KeySet(rollout, "failed-changes")
        self._last_changes: Table[_LastChange] = Table(rollout, "machines")

    def count_failed_plan(self, node: str) -> None:
        self._failed_plans.mark(node)

    def count_failed_change(self, node: str) -> None:
        self._failed_changes.mark(node)

    def count_failures(self, nodes: Collection[str]) -> int:
        failed = self._failed_changes.file_names() | self._failed_plans.file_names()
        return len(failed & {file_name(node) for node in nodes})

    def record_change(self, held: Held, status: Status) -> None:
        """Note how the change of a node stands, for its other names and other control planes."""
        node = held.waiting.name
        self._last_changes.put(held.machine, _LastChange(node, status, time.time()))
        if not held.waiting.goes_alone:
            return
        key = f"{self._rollout} {node}"
        if status in ("failed", "restored", "unreachable"):
            _FAILED_CONTROL_PLANES.put(key, _FailedControlPlane(node, status, self._place))
        else:
            _FAILED_CONTROL_PLANES.remove(key)

    def is_outdated(self, held: Held) -> bool:
        """Return whether the machine was changed under another name after this plan was begun."""
        last_change = self._last_changes.get(held.machine)
        return last_change is not None and last_change.time > held.planned_at

    def has_too_many_failures(self, limits: Limits, batch: Collection[str] = ()) -> bool:
        """Return whether the rollout has stopped. A change that fails in `batch` does not count."""
        if limits.max_failures is None:
            return False
        failed_changes = self._failed_changes.file_names()
        if failed_changes:
            failed_changes -= {file_name(node) for node in batch}
        return len(failed_changes | self._failed_plans.file_names()) > limits.max_failures

    def reason_to_stop(self, held: Held, batch: Collection[str]) -> Finding | None:
        """Return why a node whose turn has come must be left alone, if it must."""
        is_control_plane = held.waiting.goes_alone
        # A batch of workers is finished once it has begun. One that goes alone heeds every failure.
        heeds_its_batch = is_control_plane or held.drains_alone
        if self.has_too_many_failures(held.limits, () if heeds_its_batch else batch):
            return TOO_MANY_FAILURES

        last_change = self._last_changes.get(held.machine)
        if last_change is not None and last_change.status in FAILED:
            message = "The change has already failed on this machine, under another inventory name."
            return Finding(Code.NOT_ATTEMPTED, "note", message, evidence=last_change.node)

        if is_control_plane:
            return self._reason_to_spare_control_plane(held)
        return None

    def _reason_to_spare_control_plane(self, held: Held) -> Finding | None:
        for failed in _FAILED_CONTROL_PLANES.read_all().values():
            if failed.node == held.waiting.name:
                continue
            # One that may be down stops every change of the run. One that was put back stops
            # only the change that failed on it.
            may_be_down = failed.status != "restored"
            if may_be_down or failed.place == self._place:
                message = (
                    "This control plane was left alone, "
                    "since a change failed on another control plane."
                )
                fix = "Make sure that the other one is healthy before you go on."
                return Finding(Code.NOT_ATTEMPTED, "warning", message, fix, failed.node)

        if held.limits.max_failures is None and not self._failed_changes.is_empty():
            message = "This control plane was left alone, since the change failed on another node."
            return Finding(Code.NOT_ATTEMPTED, "note", message)
        return None
