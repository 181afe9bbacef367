"""The node's own processes, read from /proc."""

import os
import re
import time
from typing import TYPE_CHECKING, Container, Dict, List, Optional

from .._files import read_text

if TYPE_CHECKING:
    from .._protocol.daemons import ProcessFacts

_IN_A_CONTAINER = re.compile(r"kubepods|/docker[/-][0-9a-f]{12}|/libpod-")
_LISTENING = "00010000"
_CLOCK_BOOTTIME = 7  # Python 3.6 has no name for it
# Places among the fields that `_stat_fields` returns.
_PARENT_FIELD = 1
_START_FIELD = 19


def find(names: Container[str], in_containers: bool = False) -> List["ProcessFacts"]:
    """Return the processes that have one of these command names.

    Those in a PID namespace below ours, such as a pod's own Docker, count only `in_containers`.
    """
    our_namespace = _link("/proc/self/ns/pid")
    pids = sorted(int(entry) for entry in os.listdir("/proc") if entry.isdigit())
    matching = []
    for pid in pids:
        if _command_name(pid) not in names:
            continue
        if not in_containers and _link(f"/proc/{pid}/ns/pid") != our_namespace:
            continue
        process = describe(pid)
        # A daemon's fork has the daemon's name until it starts its own program.
        if process and process["name"] in names:
            matching.append(process)
    return matching


def describe(pid: int) -> Optional["ProcessFacts"]:
    """Describe a process, or return None if it has gone or is a zombie."""
    argv = command_line(pid)
    stat_fields = _stat_fields(f"/proc/{pid}")
    owner = re.search(r"^Uid:\s+(\d+)", read_text(f"/proc/{pid}/status"), re.MULTILINE)
    if not (argv and stat_fields and owner):
        return None
    cgroup = _systemd_cgroup(pid)
    services = _services_in(cgroup)
    binary = _link(f"/proc/{pid}/exe")
    return {
        "pid": pid,
        "parent": int(stat_fields[_PARENT_FIELD]),
        "name": _command_name(pid),
        "uid": int(owner.group(1)),
        "argv": argv,
        "cwd": _link(f"/proc/{pid}/cwd") or "/",
        "binary": re.sub(r" \(deleted\)$", "", binary),
        "binary_replaced": binary.endswith(" (deleted)"),
        "started": _start_time(stat_fields),
        "second_thread_started": None,  # looked up only for daemons, since it reads every thread
        "service": services[-1] if services else None,
        "contained": bool(_IN_A_CONTAINER.search(cgroup)) and not services,
    }


def second_thread_started(pid: int) -> Optional[float]:
    """Return when a launcher script gave way to a Go program."""
    # The program keeps the script's process id, and starts threads at once.
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return None
    start_times = []
    for thread in threads:
        stat_fields = _stat_fields(f"/proc/{pid}/task/{thread}")
        if stat_fields and thread != str(pid):
            start_times.append(_start_time(stat_fields))
    return min(start_times, default=None)


def is_shell(pid: int) -> bool:
    return os.path.basename(_link(f"/proc/{pid}/exe")) in ("bash", "dash", "sh")


def shares_our_network(pid: int) -> bool:
    return _link(f"/proc/{pid}/ns/net") == _link("/proc/self/ns/net")


def services_holding(pid: int) -> List[str]:
    """Return the units whose cgroup has the process."""
    # With hybrid cgroups, systemd keeps two trees that may disagree.
    cgroups = _cgroups(pid)
    in_own_tree = _services_in(cgroups.get("name=systemd", ""))
    in_unified_tree = _services_in(cgroups.get("", ""))
    return sorted(set(in_own_tree + in_unified_tree))


def command_line(pid: int) -> List[str]:
    words = read_text(f"/proc/{pid}/cmdline").rstrip("\0")
    return words.split("\0") if words else []


def environment(pid: int) -> Dict[str, str]:
    entries = read_text(f"/proc/{pid}/environ").split("\0")
    return dict(entry.split("=", 1) for entry in entries if "=" in entry)


def listening_sockets(pid: int) -> List[str]:
    """Return the Unix sockets that a process serves, whether it opened or inherited them."""
    try:
        descriptors = os.listdir(f"/proc/{pid}/fd")
        held = {_link(f"/proc/{pid}/fd/{descriptor}") for descriptor in descriptors}
        with open(f"/proc/{pid}/net/unix", errors="replace") as table:
            rows = [line.split() for line in table]
    except OSError:
        return []
    paths = set()
    for row in rows:
        if len(row) != 8:
            continue  # it has no path
        _slot, _references, _protocol, flags, _type, _state, inode, path = row
        if flags == _LISTENING and f"socket:[{inode}]" in held:
            paths.add(path)
    return sorted(paths)


def _command_name(pid: int) -> str:
    return read_text(f"/proc/{pid}/comm").strip()


def _stat_fields(directory: str) -> List[str]:
    """Return the fields of `stat` that follow the command's name, which may hold anything."""
    return read_text(f"{directory}/stat").rpartition(")")[2].split()


def _start_time(stat_fields: List[str]) -> float:
    seconds_after_boot = int(stat_fields[_START_FIELD]) / os.sysconf("SC_CLK_TCK")
    age = time.clock_gettime(_CLOCK_BOOTTIME) - seconds_after_boot
    return time.time() - age


def _cgroups(pid: int) -> Dict[str, str]:
    """Return the process's cgroup in each tree. The unified tree has an empty name."""
    cgroups = {}
    for line in read_text(f"/proc/{pid}/cgroup").splitlines():
        _number, tree, path = line.split(":", 2)
        cgroups[tree] = path
    return cgroups


def _systemd_cgroup(pid: int) -> str:
    cgroups = _cgroups(pid)
    return cgroups.get("name=systemd", cgroups.get("", ""))


def _services_in(cgroup: str) -> List[str]:
    return [part for part in cgroup.split("/") if part.endswith(".service")]


def _link(path: str) -> str:
    try:
        return os.readlink(path)
    except OSError:
        return ""
