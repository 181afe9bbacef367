"""Finding the node's runtimes and kubelets, running or not."""

import os
import re
from typing import Dict, List, Optional

from .. import _systemd as systemd
from .._commands import in_parallel, run, which
from .._files import Json, digest, read_text
from . import live, monitors, processes
from .kinds import KINDS, Kind

_RELEVANT_VARIABLE = re.compile(r"(?i)(https?|no)_proxy$|SSL_CERT_(FILE|DIR)$|HOME$|SNAP|RKE2_PAUSE_IMAGE$")
_SIDE_SOCKET = re.compile(r"ttrpc|debug|metrics|libnetwork|nri|^@")
_ERRAND_FLAGS = {"--version", "--help", "-h", "--validate"}
_ERRAND_COMMANDS = {"config", "publish", "oci-hook", "version", "status", "check", "wipe"}
_KIND_OF_UNIT = {unit: kind for kind in KINDS for unit in kind.units}
_KIND_OF_PROCESS = {kind.process: kind for kind in KINDS if kind.process}


def discover(offline: bool, patience: float = 0) -> List[Json]:
    """Offline, nothing is asked of systemd, processes or sockets: while an image is built they are someone else's.

    A daemon that is slow to answer is given `patience` seconds.
    """
    running = [] if offline else processes.find(_KIND_OF_PROCESS)
    mains = _independent([process for process in running if not _is_errand(process)])
    names = {*filter(systemd.may_exist, _KIND_OF_UNIT), *filter(None, (process["service"] for process in mains))}
    units = _units(sorted(names), offline)

    daemons = []
    for process in mains:
        unit = units.get(process["service"])
        kind = _KIND_OF_PROCESS[process["name"]]
        if unit and _KIND_OF_UNIT.get(unit["name"], kind).process is None:
            continue  # part of a distribution, which is found by its unit below
        owned = unit and (unit["name"] in kind.units or unit["pid"] == process["pid"])
        daemons.append(_daemon(kind, unit if owned else None, process))
    taken = {daemon["id"] for daemon in daemons}
    for name, unit in units.items():
        if name in _KIND_OF_UNIT and name not in taken and unit["files"]:
            own = [process for process in mains if process["service"] == name and process["name"] == "dockerd"]
            main = own[0] if own else processes.describe(unit["pid"]) if unit["pid"] else None
            daemons.append(_daemon(_KIND_OF_UNIT[name], unit, main))
    if offline:
        found = {daemon["kind"] for daemon in daemons}
        lone = [kind for kind in KINDS if kind.process and kind.name not in found and _binary(kind, None)]
        daemons += [_daemon(kind, None, None) for kind in lone]

    all_monitors = [] if offline else monitors.find()
    in_parallel(lambda daemon: _examine(daemon, all_monitors, patience), daemons)
    return daemons


def describe_service(name: str, offline: bool) -> Optional[Json]:
    """Any unit, in the form that `discover` gives a daemon. None if the node has no such unit."""
    unit = systemd.find_on_disk(name) if offline else systemd.show_one(name)
    if not unit or unit["state"] == "not-found":
        return None
    process = processes.describe(unit["pid"]) if unit["pid"] else None
    service = _daemon(Kind("service", units=(name,)), unit, process)
    service["binary"] = process["binary"] if process else None
    _examine(service, [] if offline else monitors.find(), patience=0)
    return service


def program_identity(path: Optional[str]) -> Optional[List[int]]:
    """What changes when another program is put in this place."""
    if not (path and os.path.exists(path)):
        return None
    status = os.stat(path)
    return [status.st_ino, status.st_size, status.st_mtime_ns]


def _is_errand(process: Json) -> bool:
    """A daemon's program that was started to answer a question, as by a monitor or by another run of ours."""
    arguments = set(process["argv"][1:])
    if process["name"] in ("containerd", "crio") and arguments & _ERRAND_COMMANDS:
        return True
    return bool(arguments & _ERRAND_FLAGS) or arguments == {"-v"}


def _independent(candidates: List[Json]) -> List[Json]:
    """Without the containerd that a dockerd starts for itself, a daemon's own forks, and runtimes inside containers."""
    names = {process["pid"]: process["name"] for process in candidates}
    return [
        process
        for process in candidates
        if names.get(process["parent"]) not in ("dockerd", process["name"])
        and (process["name"] == "kubelet" or not process["contained"])
    ]


def _units(names: List[str], offline: bool) -> Dict[str, Json]:
    if names and not offline and systemd.is_running():
        return systemd.show(names)
    return {unit["name"]: unit for unit in map(systemd.find_on_disk, names) if unit}


def _daemon(kind: Kind, unit: Optional[Json], process: Optional[Json]) -> Json:
    variables = processes.environment(process["pid"]) if process else {}
    is_the_program = process is not None and process["name"] in _KIND_OF_PROCESS
    return {
        "id": unit["name"] if unit else f"{kind.name}-{process['pid'] if process else 'binary'}",
        "kind": kind.name,
        "api": kind.api,
        "unit": unit,
        "process": process,
        "env": {name: value for name, value in variables.items() if _RELEVANT_VARIABLE.match(name)},
        "env_digests": {name: digest(value.encode()) for name, value in variables.items()},
        "binary": process["binary"] if process and is_the_program else _binary(kind, unit),
        "socket": _socket(kind, process if is_the_program else None),
        "paths": list(kind.paths),
    }


def _binary(kind: Kind, unit: Optional[Json]) -> Optional[str]:
    """The program that the unit starts, if it names one that we know; otherwise the usual one."""
    commands = "\n".join(read_text(path) for path in (unit["files"] if unit else ()))
    started = re.findall(r"^\s*ExecStart\s*=\s*[-@+!:]*(/\S+)", commands, re.MULTILINE)[-1:]
    named = [path for path in started if os.path.basename(path) in kind.binaries]
    return next(filter(None, map(which, [*named, *kind.binaries])), None)


def _socket(kind: Kind, process: Optional[Json]) -> Optional[str]:
    if not (process and kind.socket):
        return kind.socket
    # Kubernetes code binds under a temporary name and then renames it, so /proc may show a path that is gone.
    bound = filter(os.path.exists, processes.listening_sockets(process["pid"]))
    served = [path for path in bound if not _SIDE_SOCKET.search(path)]
    usual = [path for path in served if os.path.basename(path) == os.path.basename(kind.socket)]
    return os.path.realpath((usual or served or [kind.socket])[0])


def _examine(daemon: Json, all_monitors: List[Json], patience: float) -> None:
    process = daemon["process"]
    daemon["live"] = live.inspect(daemon, patience) if process else {}
    daemon["version"] = daemon["live"].get("version")
    daemon["shims"] = sum(1 for monitor in all_monitors if _is_monitor_of(daemon, monitor))
    daemon["monitors_inside"] = sum(1 for monitor in all_monitors if daemon["id"] in monitor["services"])
    daemon["monitors_outside"] = len(all_monitors) - daemon["monitors_inside"]
    if process:
        _notice_new_program(daemon)
        process["second_thread_started"] = processes.second_thread_started(process["pid"])
    daemon["binary_identity"] = program_identity(daemon["binary"])


def _is_monitor_of(daemon: Json, monitor: Json) -> bool:
    if daemon["api"] == "docker":
        return bool(monitor["docker"])
    return daemon["socket"] in [os.path.realpath(word) for word in monitor["argv"] if word.startswith("/")]


def _notice_new_program(daemon: Json) -> None:
    """An upgrade need not delete the running program: it may move a link, or replace the launcher of a distribution."""
    process = daemon["process"]
    started_as = process["argv"][0] if daemon["binary"] == process["binary"] else daemon["binary"]
    if not (started_as and os.path.isabs(started_as) and os.path.exists(started_as)):
        return
    if os.path.realpath(started_as) == process["binary"]:
        return
    if max(os.stat(started_as).st_ctime, os.lstat(started_as).st_ctime) > process["started"]:
        process["binary_replaced"] = True
        daemon["binary"] = started_as


def add_installed_version(daemon: Json) -> None:
    """Apart from `discover`, since starting these programs is slow and no question waits for the answer."""
    # The version that k3s and RKE2 report is their containerd's, which their own program cannot tell.
    is_replaced = daemon["version"] and daemon["process"]["binary_replaced"] and daemon["kind"] not in ("k3s", "rke2")
    if daemon["binary"] and (not daemon["version"] or is_replaced):
        done = run([daemon["binary"], "--version"], timeout=10)
        installed = None if done.rc else re.search(r"\d+\.\d+\.\d+", done.stdout or done.stderr)
        daemon["installed_version"] = installed.group() if installed else None
        daemon["version"] = daemon["version"] or daemon["installed_version"]


def add_default_config(daemon: Json, last_edit: float) -> None:
    """Only containerd 1.x reports enough for its defaults to be of use, and only after an edit are they needed."""
    if daemon["kind"] not in ("containerd", "microk8s") or not daemon["live"].get("config"):
        return
    if re.match(r"v?1\.", daemon["version"]) and last_edit > daemon["process"]["started"]:
        done = run([daemon["binary"], "config", "default"], timeout=10)
        daemon["default_config"] = None if done.rc else done.stdout
