"""What the attempts on cluster DNS and on other nodes' pods show."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from ....module_utils._protocol.network import Attempt
from .fault import Fault
from .state import NetworkState

FAR = ("far_dns", "far_pod")
_NO_ROUTE = "This node has no route to the pods of another node."
_MEND_ROUTE = (
    "The network plugin makes these routes. "
    "Read the log of its pod on this node, or restart that pod."
)
_LOOK_AT_THIS_NODE = (
    "The node itself gets an answer, so look for a network policy, "
    "a filter on forwarded traffic, or a fault in kube-proxy."
)
_LOOK_AT_BOTH_NODES = (
    "The node itself gets no answer either. Check that the server runs, "
    "and the routes and firewalls of its node and of this one."
)


class Doubt(NamedTuple):
    message: str
    evidence: str


def describe(attempts: Iterable[Attempt]) -> str:
    failures = []
    for attempt in attempts:
        port = f" port {attempt['port']}" if attempt["port"] else ""
        failures.append(f"{attempt['address']}{port}: {attempt['error']}")
    return "; ".join(failures)


class Reach:
    """Silence is a fault only where it cannot be a policy's doing, or a pod that has gone."""

    def __init__(self, state: NetworkState) -> None:
        self._state = state
        self._host = state.host
        self.dns = [attempt for attempt in state.host.attempts if attempt["kind"] == "dns"]
        self.far = [attempt for attempt in state.host.attempts if attempt["kind"] in FAR]
        self._silent_far = [attempt for attempt in self.far if attempt["error"]]
        self._reaches_far_pod = len(self._silent_far) < len(self.far)

    @cached_property
    def unrouted(self) -> list[Attempt]:
        """Return the attempts on pods to whose node this one has no route."""
        unrouted = []
        for attempt in self._silent_far:
            address = ipaddress.ip_address(attempt["address"])
            is_in_range = any(address in network for network in self._state.pod_networks)
            is_of_cluster = is_in_range or attempt["kind"] == "far_dns"
            if is_of_cluster and self._host.lacks_route_to(address, self._state.pod_networks):
                unrouted.append(attempt)
        return unrouted

    @cached_property
    def faulty(self) -> list[Attempt]:
        return [each for each in self.dns + self.far if each["error"] and self._is_fault(each)]

    def _is_fault(self, attempt: Attempt) -> bool:
        if attempt in self.unrouted:
            return True
        if attempt.get("answers_node"):
            return not self._host.may_be_shut_in_by_policy
        if attempt["kind"] == "dns":
            return bool(attempt.get("servers"))  # with none, the cluster may have no DNS yet
        if attempt["kind"] == "far_pod" or self._reaches_far_pod:
            return False
        silent_servers = [each for each in self._silent_far if each["kind"] == "far_dns"]
        return len(silent_servers) > 1 or any(each["error"] for each in self.dns)

    def fault(self) -> Fault | None:
        """Return what pods cannot reach, said once."""
        if not self.faulty:
            return None
        first = self.faulty[0]
        is_dns = first["kind"] == "dns"
        # The node is under no pod's policy, and no policy should keep a system pod from DNS.
        is_certain = self._host.has_system_pod or not first.get("answers_node")
        advice = _LOOK_AT_THIS_NODE if first.get("answers_node") else _LOOK_AT_BOTH_NODES
        return Fault(
            message=f"Pods cannot reach {'cluster DNS' if is_dns else 'a pod on another node'}.",
            evidence=describe(self.faulty),
            severity="error" if is_dns and is_certain else "warning",
            advice=f"{_NO_ROUTE} {_MEND_ROUTE}" if self.unrouted else advice,
        )

    def doubt(self) -> Doubt | None:
        """Return what stayed silent, and may be in order."""
        dns = [each for each in self.dns if each["error"] and each not in self.faulty]
        far = [each for each in self._silent_far if each not in self.faulty]
        if self._reaches_far_pod:
            far = [each for each in far if each["kind"] == "far_dns"]
        if not (dns or far):
            return None
        if any(each.get("answers_node") for each in dns + far):
            subject = "Cluster DNS" if dns else "The path to another node"
            message = f"{subject} was not checked, since a network policy may shut these pods in."
        elif dns:
            message = "Cluster DNS was not checked, since no server for it was found."
        else:
            message = (
                "The path to another node was not checked, "
                "since its pod may be gone or under a network policy."
            )
        return Doubt(message, describe(dns + far))


def check_pod_routes(state: NetworkState) -> Iterator[Fault]:
    reach = Reach(state)
    if reach.unrouted:
        yield Fault(
            message=_NO_ROUTE,
            evidence=describe(reach.unrouted),
            severity="error" if any(each["error"] for each in reach.dns) else "warning",
            advice=_MEND_ROUTE,
        )
