"""Carrying out the checks in a plan. One that does not pass raises Failure."""

import re
import time
from typing import TYPE_CHECKING, List, Optional

from .. import _systemd as systemd
from .._clients.cri import CriClient
from .._clients.errors import ClientError
from .._commands import IMPORTING, in_parallel, run
from .._discovery import live, processes
from .._probe_rules import route_works
from . import probing, pulled_images, pulls
from .failure import Failure, NotYet

if TYPE_CHECKING:
    from .._protocol.checks import Check, PodNetworkCheck, ProbeCheck, RouteCheck
    from .._protocol.journal import CommandCheck, CriCheck, DockerCheck, ServiceCheck
    from .._protocol.probes import RouteResults


def run_all(checks: List["Check"]) -> List["RouteResults"]:
    """Run the checks side by side, and return what the route checks among them found."""
    with pulled_images.removed_afterwards(checks):
        return [results for results in in_parallel(run_one, checks) if results]


def run_one(check: "Check") -> Optional["RouteResults"]:
    if check["type"] == "route":
        return _check_route(check)
    if check["type"] == "command":
        _check_command(check)
    elif check["type"] == "cri":
        _check_cri(check)
    elif check["type"] == "docker":
        _check_docker(check)
    elif check["type"] == "pin":
        pulls.pin(check)
    elif check["type"] == "pod_network":
        _check_pod_network(check)
    elif check["type"] == "probe":
        _check_probe(check)
    elif check["type"] == "pull":
        pulls.prove_pull(check)
    elif check["type"] == "reach":
        pulls.prove_reach(check)
    else:
        _check_service(check)
    return None


def _check_command(check: "CommandCheck") -> None:
    done = run(check["argv"], cwd=check.get("cwd", "/"))
    if done.rc:
        raise Failure(check["code"], check["message"], done.complaint, fix=check.get("fix"))
    output = done.stdout.lower()
    ignored_keys = [key for key in check.get("prints", []) if key.lower() not in output]
    if ignored_keys:
        message = "This version of the daemon ignores a key."
        raise Failure("ignored-config", message, ", ".join(ignored_keys))


def _check_route(check: "RouteCheck") -> "RouteResults":
    specs = [probe["spec"] for probe in check["probes"]]
    results = in_parallel(lambda spec: probing.probe(spec, check["env"]), specs)
    route_results: "RouteResults" = {"id": check["id"], "results": results}
    if not route_works(check, results):
        failure = Failure("unreachable", "No endpoint of the registry works.")
        failure.report["route"] = route_results
        raise failure
    return route_results


def _check_probe(check: "ProbeCheck") -> None:
    probing.forget_roots()
    result = probing.probe(check["spec"], check["env"])
    if result["code"] and result["code"] not in check["tolerates"]:
        raise Failure(result["code"], check["message"], result["detail"], fix=check["fix"])


def _check_pod_network(check: "PodNetworkCheck") -> None:
    with IMPORTING:
        from .pod_proof import prove  # most runs never need it

    prove(check)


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
