"""Carrying out the checks in a plan. One that does not pass raises Failure."""

from typing import TYPE_CHECKING, List, Optional

from .._commands import IMPORTING, in_parallel
from .._probe_rules import route_works
from . import health, probing, pulled_images, pulls
from .failure import Failure

if TYPE_CHECKING:
    from .._protocol.checks import Check, ProbeCheck, RouteCheck
    from .._protocol.network import PodNetworkCheck
    from .._protocol.probes import RouteResults


def run_all(checks: List["Check"]) -> List["RouteResults"]:
    """Run the checks side by side, and return what the route checks among them found."""
    with pulled_images.removed_afterwards(checks):
        return [results for results in in_parallel(run_one, checks) if results]


def run_one(check: "Check") -> Optional["RouteResults"]:
    if check["type"] == "route":
        return _check_route(check)
    if check["type"] == "pin":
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
        health.require(check)
    return None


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
