"""The node's own processes, read from /proc."""

import contextlib
import os
import re
import time
from typing import Container, Dict, List, Optional

from .._files import Json, read_text

_IN_A_CONTAINER = re.compile(r"kubepods|/docker[/-][0-9a-f]{12}|/libpod-")
_LISTENING = "00010000"
_CLOCK_BOOTTIME = 7  # Python 3.6 has no name for it


def find(names: Container[str], in_containers: bool = False) -> List[Json]:
    """Processes by command name. Those in a PID namespace below ours, such as a pod's own Docker, are left out."""
    ours = _link("/proc/self/ns/pid")
    found = []
    for pid in sorted(int(entry) for entry in os.listdir("/proc") if entry.isdigit()):
        name = read_text(f"/proc/{pid}/comm").strip()
        if name in names and (in_containers or _link(f"/proc/{pid}/ns/pid") == ours):
            process = describe(pid)
            if process:
                found.append(process)
    return found


def describe(pid: int) -> Optional[Json]:
    """None if the process has gone, or is a zombie."""
    argv = command_line(pid)
    status = _status(f"/proc/{pid}")
    owner = re.search(r"^Uid:\s+(\d+)", read_text(f"/proc/{pid}/status"), re.MULTILINE)
    if not (argv and status and owner):
        return None
    cgroup = _systemd_cgroup(pid)
    services = [part for part in cgroup.split("/") if part.endswith(".service")]
    binary = _link(f"/proc/{pid}/exe")
    return {
        "pid": pid,
        "parent": int(status[1]),
        "name": read_text(f"/proc/{pid}/comm").strip(),
        "uid": int(owner.group(1)),
        "argv": argv,
        "cwd": _link(f"/proc/{pid}/cwd") or "/",
        "binary": re.sub(r" \(deleted\)$", "", binary),
        "binary_replaced": binary.endswith(" (deleted)"),
        "started": _start_time(status),
        "service": services[-1] if services else None,
        "contained": bool(_IN_A_CONTAINER.search(cgroup)) and not services,
    }


def second_thread_started(pid: int) -> Optional[float]:
    """When a launcher script gave way to a Go program, which keeps its process id and starts threads at once."""
    statuses = []
    with contextlib.suppress(OSError):
        statuses = [_status(f"/proc/{pid}/task/{task}") for task in os.listdir(f"/proc/{pid}/task") if task != str(pid)]
    return min((_start_time(status) for status in statuses if status), default=None)


def is_shell(pid: int) -> bool:
    return os.path.basename(_link(f"/proc/{pid}/exe")) in ("bash", "dash", "sh")


def shares_our_network(pid: int) -> bool:
    return _link(f"/proc/{pid}/ns/net") == _link("/proc/self/ns/net")


def services_holding(pid: int) -> List[str]:
    """The units whose cgroup has the process. With hybrid cgroups, systemd keeps two trees that may disagree."""
    cgroups = _cgroups(pid)
    parts = [part for tree in ("name=systemd", "") for part in cgroups.get(tree, "").split("/")]
    return sorted({part for part in parts if part.endswith(".service")})


def command_line(pid: int) -> List[str]:
    words = read_text(f"/proc/{pid}/cmdline").rstrip("\0")
    return words.split("\0") if words else []


def environment(pid: int) -> Dict[str, str]:
    return dict(entry.split("=", 1) for entry in read_text(f"/proc/{pid}/environ").split("\0") if "=" in entry)


def listening_sockets(pid: int) -> List[str]:
    """Paths of the Unix sockets that a process serves, whether it opened or inherited them."""
    try:
        held = {_link(f"/proc/{pid}/fd/{descriptor}") for descriptor in os.listdir(f"/proc/{pid}/fd")}
        with open(f"/proc/{pid}/net/unix", errors="replace") as table:
            rows = [line.split() for line in table]
    except OSError:
        return []
    return sorted({row[7] for row in rows if len(row) == 8 and row[3] == _LISTENING and f"socket:[{row[6]}]" in held})


def _status(directory: str) -> List[str]:
    return read_text(f"{directory}/stat").rpartition(")")[2].split()


def _start_time(status: List[str]) -> float:
    age = time.clock_gettime(_CLOCK_BOOTTIME) - int(status[19]) / os.sysconf("SC_CLK_TCK")
    return time.time() - age


def _cgroups(pid: int) -> Dict[str, str]:
    return dict(line.split(":", 2)[1:] for line in read_text(f"/proc/{pid}/cgroup").splitlines())


def _systemd_cgroup(pid: int) -> str:
    cgroups = _cgroups(pid)
    return cgroups.get("name=systemd", cgroups.get("", ""))


def _link(path: str) -> str:
    try:
        return os.readlink(path)
    except OSError:
        return ""
