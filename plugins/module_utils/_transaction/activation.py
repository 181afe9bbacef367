"""Making a daemon take up its files, and waiting until it is healthy."""

import re
import time
from typing import List, Optional

from .. import _systemd as systemd
from .._commands import run
from .._discovery import monitors, processes
from .._files import Json, unpack
from .._trust_store.refresh import refresh_for_release_0_1
from . import checks, disk
from .failure import Failure, NotYet
from .steps import run_or_fail

_RELOAD_PATIENCE = 20
_LOG_LINES = 6
_TROUBLE = re.compile(r"(?i)level=warn|^[EF]\d{4} |error|fatal|fail|unable|invalid|unknown flag|panic")
# Newer runtimes log these at every start. Indented lines are the usage that an older kubelet prints before its error.
_ROUTINE = re.compile(r"skip (loading )?plugin|level=info|cni config|cni during init|could not use snapshotter|^\s\s")


def require_running(activations: List[Json]) -> None:
    units = systemd.show([activation["name"] for activation in activations])
    stopped = [name for name, unit in units.items() if unit["state"] in systemd.STOPPED]
    if stopped:
        raise Failure("service-stopped", "A service was stopped after nodemend looked at it.", ", ".join(stopped))


def require_harmless(activation: Json) -> None:
    """A restart that was allowed because it would stop no container must still stop none."""
    fatal_to = activation.get("fatal_to")
    if not fatal_to:
        return
    doomed = [
        monitor
        for monitor in monitors.find()
        if (fatal_to["docker"] and monitor["docker"]) or set(fatal_to["services"]) & set(monitor["services"])
    ]
    if doomed:
        message = f"Restarting {activation['name']} would stop containers that have just started."
        raise Failure("disruption", message, f"{len(doomed)} running")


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
    if name == "trust-store":
        refresh_for_release_0_1(activation["argv"], timeout)
        return
    if action == "command":
        run_or_fail(activation["argv"], timeout)
        return
    began = time.time()
    patience = min(timeout, _RELOAD_PATIENCE) if action == "reload" else timeout
    start_delay = activation.get("start_delay", 0)
    try:
        _signal(activation, timeout + start_delay)
        if not activation["was_down"]:
            _await_launcher(name, began + start_delay)
            _await_health(activation, patience)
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


def _await_launcher(name: str, deadline: float) -> None:
    """While a script waits to start the daemon, its unit is active and tells nothing."""
    while time.time() < deadline:
        pid = systemd.show_one(name)["pid"]
        time.sleep(0.5)  # the first moments are systemd's and snapd's, not the script's
        if not processes.is_shell(pid):
            return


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
