"""The proof that a pod reaches the API server, or the reason why there can be none."""

from __future__ import annotations

from collections.abc import Sequence

from ....module_utils._protocol.network import PodNetworkCheck, Target
from ..._core.catalogue import Code
from ..._planning.plan import Plan
from .host import Host
from .state import NetworkState

CANNOT_REACH_API = "Pods cannot reach the API server."
LOOK_FURTHER = (
    "Check that the API server and kube-proxy are up, "
    "and look for a network policy or a filter that nodemend does not know."
)
_HOW_TO_KEEP_FIXES = "To keep the fixes all the same, add `-e nodemend_prove=false` (`prove`)."
_HOW_TO_EXCUSE_POLICIES = (
    "If network policies shut these pods in on purpose, add `-e nodemend_prove=false` (`prove`)."
)
_SECONDS_WITHOUT_RESTART = 5


def failed_attempts(host: Host) -> str:
    """Return the errors that the first look saw when pods tried the API server."""
    failures = []
    for attempt in host.attempts:
        if attempt["error"] and attempt["kind"] != "pod":
            failures.append(f"{attempt['address']} port {attempt['port']}: {attempt['error']}")
    return "; ".join(failures)


def add_proof(state: NetworkState, suspects: Sequence[str], *, restarts_proxy: bool) -> None:
    """Have a pod try the API server. `suspects` describe the faults that are left unfixed."""
    plan = state.plan
    host = state.host
    targets = _targets(state, restarts_proxy)
    if not host.pods:
        note_no_proof(plan, "no pod is running in a network namespace of its own")
        return
    if not targets:
        reason = "no API server listens on this node, and kube-proxy's rules show no address for it"
        note_no_proof(plan, reason)
        return

    is_changing = bool(plan.work.steps or plan.files.changes())
    failures = failed_attempts(host)
    if failures and not is_changing:
        plan.warn(Code.POD_NETWORK, CANNOT_REACH_API, LOOK_FURTHER, failures)
    if not _has_service(targets):
        message = (
            "Only the API server's port on the node is tried: "
            "kube-proxy's rules show no service address for it."
        )
        fix = "To try it all the same, give `-e nodemend_service_cidr=...`."
        plan.note(Code.POD_NETWORK, message, fix)

    were_all_reached = all({**target, "error": ""} in host.attempts for target in targets)
    check: PodNetworkCheck = {
        "type": "pod_network",
        "ranges": [str(network) for network in state.pod_networks],
        "node_addresses": host.node_addresses,
        "targets": targets,
        "patience": _seconds_to_keep_trying(plan, is_changing),
        "fix": _advice_on_failure(suspects, is_changing),
        "observed": were_all_reached and not is_changing,
    }
    plan.work.proofs.append(check)
    plan.work.proof_levels.append("reached")


def note_no_proof(plan: Plan, reason: str) -> None:
    plan.note(Code.POD_NETWORK, f"The path from a pod to the API server is not proven: {reason}.")
    plan.work.proof_levels.append("none")


def _seconds_to_keep_trying(plan: Plan, is_changing: bool) -> int:
    if not is_changing:
        return 0
    # A restart, perhaps for another request, may take the API server or kube-proxy with it.
    if plan.work.activations or plan.chosen:
        return plan.settings.timeout
    return _SECONDS_WITHOUT_RESTART


def _advice_on_failure(suspects: Sequence[str], is_changing: bool) -> str:
    sentences = list(suspects) or [LOOK_FURTHER]
    if is_changing:
        sentences.append(_HOW_TO_KEEP_FIXES)
    elif not suspects:
        sentences.append(_HOW_TO_EXCUSE_POLICIES)
    return " ".join(sentences)


def _targets(state: NetworkState, restarts_proxy: bool) -> list[Target]:
    targets: list[Target] = []
    for attempt in state.host.attempts:
        if attempt["kind"] != "pod":
            targets.append(
                {"kind": attempt["kind"], "address": attempt["address"], "port": attempt["port"]}
            )

    # A range that was merely discovered does not show that anything serves its first address.
    proxy_will_add_service = restarts_proxy and not _has_service(targets)
    if (state.options.service_cidr or proxy_will_add_service) and state.service_networks:
        first_address = state.service_networks[0].network_address + 1
        targets = [target for target in targets if target["kind"] != "service"]
        targets.append({"kind": "service", "address": str(first_address), "port": 443})
    return targets


def _has_service(targets: Sequence[Target]) -> bool:
    return any(target["kind"] == "service" for target in targets)
