"""Finding the node's runtimes and kubelets, running or not."""

import os
import re
from typing import Dict, List, Optional

from .. import _systemd as systemd
from .._commands import in_parallel, run, which
from .._files import Json, read_text
from . import live, processes
from .kinds import KINDS, Kind

_SHIMS = ("containerd-shim",)
_RELEVANT_VARIABLE = re.compile(r"(?i)(https?|no)_proxy$|SSL_CERT_(FILE|DIR)$|HOME$|SNAP|RKE2_PAUSE_IMAGE$")
_SIDE_SOCKET = re.compile(r"ttrpc|debug|metrics|libnetwork|nri|^@")
_ERRAND_FLAGS = {"--version", "--help", "-h", "--validate"}
_ERRAND_COMMANDS = {"config", "publish", "oci-hook", "version", "status", "check", "wipe"}
_KIND_OF_UNIT = {unit: kind for kind in KINDS for unit in kind.units}
_KIND_OF_PROCESS = {kind.process: kind for kind in KINDS if kind.process}


def discover(offline: bool) -> List[Json]:
    """Offline, nothing is asked of systemd, processes or sockets: while an image is built they are someone else's."""
    running = [] if offline else processes.find({*_KIND_OF_PROCESS, *_SHIMS})
    shims = [process for process in running if process["name"] in _SHIMS]
    mains = _independent([process for process in running if process["name"] not in _SHIMS and not _is_errand(process)])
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

    in_parallel(lambda daemon: _examine(daemon, shims), daemons)
    return daemons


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


def _examine(daemon: Json, shims: List[Json]) -> None:
    process = daemon["process"]
    daemon["live"] = live.inspect(daemon) if process else {}
    daemon["shims"] = sum(1 for shim in shims if daemon["socket"] in map(os.path.realpath, shim["argv"]))
    daemon["version"] = daemon["live"].get("version")


def add_installed_version(daemon: Json) -> None:
    """Apart from `discover`, since starting these programs is slow and no question waits for the answer."""
    if daemon["binary"] and (not daemon["version"] or daemon["process"]["binary_replaced"]):
        done = run([daemon["binary"], "--version"], timeout=10)
        installed = None if done.rc else re.search(r"\d+\.\d+\.\d+", done.stdout or done.stderr)
        daemon["installed_version"] = installed.group() if installed else None
        daemon["version"] = daemon["version"] or daemon["installed_version"]
