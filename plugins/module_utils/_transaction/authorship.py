"""Telling our own writes from other people's, so a restart knows whose edits it would take up.

The journal tells of the changes that stand. `restored.json` tells of those that were put back.
"""

import contextlib
import json
import os
from typing import TYPE_CHECKING, Dict, List, NamedTuple, Optional

from .._files import captured_content, interim_digests, is_our_writing, last_touched, unpack
from . import disk, journal

if TYPE_CHECKING:
    from .._protocol.journal import CapturedFile, RecordedFile, RecordedStep, RestoredTimes

# File times come from a coarser clock than the one that dates a journal entry.
_CLOCK_SLACK = 1


class _Period(NamedTuple):
    began: float
    ended: float

    def holds(self, moment: float) -> bool:
        return self.began <= moment <= self.ended


class _Write(NamedTuple):
    period: _Period
    step: "RecordedFile"
    interim: List[str]


class Authorship:
    def __init__(self) -> None:
        self._restored = _load_restored()
        # Both are by real path, newest first.
        self._file_writes: Dict[str, List[_Write]] = {}
        self._directory_writes: Dict[str, List[_Period]] = {}
        for entry, ended in journal.timed_entries():
            period = _Period(entry["time"] - _CLOCK_SLACK, ended)
            interim = interim_digests(entry)
            for step in entry["steps"]:
                if step["type"] == "command":
                    continue
                path = os.path.realpath(step["path"])
                self._directory_writes.setdefault(os.path.dirname(path), []).append(period)
                if step["type"] == "file":
                    self._file_writes.setdefault(path, []).append(_Write(period, step, interim))

    def file_edited(self, path: str, touched: float, content: bytes) -> float:
        """Return when someone else last changed the file with this real path, time and content."""
        restored = self._restored.get(path)
        if restored and restored["touched"] == touched:
            return restored["edited"]
        held: Optional[bytes] = content
        for period, step, interim in self._file_writes.get(path, []):
            if not period.holds(touched) or not is_our_writing(held, step, interim):
                continue
            edited = step.get("edited")
            if edited is not None:
                return edited
            # Without that key, the date of the replaced file is the best that is known. That write
            # may be our own too, so the search goes on from there.
            touched = _date_of(step["before"])
            held = captured_content(step["before"])
        return touched

    def directory_edited(self, path: str, touched: float) -> float:
        """Return when someone else last added or removed a name here, or 0 if we were the last."""
        restored = self._restored.get(path)
        if restored and restored["touched"] == touched:
            return 0
        if any(period.holds(touched) for period in self._directory_writes.get(path, [])):
            return 0
        return touched

    def date(self, step: "RecordedFile") -> None:
        """Note in a step when someone else last edited the file that it is about to write over."""
        if not step["before"]:
            step["edited"] = 0
            return
        path = step["path"]
        content = unpack(step["before"]["content"])
        step["edited"] = self.file_edited(os.path.realpath(path), last_touched(path), content)


def note_restored(undone_steps: List["RecordedStep"]) -> None:
    """Record the change times that undoing these steps has left, so they count as no edit."""
    restored = _load_restored()
    for step in undone_steps:
        if step["type"] == "command":
            continue
        path = os.path.realpath(step["path"])
        directory = os.path.dirname(path)
        if os.path.isdir(directory):
            restored[directory] = {"touched": os.stat(directory).st_mtime, "edited": 0}
        if step["type"] == "file" and step["before"] and os.path.isfile(path):
            edited = step.get("edited", _date_of(step["before"]))
            restored[path] = {"touched": last_touched(step["path"]), "edited": edited}
    with contextlib.suppress(OSError):
        disk.write(_restored_path(), json.dumps(restored).encode(), secret=True)


def _date_of(captured: Optional["CapturedFile"]) -> float:
    return captured["attributes"]["modified_ns"] / 1e9 if captured else 0


def _restored_path() -> str:
    return os.path.join(journal.ROOT, "restored.json")


def _load_restored() -> Dict[str, "RestoredTimes"]:
    # Without this file, the worst that happens is that consent is asked for.
    try:
        with open(_restored_path()) as file:
            return dict(json.load(file))
    except (OSError, ValueError):
        return {}
