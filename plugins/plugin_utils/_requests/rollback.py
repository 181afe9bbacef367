"""The request to undo a change, or to list them. An undo is a transaction like any other, and can be undone too."""

from __future__ import annotations

import contextlib
import datetime

from ...module_utils._files import Json, digest
from .._advice import way_out
from .._findings import Refusal
from .._plan import Plan, Request
from .._runtimes.base import Runtime
from .._runtimes.selection import every_runtime, select
from .._wanted.settings import Settings
from .bystanders import guard_other_registries
from .stranding import warn_if_old_pause_image_is_gone


class Rollback(Request):
    def __init__(self, change: str | None) -> None:
        self._change = change
        self._question = {"type": "changes", "change": change}
        self.only_reads = change is None
        self.summary = f"undo of {change}"

    def questions(self, settings: Settings) -> list[Json]:
        return [self._question]

    def edit(self, plan: Plan) -> None:
        journal = plan.snapshot.ask(self._question)
        for damaged in (entry["error"] for entry in journal if entry["error"]):
            plan.warn(damaged["code"], damaged["message"], way_out(damaged["code"]), damaged["evidence"])
        journal = [entry for entry in journal if not entry["error"]]
        undone = _undone(journal)
        plan.returned["changes"] = [_listed(entry, entry["number"] in undone) for entry in reversed(journal)]
        if self._change is None:
            return
        known = [entry for entry in journal if entry["change"] == self._change]
        entries = [entry for entry in known if entry["number"] not in undone]
        plan.is_skipped = not known
        if entries:
            later = [each for each in journal if each["number"] > entries[0]["number"] and each["number"] not in undone]
            _undo(plan, entries, [each for each in later if each not in entries])
            plan.record.update(change=f"undo-{self._change}"[:64], undoes=[entry["number"] for entry in entries])


def _undone(journal: list[Json]) -> set[int]:
    undone: set[int] = set()
    for entry in reversed(journal):
        if entry["number"] not in undone:
            undone.update(entry["undoes"] or ())
    return undone


def _listed(entry: Json, is_undone: bool) -> Json:
    time = datetime.datetime.fromtimestamp(entry["time"], datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "change": entry["change"],
        "time": time,
        "summary": entry["summary"],
        "files": entry["files"],
        "undone": is_undone,
    }


def _undo(plan: Plan, entries: list[Json], later: list[Json]) -> None:
    for entry in reversed(entries):
        for step in reversed(entry["steps"]):
            if step["type"] == "command":
                labels = {"label": step.get("undo_label"), "undo_label": step.get("label")}
                plan.steps.append({**step, "run": step["undo"], "undo": step["run"], **labels})
            elif step["type"] == "directory":
                plan.files.restore_directory(step["path"], step["before"])
            else:
                _restore_file(plan, step, later)
    named = {name for entry in entries for name in entry["registries"]}
    plan.record["registries"] = sorted(named)
    with contextlib.suppress(Refusal):
        select(plan)  # only to name the runtime in the report
    runtimes = {runtime.daemon.id: runtime for runtime in every_runtime(plan)}
    for runtime in runtimes.values():
        runtime.named, runtime.is_settled = named, True
        warn_if_old_pause_image_is_gone(runtime)
        if later:
            guard_other_registries(runtime, among=[name for entry in later for name in entry["registries"]])
    for forward, undo in _activations(entries):
        _activate(plan, runtimes.pop(undo["name"], None), forward, undo)
    for runtime in runtimes.values():
        _activate_if_started_since(runtime)


def _activate_if_started_since(runtime: Runtime) -> None:
    """A daemon that was stopped during the change has read the changed files since."""
    plan = runtime.plan
    is_affected = runtime.daemon in plan.snapshot.chosen and runtime.daemon.is_ready
    if is_affected and plan.files.is_changed(*runtime.config_files(plan.before)):
        runtime.activate(runtime.required_action() or runtime.refresh)


def _restore_file(plan: Plan, step: Json, later: list[Json]) -> None:
    path, current = step["path"], plan.files.content(step["path"])
    if digest(current) != step["after"] and not plan.files.is_as_captured(path, step["before"]):
        ours = list(dict.fromkeys(entry["change"] for entry in reversed(later) if path in entry["files"]))
        fix = f"Roll back {', then '.join(ours)} first." if ours else "Undo this change by hand, or that edit first."
        raise Refusal("file-changed", f"{path} has been changed since, so it is not overwritten.", fix)
    plan.files.restore(path, step["before"])


def _activations(entries: list[Json]) -> list[tuple[Json, Json]]:
    """For each unit or command: how the change last activated it, and how to get back to before the first time."""
    forwards: dict[str, Json] = {}
    undos: dict[str, Json] = {}
    for entry in entries:
        activated = {each["name"]: each for each in entry["activations"]}
        forwards.update(activated)
        for each in (each for each in entry["undo_activations"] if each["name"] in activated):
            first = undos.setdefault(each["name"], dict(each))
            if each["action"] == "restart":
                first.update(action="restart", via=None, daemon_reload=first["daemon_reload"] or each["daemon_reload"])
    return [(forwards[name], undo) for name, undo in undos.items()]


def _activate(plan: Plan, runtime: Runtime | None, forward: Json, undo: Json) -> None:
    name = undo["name"]
    if undo["action"] != "command":
        unit = runtime.daemon.unit if runtime else plan.snapshot.ask({"type": "unit", "name": name})
        if not unit or unit["state"] in ("inactive", "not-found"):
            plan.is_pending = True
            plan.warn("service-stopped", f"{name} is stopped and stays stopped. It has its old files back.")
            return
    if runtime and not undo["was_down"]:
        runtime.needs_daemon_reload = undo["daemon_reload"]
        runtime.activate(undo["action"] if runtime.daemon.is_ready else "restart")
        return
    if runtime:
        plan.disruptions += runtime.disruptions("restart")
        plan.warn("cri-not-loaded", f"{name} served no pulls before this change, and will not after the rollback.")
    plan.interrupts_control_plane |= "kubelite" in name
    plan.activate(undo, forward)
