"""The kinds of check in a plan. Each raises Failure, or returns what the controller should know."""

import re
import time
from typing import Callable, Dict, List, Optional

from .. import _systemd as systemd
from .._clients.cri import CriClient
from .._clients.errors import ClientError
from .._commands import IMPORTING, in_parallel, run
from .._discovery import live, processes
from .._files import Json
from .._probe_rules import route_works
from . import pulled_images, pulls
from .failure import Failure, NotYet


def run_all(checks: List[Json]) -> List[Json]:
    with pulled_images.removed_afterwards(checks):
        return [found for found in in_parallel(run_one, checks) if found]


def run_one(check: Json) -> Optional[Json]:
    return _CHECKS[check["type"]](check)


def _command(check: Json) -> None:
    done = run(check["argv"], cwd=check.get("cwd", "/"))
    if done.rc:
        raise Failure(check["code"], check["message"], done.complaint, fix=check.get("fix"))
    unknown = [key for key in check.get("prints", ()) if key.lower() not in done.stdout.lower()]
    if unknown:
        raise Failure("ignored-config", "This version of the daemon ignores a key.", ", ".join(unknown))


def _route(check: Json) -> Json:
    with IMPORTING:
        from .._probe.registry import probe  # most probes are made while observing

    results = in_parallel(lambda each: probe(each["spec"], check["env"]), check["probes"])
    found = {"id": check["id"], "results": results}
    if not route_works(check, results):
        raise Failure("unreachable", "No endpoint of the registry works.", route=found)
    return found


def _probe(check: Json) -> None:
    with IMPORTING:
        from .._probe.registry import probe
        from .._probe.trust import forget_roots

    forget_roots()
    result = probe(check["spec"], check["env"])
    if result["code"] and result["code"] not in check.get("tolerates", ()):
        raise Failure(result["code"], check["message"], result["detail"], fix=check.get("fix"))


def _pod_network(check: Json) -> None:
    with IMPORTING:
        from .._network.pods import prove  # most runs never need it

    prove(check)


def _cri(check: Json) -> None:
    try:
        if not CriClient(check["socket"]).status()["ready"]:
            raise NotYet("cri-not-loaded", "The runtime does not report itself ready.")
    except ClientError as error:
        final = re.search("unknown service|nimplemented", str(error))
        raise (Failure if final else NotYet)("cri-not-loaded", "The runtime does not serve CRI.", str(error)) from None


def _docker(check: Json) -> None:
    """A reload returns before it is done, and succeeds even if the file was rejected."""
    try:
        in_force = live.docker_state(check["socket"])["config"]
    except ClientError as error:
        raise NotYet("docker-config", "Docker does not answer.", str(error)) from None
    for key, expected in check["config"].items():
        if in_force[key] != expected:
            raise NotYet("docker-config", f"Docker did not take up {key}.", f"{in_force[key]}, not {expected}")


def _service(check: Json) -> None:
    """A unit is active, answers on its health port if it has one, and keeps one process for `steady` seconds."""
    unit = systemd.show_one(check["unit"])
    if unit["state"] != "active":
        raise NotYet("service-failed", f"{check['unit']} is {unit['state']}.")
    if check.get("health_port") and not live.kubelet_is_healthy(check["health_port"]):
        raise NotYet("service-failed", f"{check['unit']} does not report itself healthy.")
    # Flags that it must have been started with, each as "--name=value", and names that it must be without.
    started = f" {' '.join(processes.command_line(unit['pid']))} " if "has" in check or "lacks" in check else ""
    wrong = [flag for flag in check.get("has", ()) if not re.search(_flag_pattern(*flag.split("=", 1)), started)]
    wrong += [flag for flag in check.get("lacks", ()) if re.search(_flag_pattern(flag), started)]
    if wrong:
        names = ", ".join(flag.partition("=")[0] for flag in wrong)
        raise NotYet("kubelet-flag", f"{check['unit']} is not running with the flags that its files give it.", names)
    if check.get("steady"):
        time.sleep(check["steady"])
        if systemd.show_one(check["unit"])["pid"] != unit["pid"]:
            raise Failure("service-failed", f"{check['unit']} started, then stopped again.")


def _flag_pattern(name: str, value: Optional[str] = None) -> str:
    return " " + re.sub(r"(?<=\w)[-_]", "[-_]", name) + "[= ]" + ("" if value is None else re.escape(value) + " ")


_CHECKS: Dict[str, Callable[[Json], Optional[Json]]] = {
    "command": _command,
    "cri": _cri,
    "docker": _docker,
    "pin": pulls.pin,
    "pod_network": _pod_network,
    "probe": _probe,
    "pull": pulls.prove_pull,
    "reach": pulls.prove_reach,
    "route": _route,
    "service": _service,
}
