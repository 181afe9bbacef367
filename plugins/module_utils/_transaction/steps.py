"""The kinds of step in a plan: what each does, what the journal keeps of it, and how it is undone."""

import os
from typing import List

from .._commands import run
from .._files import Json, digest, is_our_writing, read_bytes, unpack
from .._trust_store import refresh as trust_store
from . import disk
from .failure import Failure


def with_directories(planned: List[Json]) -> List[Json]:
    """The plan's steps, each new file after the directories that it needs."""
    steps = []
    made = {step["path"] for step in planned if step["type"] == "directory" and step["present"]}
    for step in planned:
        if step["type"] == "file" and step["content"] is not None:
            missing = [path for path in disk.missing_directories(step["path"]) if path not in made]
            steps += [{"type": "directory", "path": path, "present": True} for path in missing]
            made.update(missing)
        steps.append(step)
    return steps


def record(step: Json) -> Json:
    """The journal's entry for a step. Of new content it keeps only digests, so no new secret is stored twice."""
    if "trust_store" in step:
        return trust_store.record(step)
    if step["type"] == "command":
        return step
    path = step["path"]
    if step["type"] == "directory":
        return {**step, "before": disk.attributes(path) if os.path.isdir(path) else None}
    if not os.path.exists(path) and os.path.islink(path):
        path = os.path.realpath(path)  # writing makes the target, and the link is not ours to remove
    recorded = {"type": "file", "path": path, "before": disk.capture(path), "after": None}
    if step["content"] is not None:
        content = unpack(step["content"])
        recorded.update(after=digest(content), size=len(content))
    return recorded


def perform(step: Json) -> None:
    if "trust_store" in step:
        trust_store.perform(step)
    elif step["type"] == "command":
        run_or_fail(step["run"])
    elif step["type"] == "directory":
        if step["present"]:
            disk.make_directory(step["path"], step.get("attributes"))
        else:
            disk.remove_directory_if_empty(step["path"])
    elif step["content"] is None:
        os.unlink(step["path"])
    elif "attributes" in step:
        disk.restore(step["path"], step)
    else:
        disk.write(step["path"], unpack(step["content"]), step["secret"])


def undo(recorded: Json, interim: List[str]) -> None:
    """Safe on a file or directory step that never ran. `interim` are digests that an activation may have left."""
    if "trust_store" in recorded:
        trust_store.undo(recorded)
        return
    if recorded["type"] == "command":
        run_or_fail(recorded["undo"])
        return
    path, before = recorded["path"], recorded["before"]
    if recorded["type"] == "directory":
        if before:
            disk.make_directory(path, before)
        else:
            disk.remove_directory_if_empty(path)
        return
    disk.discard_draft(path)
    if is_undone(recorded):
        return
    if not is_our_writing(read_bytes(path), recorded, interim):
        raise Failure("file-changed", "A file was changed by someone else, so it was left as it is.", path)
    disk.restore(path, before)


def is_undone(recorded: Json) -> bool:
    if recorded["type"] != "file":
        return True
    before = recorded["before"]
    return read_bytes(recorded["path"]) == (unpack(before["content"]) if before else None)


def run_or_fail(argv: List[str], timeout: float = 60) -> None:
    done = run(argv, timeout)
    if done.rc:
        raise Failure("command-failed", f"`{' '.join(argv)}` failed.", done.complaint)
