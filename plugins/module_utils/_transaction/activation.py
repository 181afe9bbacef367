"""Making a daemon take up its files, and waiting until it is healthy."""

import re
import time
from typing import List, Optional

from .. import _systemd as systemd
from .._commands import run
from .._files import Json, digest, unpack
from . import checks, disk
from .failure import Failure, NotYet
from .steps import run_or_fail

_RELOAD_PATIENCE = 20
_LOG_LINES = 6
_TROUBLE = re.compile(r"(?i)level=warn|^[EF]\d{4} |error|fatal|fail|unable|invalid|unknown flag|panic")
# Newer runtimes log these at every start. Indented lines are the usage that an older kubelet prints before its error.
_ROUTINE = re.compile(r"skip (loading )?plugin|level=info|cni config|cni during init|could not use snapshotter|^\s\s")


def stopped_units(activations: List[Json]) -> List[str]:
    names = [activation["name"] for activation in activations if activation["action"] != "command"]
    return [name for name, unit in (systemd.show(names) if names else {}).items() if unit["state"] == "inactive"]


def verify_still_running(activations: List[Json]) -> None:
    stopped = stopped_units(activations)
    if stopped:
        raise Failure("service-stopped", "A service was stopped after nodemend looked at it.", ", ".join(stopped))


def interim_digests(activations: List[Json]) -> List[str]:
    return [str(digest(unpack(each["via"]["content"]))) for each in activations if each.get("via")]


def activate(activation: Json, timeout: float) -> None:
    """With `via`, the daemon reloads that content and not the file's own: Docker keeps a key that is merely gone."""
    via = activation.get("via")
    if not via:
        _act(activation, timeout)
        return
    captured = disk.capture(via["path"])
    made = disk.missing_directories(via["path"])
    try:
        for directory in made:
            disk.make_directory(directory)
        disk.write(via["path"], unpack(via["content"]))
        _act(activation, timeout)
    finally:
        disk.restore(via["path"], captured)
        for directory in reversed(made):
            disk.remove_directory_if_empty(directory)


def _act(activation: Json, timeout: float) -> None:
    name, action = activation["name"], activation["action"]
    if action == "command":
        run_or_fail(activation["argv"], timeout)
        return
    began = time.time()
    try:
        _signal(activation, timeout)
        if not activation["was_down"]:
            _await_health(activation, min(timeout, _RELOAD_PATIENCE) if action == "reload" else timeout)
    except Failure as failure:
        if activation["was_down"]:
            return
        lines = [line for line in systemd.log(name, began) if _TROUBLE.search(line) and not _ROUTINE.search(line)]
        failure.report["log"] = [line[:600] for line in list(dict.fromkeys(lines))[:_LOG_LINES]]
        raise


def _signal(activation: Json, timeout: float) -> None:
    name, action = activation["name"], activation["action"]
    if activation["daemon_reload"]:
        run_or_fail(["systemctl", "daemon-reload"], timeout)
    if action == "restart":
        run(["systemctl", "reset-failed", "--", name])  # clears the start limit
    verb = ["kill", "--kill-who=main", "--signal=HUP"] if action == "reload" and activation["by_signal"] else [action]
    done = run(["systemctl", *verb, "--", name], timeout)
    if done.rc:
        raise Failure("service-failed", f"{name} did not {action}.", done.complaint.splitlines()[0])


def _await_health(activation: Json, timeout: float) -> None:
    deadline = time.monotonic() + timeout
    first_pid: Optional[int] = None
    pause = 0.02
    for check in activation["checks"]:
        while True:
            try:
                checks.run_one(check)
                break
            except NotYet:
                unit = systemd.show_one(activation["name"])
                first_pid = first_pid or unit["pid"]
                died = unit["state"] != "active" or unit["pid"] != first_pid
                if died or time.monotonic() > deadline:
                    raise
            time.sleep(pause)
            pause = min(pause * 2, 0.5)
