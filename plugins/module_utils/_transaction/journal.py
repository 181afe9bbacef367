"""The record that undoes a change: after a kill, from `open.json`; after success, from `changes/`.

docs/formats.md describes the format.
"""

import contextlib
import fcntl
import json
import os
import time
from typing import Iterator, List, Optional, Set, Tuple

from .._files import Json
from . import disk
from .failure import Failure

FORMAT = 1
ROOT = "/var/lib/nodemend"
KEPT_CHANGES = 20
_MARK = "begun."


def _path(*parts: str) -> str:
    return os.path.join(ROOT, *parts)


@contextlib.contextmanager
def locked(patience: float) -> Iterator[None]:
    os.makedirs(ROOT, mode=0o700, exist_ok=True)
    os.makedirs(_path("changes"), mode=0o700, exist_ok=True)
    with open(_path("lock"), "a") as lock:
        deadline = time.monotonic() + patience
        while not _try_lock(lock.fileno()):
            if time.monotonic() > deadline:
                raise Failure("busy", "Another nodemend run is changing this node.", f"waited {patience:g} seconds")
            time.sleep(0.1)
        yield


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def await_other_run(patience: float) -> Optional[str]:
    """If a run is changing the node, give it time to finish. Return the id of the change that was waited for."""
    running = interrupted_change()
    if not (running and running["running"]):
        return None
    with locked(patience):
        change: str = running["change"]
        return change


def interrupted_change() -> Optional[Json]:
    """The entry that is open now, with its `marks`, when it was `opened`, and whether its run is still `running`."""
    try:
        entry = open_entry()
        opened = os.stat(_path("open.json")).st_mtime
    except FileNotFoundError:
        return None
    except Failure as failure:
        return {"change": "unknown", "running": False, "error": failure.report}
    if entry is None:
        return None
    with open(_path("lock"), "a") as lock:
        return {**entry, "opened": opened, "marks": sorted(marks()), "running": not _try_lock(lock.fileno())}


def open_entry() -> Optional[Json]:
    try:
        return _load(_path("open.json"))
    except FileNotFoundError:
        return None


def begin(entry: Json) -> None:
    _clear_marks()
    amend(entry)


def amend(entry: Json) -> None:
    """Write the open entry, whole or not at all."""
    draft = _path("open.json.new")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            json.dump({"format": FORMAT, **entry}, file)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise OSError(error.errno, error.strerror, draft) from None
    os.rename(draft, _path("open.json"))
    _sync()


def mark(name: str) -> None:
    """Note that a step which leaves no trace in files has begun. An empty file fits on a full disk."""
    os.close(os.open(_path(_MARK + name), os.O_WRONLY | os.O_CREAT, 0o600))
    _sync()


def marks() -> Set[str]:
    return {name[len(_MARK) :] for name in os.listdir(ROOT) if name.startswith(_MARK)}


def commit() -> None:
    numbers = _numbers()
    os.rename(_path("open.json"), _entry_path(numbers[-1] + 1 if numbers else 1))
    _sync()
    with contextlib.suppress(OSError):
        _clear_marks()
        if len(numbers) >= KEPT_CHANGES:
            _prune()


def discard() -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(_path("open.json"))
    _clear_marks()


def set_aside() -> None:
    """Keep the old files of a change that could not be undone, for whoever has to finish the job."""
    os.rename(_path("open.json"), _path(f"failed-{int(time.time())}.json"))
    _clear_marks()


def changes(wanted: Optional[str] = None) -> List[Json]:
    """Entries, oldest first. Only those of the `wanted` change come with what it takes to undo them."""
    entries = []
    for number, entry in _entries():
        listed = {key: entry.get(key) for key in ("change", "time", "summary", "registries", "undoes", "error")}
        listed["files"] = [step["path"] for step in entry.get("steps", ()) if step["type"] == "file"]
        commands = [step for step in entry.get("steps", ()) if step["type"] == "command"]
        listed["programs"] = sorted({step[way][0] for step in commands for way in ("run", "undo")})
        entries.append({**(entry if wanted and entry.get("change") == wanted else {}), **listed, "number": number})
    return entries


def timed_entries() -> Iterator[Tuple[Json, float]]:
    """Readable entries, newest first, each with the time by which its writes were over."""
    with contextlib.suppress(Failure):
        entry = open_entry()
        if entry:
            yield entry, time.time()
    for number in reversed(_numbers()):
        with contextlib.suppress(Failure, FileNotFoundError):
            yield _load(_entry_path(number)), os.stat(_entry_path(number)).st_ctime


def _entries() -> Iterator[Tuple[int, Json]]:
    for number in _numbers():
        try:
            yield number, _load(_entry_path(number))
        except Failure as failure:
            yield number, {"error": failure.report}


def _load(path: str) -> Json:
    try:
        with open(path) as file:
            entry: Json = json.load(file)
        if entry["format"] <= FORMAT:
            return entry
    except (ValueError, KeyError, TypeError):
        raise Failure("journal", "An entry of the node's nodemend journal is damaged.", path) from None
    raise Failure("journal", "An entry of the node's nodemend journal was written by a newer nodemend.", path)


def _numbers() -> List[int]:
    names = os.listdir(_path("changes")) if os.path.isdir(_path("changes")) else []
    return sorted(int(name[:-5]) for name in names if name.endswith(".json") and name[:-5].isdigit())


def _entry_path(number: int) -> str:
    return _path("changes", f"{number:06}.json")


def _prune() -> None:
    """Several tasks of one run share a change id, and are kept or dropped together.

    An undo takes up no place among the kept changes, or unwinding them would push out the oldest.
    """
    entries = [(number, entry) for number, entry in _entries() if "change" in entry]
    latest = {entry["change"]: number for number, entry in entries if not entry.get("undoes")}
    kept = sorted(latest, key=latest.__getitem__)[-KEPT_CHANGES:]
    oldest_kept = min((number for number, entry in entries if entry["change"] in kept), default=0)
    for number, entry in entries:
        is_kept = number > oldest_kept if entry.get("undoes") else entry["change"] in kept
        if not is_kept:
            os.unlink(_entry_path(number))


def _clear_marks() -> None:
    for name in marks():
        os.unlink(_path(_MARK + name))


def _sync() -> None:
    disk.sync_directory(ROOT)
