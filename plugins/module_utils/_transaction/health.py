"""The checks that a daemon accepts its files, runs, and has taken them up."""

import re
import time
from typing import TYPE_CHECKING, List

from .. import _systemd as systemd
from .._clients.cri import CriClient
from .._clients.errors import ClientError
from .._commands import run
from .._discovery import live, processes
from .failure import Failure, NotYet

if TYPE_CHECKING:
    from .._protocol.journal import CommandCheck, CriCheck, DockerCheck, HealthCheck, ServiceCheck


def require(check: "HealthCheck") -> None:
    """Raise NotYet if the check may still pass, and Failure if it never will."""
    if check["type"] == "command":
        _check_command(check)
    elif check["type"] == "cri":
        _check_cri(check)
    elif check["type"] == "docker":
        _check_docker(check)
    else:
        _check_service(check)


def _check_command(check: "CommandCheck") -> None:
    done = run(check["argv"], cwd=check.get("cwd", "/"))
    if done.rc:
        raise Failure(check["code"], check["message"], done.complaint, fix=check.get("fix"))
    output = done.stdout.lower()
    ignored_keys = [key for key in check.get("prints", []) if key.lower() not in output]
    if ignored_keys:
        message = "This version of the daemon ignores a key."
        raise Failure("ignored-config", message, ", ".join(ignored_keys))


def _check_cri(check: "CriCheck") -> None:
    try:
        status = CriClient(check["socket"]).status()
    except ClientError as error:
        message = "The runtime does not serve CRI."
        if re.search("unknown service|nimplemented", str(error)):  # waiting would not help
            raise Failure("cri-not-loaded", message, str(error)) from None
        raise NotYet("cri-not-loaded", message, str(error)) from None
    if not status.ready:
        raise NotYet("cri-not-loaded", "The runtime does not report itself ready.")


def _check_docker(check: "DockerCheck") -> None:
    # A reload returns before it is done, and succeeds even if the file was rejected.
    try:
        in_force = live.docker_state(check["socket"])["config"]
    except ClientError as error:
        raise NotYet("docker-config", "Docker does not answer.", str(error)) from None
    for key, expected in check["config"].items():
        if in_force[key] != expected:
            evidence = f"{in_force[key]}, not {expected}"
            raise NotYet("docker-config", f"Docker did not take up {key}.", evidence)


def _check_service(check: "ServiceCheck") -> None:
    name = check["unit"]
    unit = systemd.show_one(name)
    if unit["state"] != "active":
        raise NotYet("service-failed", f"{name} is {unit['state']}.")

    health_port = check.get("health_port")
    if health_port and not live.kubelet_is_healthy(health_port):
        raise NotYet("service-failed", f"{name} does not report itself healthy.")

    wrong_flags = _wrong_flags(check, unit["pid"])
    if wrong_flags:
        message = f"{name} is not running with the flags that its files give it."
        raise NotYet("kubelet-flag", message, ", ".join(wrong_flags))

    steady_seconds = check.get("steady", 0)
    if steady_seconds:
        time.sleep(steady_seconds)
        if systemd.show_one(name)["pid"] != unit["pid"]:
            raise Failure("service-failed", f"{name} started, then stopped again.")


def _wrong_flags(check: "ServiceCheck", pid: int) -> List[str]:
    """Return the names of the flags that the process should have and lacks, or the reverse."""
    command_line = " ".join(processes.command_line(pid))
    missing = [flag for flag in check.get("has", []) if not _has_flag(command_line, flag)]
    unwanted = [flag for flag in check.get("lacks", []) if _has_flag(command_line, flag)]
    return [flag.partition("=")[0] for flag in missing + unwanted]


def _has_flag(command_line: str, flag: str) -> bool:
    """Look for "--name=value" however it is spelt, or for "--name" with any value."""
    name, equals_sign, value = flag.partition("=")
    pattern = " " + re.sub(r"(?<=\w)[-_]", "[-_]", name) + "[= ]"
    if equals_sign:
        pattern += re.escape(value) + " "
    return re.search(pattern, f" {command_line} ") is not None
