"""The request to undo a change whose run was killed. It is planned, consented to and rolled out like any other."""

from __future__ import annotations

from dataclasses import dataclass

from ....module_utils._files import Json, interim_digests, is_our_writing
from ..._core.disruptions import Disruption
from ..._planning.plan import Plan
from ..._planning.requests import Change
from ..._runtimes.interface.runtime import Runtime
from ..._runtimes.units import find_daemon
from . import undoing

# Process start times are only as exact as the clock tick.
_CLOCK_SLACK = 0.05


@dataclass(frozen=True)
class EditedSinceInterruption(Disruption):
    path: str

    def describe(self) -> str:
        return f"someone has edited {self.path} since the interruption, so it stays as it is while the rest is undone"


class Recovery(Change):
    """The node undoes the journal's steps itself. They are drafted here to see what that means for its daemons."""

    follows_journal = True

    def __init__(self, entry: Json) -> None:
        self._entry = entry

    def edit(self, plan: Plan) -> None:
        entry = self._entry
        spared: list[str] = []
        plan.work.recovery = {"change": entry["change"], "time": entry["time"], "spared": spared}
        for index, step in reversed(list(enumerate(entry["steps"]))):
            if step["type"] == "command" and f"step-{index}" in entry["marks"]:
                plan.work.steps.append(
                    {**step, "run": step["undo"], "label": step.get("undo_label")}
                )
            elif step["type"] == "file":
                if is_our_writing(plan.files.content(step["path"]), step, interim_digests(entry)):
                    plan.files.restore(step["path"], step["before"])
                else:
                    spared.append(step["path"])
        plan.disruptions += map(EditedSinceInterruption, spared)
        runtimes = undoing.runtimes_for(plan, [entry])
        for runtime in runtimes:
            undoing.guard(runtime, since=entry["opened"])
        self._activate(plan, runtimes)

    def _activate(self, plan: Plan, runtimes: list[Runtime]) -> None:
        entry = self._entry
        for undo in entry["undo_activations"]:
            is_begun = undo["name"] in entry["marks"]
            if undo["name"] == "daemon-reload" or (undoing.is_plain_command(undo) and is_begun):
                plan.work.activate(undo, undo)
            elif undoing.is_for_unit(undo) and self._may_have_read_change(plan, undo):
                undoing.activate_again(plan, undo)
            elif undoing.is_for_unit(undo) and undo["daemon_reload"]:
                plan.work.reload_units()
        planned = {undo["name"] for undo in entry["undo_activations"]}
        unplanned = [runtime for runtime in runtimes if runtime.daemon.id not in planned]
        readers = [
            runtime.daemon.id for runtime in unplanned if undoing.reads_changed_files(runtime)
        ]
        for name in dict.fromkeys([*undoing.left_alone(entry), *readers]):
            if self._has_started_since(plan, name) and (
                plan.files.changes() or name in entry["marks"]
            ):
                undoing.activate_if_started(plan, name)

    def _may_have_read_change(self, plan: Plan, undo: Json) -> bool:
        """A reboot, or anyone's restart, takes up half-made files as surely as our own activation does."""
        if not (plan.files.changes() or undo["name"] in self._entry["marks"]):
            return False
        return bool(undo["action"] == "reload") or self._has_started_since(plan, undo["name"])

    def _has_started_since(self, plan: Plan, name: str) -> bool:
        """One with no process may have failed on the new files."""
        daemon = find_daemon(plan, name)
        if daemon is None or daemon.is_stopped:
            return False
        return not daemon.process or bool(
            daemon.process["started"] + _CLOCK_SLACK > self._entry["opened"]
        )
