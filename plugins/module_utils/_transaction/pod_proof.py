"""The proof that pods get answers from the API server, from DNS and from pods on other nodes."""

import time
from typing import TYPE_CHECKING, List, Set, Tuple

from .._commands import run
from .._network import attempts, pods, rulesets, services
from .failure import Failure

if TYPE_CHECKING:
    from .._protocol.network import PodNetworkCheck, Target

_FAR = ("far_dns", "far_pod")
_SUBJECTS = {
    "node": "the API server",
    "service": "the API server",
    "dns": "cluster DNS",
    "far_dns": "a pod on another node",
    "far_pod": "a pod on another node",
}


def prove(check: "PodNetworkCheck") -> None:
    deadline = time.monotonic() + check["patience"]
    while True:
        failures = _failures(check)
        if not failures:
            return
        if time.monotonic() > deadline:
            message = f"Pods cannot reach {_SUBJECTS[failures[0][0]['kind']]}."
            evidence = "; ".join(f"{_place(target)}: {error}" for target, error in failures)
            raise Failure("pod-network", message, evidence, fix=check["fix"])
        time.sleep(0.5)


def _place(target: "Target") -> str:
    return f"{target['address']} port {target['port']}" if target["port"] else target["address"]


def _failures(check: "PodNetworkCheck") -> List[Tuple["Target", str]]:
    # Pods are looked for afresh each time, since they come and go.
    running = pods.find(check["ranges"], check["node_addresses"])
    tried = attempts.try_from_pods(running, check["targets"])
    failures = []
    answered = set()
    for target, attempt in zip(check["targets"], tried.attempts):
        error = attempt["error"] if attempt else "no pod is left to try from"
        if error:
            failures.append((target, error))
        else:
            answered.add(target["kind"])
    near = [(target, error) for target, error in failures if target["kind"] not in _FAR]
    far = [(target, error) for target, error in failures if target["kind"] in _FAR]
    # Those on other nodes come and go too, so one is enough, and one that has left is no fault.
    if not far or answered & set(_FAR):
        return near
    endpoints = _endpoint_addresses()
    return near + [(target, error) for target, error in far if target["address"] in endpoints]


def _endpoint_addresses() -> Set[str]:
    found = services.in_iptables("\n".join(rulesets.save_all().values()))
    found += services.in_nftables(run(["nft", "list", "chains"]).stdout) + services.in_ipvs()
    return {endpoint.address for service in found for endpoint in service.endpoints}
