"""The request to undo a change, or to list them. An undo is a transaction like any other, and can be undone too."""

from __future__ import annotations

import datetime

from ....module_utils._files import Json, digest
from ....module_utils._protocol.questions import ChangesQuestion, Question
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.settings import Settings
from ..._guards.other_registries import guard_other_registries
from ..._planning.plan import Plan
from ..._planning.requests import Change, Query, Request
from ..._runtimes.interface.runtime import Runtime
from ..pod_network.firewall_programs import firewalls_changed_by
from . import undoing


class ListChanges(Query):
    def questions(self, settings: Settings) -> list[Question]:
        return [_journal_question(None)]

    def answer(self, plan: Plan) -> None:
        _read_journal(plan, None)


class Rollback(Change):
    follows_journal = True

    def __init__(self, change: str) -> None:
        self._change = change

    def questions(self, settings: Settings) -> list[Question]:
        return [_journal_question(self._change)]

    def edit(self, plan: Plan) -> None:
        journal = _read_journal(plan, self._change)
        undone = _undone(journal)
        known = [entry for entry in journal if entry["change"] == self._change]
        entries = [entry for entry in known if entry["number"] not in undone]
        plan.is_skipped = not known
        if entries:
            _require_newest_on_firewalls(entries, journal, undone)
            _undo(plan, entries, _standing_after(entries, journal, undone))
            plan.work.record["change"] = f"undo-{self._change}"[:64]
            plan.work.record["undoes"] = [entry["number"] for entry in entries]
            plan.work.record["summary"] = f"undo of {self._change}"


def rollback_request(change: str | None) -> Request:
    return Rollback(change) if change else ListChanges()


def _journal_question(change: str | None) -> ChangesQuestion:
    return {"type": "changes", "change": change}


def _read_journal(plan: Plan, change: str | None) -> list[Json]:
    """Return the entries that can be read, and list them in the result."""
    journal = plan.snapshot.ask(_journal_question(change))
    for damaged in (entry["error"] for entry in journal if entry["error"]):
        code = Code(damaged["code"])
        plan.warn(code, damaged["message"], code.advice, damaged["evidence"])
    journal = [entry for entry in journal if not entry["error"]]
    undone = _undone(journal)
    plan.returned["changes"] = [
        _listed(entry, entry["number"] in undone) for entry in reversed(journal)
    ]
    return journal


def _standing_after(entries: list[Json], journal: list[Json], undone: set[int]) -> list[Json]:
    """The later changes that are still in force. A later change and its undo cancel out."""
    first = entries[0]["number"]
    own = {entry["number"] for entry in entries}
    later = [
        entry
        for entry in journal
        if entry["number"] > first and entry["number"] not in undone | own
    ]
    return [entry for entry in later if not entry["undoes"] or min(entry["undoes"]) < first]


def _require_newest_on_firewalls(
    entries: list[Json], journal: list[Json], undone: set[int]
) -> None:
    """Unlike a file, a firewall has no digest that would show a later change, so the journal has to."""
    on_firewalls = [entry for entry in entries if firewalls_changed_by(entry["programs"])]
    if not on_firewalls:
        return
    ours = firewalls_changed_by(program for entry in on_firewalls for program in entry["programs"])
    standing = _standing_after(on_firewalls, journal, undone)
    if later := [entry for entry in standing if ours & firewalls_changed_by(entry["programs"])]:
        firewall = min(ours & firewalls_changed_by(later[0]["programs"]))
        message = (
            f"{firewall} has been changed since, so an undo would leave its rules half in place."
        )
        raise Refusal(Code.NODE_CHANGED, message, _roll_back_first(later))


def _roll_back_first(later: list[Json]) -> str:
    return f"Roll back {', then '.join(dict.fromkeys(entry['change'] for entry in reversed(later)))} first."


def _undone(journal: list[Json]) -> set[int]:
    undone: set[int] = set()
    for entry in reversed(journal):
        if entry["number"] not in undone:
            undone.update(entry["undoes"] or ())
    return undone


def _listed(entry: Json, is_undone: bool) -> Json:
    time = datetime.datetime.fromtimestamp(entry["time"], datetime.timezone.utc).strftime(
        "%Y-%m-%dT%H:%M:%SZ"
    )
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
                plan.work.steps.append({**step, "run": step["undo"], "undo": step["run"], **labels})
            elif step["type"] == "directory":
                plan.files.restore_directory(step["path"], step["before"])
            else:
                _restore_file(plan, step, later)
    runtimes = undoing.runtimes_for(plan, entries)
    for runtime in runtimes:
        undoing.guard(runtime)
        if later:
            guard_other_registries(
                runtime, among=[name for entry in later for name in entry["registries"]]
            )
    _activate(plan, entries, runtimes)


def _activate(plan: Plan, entries: list[Json], runtimes: list[Runtime]) -> None:
    """The earliest entry knows how to get back to before the change, and whether a daemon worked then."""
    activated: dict[str, Json] = {}
    for entry in entries:
        forwards = {activation["name"]: activation for activation in entry["activations"]}
        for undo in entry["undo_activations"]:
            name = undo["name"]
            if name in forwards and undoing.is_plain_command(undo):
                plan.work.activate(undo, forwards[name])
            elif name in forwards and undoing.is_for_unit(undo):
                first = activated.setdefault(name, undo)
                undoing.activate_again(plan, {**undo, "was_down": first["was_down"]})
    may_have_started = [name for entry in entries for name in undoing.left_alone(entry)]
    may_have_started += [
        runtime.daemon.id
        for runtime in runtimes
        if runtime.daemon.id not in activated and undoing.reads_changed_files(runtime)
    ]
    for name in dict.fromkeys(may_have_started):
        if name not in activated:
            undoing.activate_if_started(plan, name)


def _restore_file(plan: Plan, step: Json, later: list[Json]) -> None:
    path, current = step["path"], plan.files.content(step["path"])
    if digest(current) != step["after"] and not plan.files.is_as_captured(path, step["before"]):
        ours = [entry for entry in later if path in entry["files"]]
        fix = _roll_back_first(ours) if ours else "Undo this change by hand, or that edit first."
        raise Refusal(
            Code.FILE_CHANGED, f"{path} has been changed since, so it is not overwritten.", fix
        )
    plan.files.restore(path, step["before"])
