"""The changes in a node's journal: which of them are in force, and the request to list them."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import TypedDict

from ....module_utils._protocol.changes import ListedChange
from ....module_utils._protocol.questions import ChangesQuestion, Question
from ..._core.catalogue import Code
from ..._core.settings import Settings
from ..._planning.plan import Plan
from ..._planning.requests import Query


class ChangeRow(TypedDict):
    """An item of `changes` in the result."""

    change: str
    time: str
    summary: str
    files: list[str]
    undone: bool


class ListChanges(Query):
    def questions(self, settings: Settings) -> list[Question]:
        return [journal_question()]

    def answer(self, plan: Plan) -> None:
        plan.returned["changes"] = read_journal(plan).listing()


class Journal:
    def __init__(self, entries: list[ListedChange]) -> None:
        self._entries = entries  # oldest first
        self._undone_numbers: set[int] = set()
        # Newest first, since an undo that has itself been undone does not count.
        for entry in reversed(entries):
            if entry["undoes"] and not self.is_undone(entry):
                self._undone_numbers.update(entry["undoes"])

    def is_undone(self, entry: ListedChange) -> bool:
        return entry["number"] in self._undone_numbers

    def entries_of(self, change: str) -> list[ListedChange]:
        """Return the entries with this id. Each task of a run makes one."""
        return [entry for entry in self._entries if entry["change"] == change]

    def in_force_after(self, entries: list[ListedChange]) -> list[ListedChange]:
        """Return the other entries that came after the first of these, and are still in force."""
        numbers = [entry["number"] for entry in entries]
        first = numbers[0]
        in_force = []
        for entry in self._entries:
            if entry["number"] <= first or entry["number"] in numbers or self.is_undone(entry):
                continue
            if entry["undoes"] and min(entry["undoes"]) >= first:
                continue  # a later change and its undo cancel out
            in_force.append(entry)
        return in_force

    def listing(self) -> list[ChangeRow]:
        """Return a row for each entry, newest first."""
        return [self._row(entry) for entry in reversed(self._entries)]

    def _row(self, entry: ListedChange) -> ChangeRow:
        time = datetime.fromtimestamp(entry["time"], timezone.utc)
        return {
            "change": entry["change"],
            "time": time.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "summary": entry["summary"],
            "files": entry["files"],
            "undone": self.is_undone(entry),
        }


def journal_question(change: str | None = None) -> ChangesQuestion:
    return {"type": "changes", "change": change}


def read_journal(plan: Plan, change: str | None = None) -> Journal:
    """Return the entries that can be read, and warn of the others.

    Only the entries of `change` come with their steps and activations.
    """
    readable = []
    for entry in plan.snapshot.ask(journal_question(change)):
        if entry["error"] is None:
            readable.append(entry)
        else:
            failure = entry["error"]
            code = Code(failure["code"])
            plan.warn(code, failure["message"], code.advice, failure["evidence"])
    return Journal(readable)
