"""The request to undo a change. An undo is a transaction like any other, and can be undone too."""

from __future__ import annotations

from ....module_utils._files import digest
from ....module_utils._protocol.changes import ListedChange
from ....module_utils._protocol.journal import CommandStep, RecordedFile
from ....module_utils._protocol.questions import Question
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.settings import Settings
from ..._guards.other_registries import guard_other_registries
from ..._planning.plan import Plan
from ..._planning.requests import Change, Request
from ..._runtimes.interface.runtime import Runtime
from ..pod_network.firewall_programs import firewalls_changed_by
from ..preload.undo import undo_images
from . import activations, undoing
from .journal import Journal, ListChanges, journal_question, read_journal

_LONGEST_ID = 64


def rollback_request(change: str | None) -> Request:
    """Return the request to undo this change, or without one, to list the changes."""
    if change:
        return Rollback(change)
    return ListChanges()


class Rollback(Change):
    follows_journal = True

    def __init__(self, change: str, *, only_last_entry: bool = False) -> None:
        """Several tasks of a run may each have made an entry under one change's id."""
        self._change = change
        self._only_last_entry = only_last_entry

    def questions(self, settings: Settings) -> list[Question]:
        return [journal_question(self._change)]

    def edit(self, plan: Plan) -> None:
        journal = read_journal(plan, self._change)
        plan.returned["changes"] = journal.listing()
        recorded = journal.entries_of(self._change)
        plan.is_skipped = not recorded
        entries = [entry for entry in recorded if not journal.is_undone(entry)]
        if not entries:
            return
        if self._only_last_entry:
            entries = entries[-1:]

        _require_newest_on_firewalls(entries, journal)
        later_entries = journal.in_force_after(entries)
        for entry in reversed(entries):
            _undo_steps(plan, entry, later_entries)
        undo_images(plan, entries)
        runtimes = undoing.runtimes_for(plan, entries)
        for runtime in runtimes:
            with undoing.despite_unreadable_files(runtime, entries):
                undoing.guard(runtime)
                if later_entries:
                    guard_other_registries(runtime, among=undoing.registries_of(later_entries))
        _undo_activations(plan, entries, runtimes)

        plan.work.record["change"] = f"undo-{self._change}"[:_LONGEST_ID]
        plan.work.record["undoes"] = [entry["number"] for entry in entries]
        plan.work.record["summary"] = f"undo of {self._change}"


def _require_newest_on_firewalls(entries: list[ListedChange], journal: Journal) -> None:
    # Unlike a file, a firewall has no digest that would show a later change, so the journal has to.
    on_firewalls = [entry for entry in entries if _firewalls_of(entry)]
    if not on_firewalls:
        return
    firewalls: set[str] = set()
    for entry in on_firewalls:
        firewalls |= _firewalls_of(entry)

    later_entries = journal.in_force_after(on_firewalls)
    in_the_way = [entry for entry in later_entries if firewalls & _firewalls_of(entry)]
    if in_the_way:
        firewall = min(firewalls & _firewalls_of(in_the_way[0]))
        message = (
            f"{firewall} has been changed since, so an undo would leave its rules half in place."
        )
        raise Refusal(Code.NODE_CHANGED, message, _roll_back_first(in_the_way))


def _firewalls_of(entry: ListedChange) -> set[str]:
    return firewalls_changed_by(entry["programs"])


def _roll_back_first(in_the_way: list[ListedChange]) -> str:
    newest_first = dict.fromkeys(entry["change"] for entry in reversed(in_the_way))
    return f"Roll back {', then '.join(newest_first)} first."


def _undo_steps(plan: Plan, entry: ListedChange, later_entries: list[ListedChange]) -> None:
    for step in reversed(entry["steps"]):
        if step["type"] == "command":
            if "images" not in step:
                plan.work.steps.append(_reversed_command(step))
        elif step["type"] == "directory":
            plan.files.restore_directory(step["path"], step["before"])
        else:
            _require_unchanged_since(plan, step, later_entries)
            plan.files.restore(step["path"], step["before"])


def _reversed_command(step: CommandStep) -> CommandStep:
    return {
        **step,
        "run": step["undo"],
        "undo": step["run"],
        "label": step.get("undo_label"),
        "undo_label": step.get("label"),
    }


def _require_unchanged_since(
    plan: Plan, step: RecordedFile, later_entries: list[ListedChange]
) -> None:
    """Refuse unless the file is as the step left it, or is back already."""
    path = step["path"]
    if digest(plan.files.content(path)) == step["after"]:
        return
    if plan.files.is_as_captured(path, step["before"]):
        return

    fix = "Undo this change by hand, or that edit first."
    in_the_way = [entry for entry in later_entries if path in entry["files"]]
    if in_the_way:
        fix = _roll_back_first(in_the_way)
    message = f"{path} has been changed since, so it is not overwritten."
    raise Refusal(Code.FILE_CHANGED, message, fix)


def _undo_activations(plan: Plan, entries: list[ListedChange], runtimes: list[Runtime]) -> None:
    activated_units = _repeat_activations(plan, entries)
    for name in activations.other_readers(entries, runtimes, activated_units):
        if name not in activated_units:
            activations.activate_if_started(plan, name)


def _repeat_activations(plan: Plan, entries: list[ListedChange]) -> set[str]:
    """Plan the undo of each activation that the entries made, and return the units among them."""
    # Oldest first: the earliest entry knows how to get back to before the change, and whether a
    # daemon worked then.
    was_down: dict[str, bool] = {}
    for entry in entries:
        forwards = {activation["name"]: activation for activation in entry["activations"]}
        for undo in entry["undo_activations"]:
            name = undo["name"]
            if name not in forwards:
                continue  # it belongs to a restart that was held ready for a failed proof
            if undo["action"] != "command":
                was_down.setdefault(name, undo["was_down"])
                activations.activate_again(plan, undo, was_down=was_down[name])
            elif not activations.stands_for_stopped_unit(undo):
                plan.work.activate(undo, forwards[name])
    return set(was_down)
