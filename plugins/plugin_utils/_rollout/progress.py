"""Taking one host through a rollout: to the end of planning, and then through its turn."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from ansible.utils.display import Display

from ...module_utils._files import Json
from .._core.catalogue import Code
from .._core.findings import Finding
from .._flow import flow
from .._flow.flow import Prepared
from .._report.commands import Commands
from . import control_planes, run_store
from .channel import Channel
from .control_planes import Batch
from .processes import exit_if_run_has_ended
from .rollout import Limits, Rollout, not_attempted
from .run_store import Table

_EARLY = Finding(
    Code.CONTROL_PLANE_EARLY,
    "warning",
    "This control plane could not wait for the other hosts, since waiting control planes took all of Ansible's forks.",
    "Give Ansible more forks than there are control planes, or use one of this collection's playbooks.",
)


class Progress:
    def __init__(
        self, rollout: Rollout, node: str, channel: Channel, prepare: Callable[[], Prepared]
    ) -> None:
        self._rollout = rollout
        self._node = node
        self._channel = channel
        self._prepare = prepare

    def plan(self, limits: Limits) -> Json | None:
        """Return the final result, or None if the node now waits for its turn."""
        with control_planes.busy():
            prepared = self._prepare()
            self._rollout.recognise(self._node, prepared.machine)
            if prepared.may_change_node:
                self._rollout.hold(self._node, prepared, limits)
                return None
            return self._finish(flow.carry_out(self._channel, prepared, self._prepare))

    def take_turn(self, batch: Batch, commands: Commands) -> Json:
        held, prepared = self._rollout.held(self._node), self._rollout.plan(self._node)
        if held is None or prepared.work is None:
            raise AssertionError("Only a node that waits with work to do has a turn.")
        warnings = []
        with contextlib.ExitStack() as stack:
            if held.waiting.goes_alone:
                if stack.enter_context(
                    self._rollout.control_planes.turn(self._node, batch, prepared.work["timeout"])
                ):
                    warnings.append(_EARLY.as_dict())
            else:
                stack.enter_context(control_planes.busy())
            stack.enter_context(run_store.locked(f"machine {held.machine}"))
            if reason := self._rollout.reason_to_stop(self._node, held, batch.hosts):
                return self._finish(not_attempted(prepared.result, reason))
            if self._rollout.is_outdated(held):
                prepared = self._prepare()
            exit_if_run_has_ended()
            _announce(prepared, commands)
            self._rollout.begin_change(self._node, held)
            result = flow.carry_out(
                self._channel, prepared, lambda: _announce(self._prepare(), commands)
            )
            return self._finish({**result, "findings": result["findings"] + warnings})

    def _finish(self, result: Json) -> Json:
        return self._rollout.finish(self._node, result, was_lost=self._channel.was_lost)


def _announce(prepared: Prepared, commands: Commands) -> Prepared:
    """Say once in a run what is about to be written, and return `prepared`."""
    if prepared.work and prepared.recovers:
        text = (
            f"nodemend is undoing the interrupted change {prepared.work['recovery']['change']!r}."
        )
    elif prepared.result.get("undoable"):
        change = prepared.result["change"]
        text = f"nodemend is starting the change {change}. To undo it:\n  {commands.rollback(change=change)}"
    else:
        return prepared
    with run_store.locked("announcement"):
        if Table("announced").add(text):
            # Standard error is never held in a buffer when the run is killed, and is no part of a callback's JSON.
            Display().display(text, stderr=True)
    return prepared
