"""A daemon's program on the disk, which need not be the one that is running."""

import os
import re
from typing import TYPE_CHECKING, List, Optional

from .._commands import run, which
from .._files import Json, last_touched, read_text

if TYPE_CHECKING:
    from .._protocol.daemons import DaemonFacts, DaemonKind, ProcessFacts, UnitFacts

_EXEC_START = re.compile(r"^[ \t]*ExecStart\s*=\s*[-@+!:]*(/\S+)", re.MULTILINE)


def find(kind: "DaemonKind", unit: Optional["UnitFacts"]) -> Optional[str]:
    """Return the program that the unit starts, if it is one that we know; else the usual one."""
    candidates = list(kind["binaries"])
    if unit:
        unit_text = "\n".join(read_text(path) for path in unit["files"])
        started = _EXEC_START.findall(unit_text)
        if started and os.path.basename(started[-1]) in kind["binaries"]:
            candidates.insert(0, started[-1])
    for candidate in candidates:
        path = which(candidate)
        if path:
            return path
    return None


def identity(path: Optional[str]) -> Optional[List[int]]:
    """Return numbers that change when another program is put in this place."""
    if not path or not os.path.exists(path):
        return None
    status = os.stat(path)
    return [status.st_ino, status.st_size, status.st_mtime_ns]


def notice_replacement(daemon: "DaemonFacts", process: "ProcessFacts") -> None:
    """Notice an upgrade that moved a link or replaced a launcher, and deleted no program."""
    started_as = daemon["binary"]
    if started_as == process["binary"]:
        started_as = process["argv"][0]
    if not started_as or not os.path.isabs(started_as) or not os.path.exists(started_as):
        return
    if os.path.realpath(started_as) == process["binary"]:
        return
    if last_touched(started_as) > process["started"]:
        process["binary_replaced"] = True
        daemon["binary"] = started_as


def add_installed_version(daemon: "DaemonFacts", kind: "DaemonKind") -> None:
    """Ask the program for its version, if the running daemon's is unknown or may be another."""
    if not daemon["binary"]:
        return
    if daemon["version"] and not _may_have_other_version(daemon, kind):
        return
    done = run([daemon["binary"], "--version"], timeout=10)
    version = None if done.rc else re.search(r"\d+\.\d+\.\d+", done.stdout or done.stderr)
    daemon["installed_version"] = version.group() if version else None
    if not daemon["version"]:
        daemon["version"] = daemon["installed_version"]


def _may_have_other_version(daemon: "DaemonFacts", kind: "DaemonKind") -> bool:
    if kind["reports_other_version"]:
        return False
    return daemon["process"] is not None and daemon["process"]["binary_replaced"]


def add_default_config(daemon: "DaemonFacts", kind: "DaemonKind", last_edit: float) -> None:
    """Add the daemon's default configuration, if a file was edited after it started."""
    reported_config: Json = daemon["live"].get("config", {})
    if not kind["default_config_command"] or not reported_config:
        return
    # Only containerd 1.x reports enough for its defaults to be of use.
    if not re.match(r"v?1\.", daemon["version"] or ""):
        return
    if daemon["binary"] and daemon["process"] and last_edit > daemon["process"]["started"]:
        done = run([daemon["binary"], *kind["default_config_command"]], timeout=10)
        daemon["default_config"] = None if done.rc else done.stdout
