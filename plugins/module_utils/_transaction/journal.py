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


def interrupted_change() -> Optional[Json]:
    """The change that is open now, and whether its run is still alive."""
    try:
        entry = open_entry()
    except Failure as failure:
        return {"change": "unknown", "running": False, "error": failure.report}
    if entry is None:
        return None
    with open(_path("lock"), "a") as lock:
        return {"change": entry["change"], "running": not _try_lock(lock.fileno())}


def open_entry() -> Optional[Json]:
    try:
        return _load(_path("open.json"))
    except FileNotFoundError:
        return None


def begin(entry: Json) -> None:
    _clear_marks()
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
        entries.append({**(entry if wanted and entry.get("change") == wanted else {}), **listed, "number": number})
    return entries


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
    """Several tasks of one run share a change id, and are kept or dropped together."""
    entries = [(number, entry["change"]) for number, entry in _entries() if "change" in entry]
    latest = {change: number for number, change in entries}
    kept = sorted(latest, key=latest.__getitem__)[-KEPT_CHANGES:]
    for number, change in entries:
        if change not in kept:
            os.unlink(_entry_path(number))


def _clear_marks() -> None:
    for name in marks():
        os.unlink(_path(_MARK + name))


def _sync() -> None:
    descriptor = os.open(ROOT, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
