"""What systemd knows about units, with a fallback to their files when it is not running."""

import glob
import os
import re
import time
from typing import Dict, List, Optional, Sequence

from ._commands import run
from ._files import Json, read_text

UNIT_DIRECTORIES = (
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/local/lib/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
)
STOPPED = ("inactive", "deactivating")
_GENERATED_DIRECTORIES = ("/run/systemd/transient", "/run/systemd/generator*", "/etc/systemd/system.attached")
# A restart of a unit spreads to the units listed in these properties.
_DEPENDENTS = ("RequiredBy", "BoundBy", "ConsistsOf")
_PROPERTIES = (
    "Id",
    "LoadState",
    "ActiveState",
    "UnitFileState",
    "MainPID",
    "KillMode",
    "CanReload",
    "NeedDaemonReload",
    "ActiveEnterTimestampMonotonic",
    "StateChangeTimestampMonotonic",
    "FragmentPath",
    "DropInPaths",
    *_DEPENDENTS,
)


def is_running() -> bool:
    return os.path.isdir("/run/systemd/system")


def may_exist(name: str) -> bool:
    """systemd takes far longer than this to say that a unit does not exist."""
    return any(glob.glob(os.path.join(each, name)) for each in (*UNIT_DIRECTORIES, *_GENERATED_DIRECTORIES))


def show(names: Sequence[str]) -> Dict[str, Json]:
    """The units that exist, by their own names."""
    output = run(["systemctl", "show", "--property", ",".join(_PROPERTIES), "--", *names]).stdout
    units = {}
    for block in output.split("\n\n"):
        shown = dict(line.split("=", 1) for line in block.splitlines() if "=" in line)
        if shown.get("LoadState", "not-found") == "not-found":
            continue
        units[shown["Id"]] = {
            "name": shown["Id"],
            "state": shown["ActiveState"],
            "enabled": shown.get("UnitFileState") == "enabled",
            "pid": int(shown.get("MainPID", 0)),
            "kill_mode": shown.get("KillMode", ""),
            "can_reload": shown.get("CanReload") == "yes",
            "needs_daemon_reload": shown.get("NeedDaemonReload") == "yes",
            "reloaded": _last_reload(shown),
            "dependents": sorted({name for key in _DEPENDENTS for name in shown.get(key, "").split()}),
            "files": [] if shown["LoadState"] == "masked" else _files_shown(shown),
        }
    return units


def show_one(name: str) -> Json:
    return next(iter(show([name]).values()), {"name": name, "state": "not-found", "pid": 0})


def _last_reload(shown: Dict[str, str]) -> Optional[float]:
    """Only a reload changes the state of a unit that has stayed active. systemd 219 does not tell."""
    changed = int(shown.get("StateChangeTimestampMonotonic", 0))
    if shown["ActiveState"] != "active" or changed <= int(shown.get("ActiveEnterTimestampMonotonic", 0)):
        return None
    return time.time() - time.monotonic() + changed / 1e6


def _files_shown(shown: Dict[str, str]) -> List[str]:
    return [path for path in (shown.get("FragmentPath"), *shown.get("DropInPaths", "").split()) if path]


def find_on_disk(name: str) -> Optional[Json]:
    """A unit as `show` gives it, for an image whose systemd has not started."""
    candidates = (os.path.join(directory, name) for directory in UNIT_DIRECTORIES)
    fragment = next((path for path in candidates if os.path.lexists(path)), None)
    if fragment is None or not os.path.isfile(fragment):
        return None
    drop_ins = {
        os.path.basename(path): path
        for directory in reversed(UNIT_DIRECTORIES)
        for path in glob.glob(os.path.join(directory, name + ".d", "*.conf"))
    }
    return {
        "name": name,
        "state": "inactive",
        "enabled": bool(glob.glob(f"/etc/systemd/system/*.wants/{name}")),
        "pid": 0,
        "kill_mode": "",
        "can_reload": False,
        "needs_daemon_reload": False,
        "reloaded": None,
        "dependents": [],
        "files": [fragment, *(drop_ins[key] for key in sorted(drop_ins))],
    }


def environment_files(unit: Json) -> List[str]:
    pattern = re.compile(r"^\s*EnvironmentFile\s*=\s*-?(/\S+)", re.MULTILINE)
    return [found for path in unit["files"] for found in pattern.findall(read_text(path))]


def log(unit: str, since: float, limit: int = 300) -> List[str]:
    argv = ["journalctl", "--quiet", "--output=cat", f"--lines={limit}", f"--since=@{int(since)}", f"--unit={unit}"]
    return run(argv).stdout.splitlines()
