"""Telling our own writes from other people's, so that a restart can know whose edits it would take up."""

import contextlib
import json
import os
from typing import Dict, List, NamedTuple, Optional

from .._files import Json, interim_digests, is_our_writing, unpack
from . import disk, journal

# File times come from a coarser clock than the one that dates a journal entry.
_SLACK = 1


class _Write(NamedTuple):
    began: float
    ended: float
    step: Json
    interim: List[str]


class Authorship:
    """The journal tells of the changes that stand. `restored.json` tells of those that were put back."""

    def __init__(self) -> None:
        self._restored = _load_restored()
        self._writes: Dict[str, List[_Write]] = {}
        self._directory_writes: Dict[str, List[_Write]] = {}
        for entry, ended in journal.timed_entries():
            interim = interim_digests(entry)
            for step in entry["steps"]:
                if "path" in step:
                    path = os.path.realpath(step["path"])
                    write = _Write(entry["time"] - _SLACK, ended, step, interim)
                    self._directory_writes.setdefault(os.path.dirname(path), []).append(write)
                    if step["type"] == "file":
                        self._writes.setdefault(path, []).append(write)

    def file_edited(self, path: str, touched: float, content: bytes) -> float:
        """When someone else last changed the file that has this real path, change time and content."""
        restored = self._restored.get(path)
        if restored and restored["touched"] == touched:
            return float(restored["edited"])
        held: Optional[bytes] = content
        for began, ended, step, interim in self._writes.get(path, ()):
            if not (began <= touched <= ended and is_our_writing(held, step, interim)):
                continue
            if "edited" in step:
                return float(step["edited"])
            # Without that key, the date of the replaced file is the best that is known. It may be our own, too.
            touched = step["before"]["attributes"]["modified_ns"] / 1e9 if step["before"] else 0
            held = unpack(step["before"]["content"]) if step["before"] else None
        return touched

    def directory_edited(self, path: str, touched: float) -> float:
        """When someone else last added a name to the directory or took one away; 0 if we were the last."""
        restored = self._restored.get(path)
        if restored and restored["touched"] == touched:
            return 0
        is_ours = any(write.began <= touched <= write.ended for write in self._directory_writes.get(path, ()))
        return 0 if is_ours else touched

    def date(self, recorded: Json) -> Json:
        """A file's step for the journal, with the time of the last edit by someone else that we now write over."""
        if recorded["type"] != "file":
            return recorded
        if not recorded["before"]:
            return {**recorded, "edited": 0}
        path, content = recorded["path"], unpack(recorded["before"]["content"])
        return {**recorded, "edited": self.file_edited(os.path.realpath(path), disk.touched(path), content)}


def note_restored(restored_steps: List[Json]) -> None:
    restored = _load_restored()
    for step in restored_steps:
        path = os.path.realpath(step["path"])
        directory = os.path.dirname(path)
        if os.path.isdir(directory):
            restored[directory] = {"touched": os.stat(directory).st_mtime, "edited": 0}
        if step["type"] == "file" and step["before"] and os.path.isfile(path):
            edited = step.get("edited", step["before"]["attributes"]["modified_ns"] / 1e9)
            restored[path] = {"touched": disk.touched(step["path"]), "edited": edited}
    with contextlib.suppress(OSError):
        disk.write(_restored_path(), json.dumps(restored).encode(), secret=True)


def _restored_path() -> str:
    return os.path.join(journal.ROOT, "restored.json")


def _load_restored() -> Json:
    """Without it, the worst that happens is that consent is asked for."""
    restored: Json = {}
    with contextlib.suppress(OSError, ValueError), open(_restored_path()) as file:
        restored.update(json.load(file))
    return restored
