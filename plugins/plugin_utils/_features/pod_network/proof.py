"""The proof that pods get their answers, or the reason why there can be none."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from ....module_utils._protocol.network import Attempt, PodNetworkCheck, Target
from ..._core.catalogue import Code
from ..._planning.plan import Plan
from .host import Host
from .reach import FAR, Reach, describe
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
_API = ("node", "service")


def failed_attempts(host: Host) -> str:
    """Return the errors that the first look saw when pods tried the API server."""
    return describe(each for each in host.attempts if each["error"] and each["kind"] in _API)


def add_proof(state: NetworkState, suspects: Sequence[str], *, restarts_proxy: bool) -> None:
    """Have pods try each target. `suspects` describe the faults that are left unfixed."""
    plan = state.plan
    host = state.host
    if not host.pods:
        note_no_proof(plan, "no pod is running in a network namespace of its own")
        return
    if host.has_only_proxied_pods:
        note_no_proof(plan, "every pod here is behind its own proxy")
        return

    is_changing = bool(plan.work.steps or plan.files.has_changes())
    failures = failed_attempts(host)
    if failures and host.may_be_shut_in_by_policy and not (is_changing or suspects):
        note_no_proof(plan, "a network policy may shut these pods in")
        return
    if failures and not is_changing:
        plan.warn(Code.POD_NETWORK, CANNOT_REACH_API, LOOK_FURTHER, failures)
    targets = _api_targets(state, restarts_proxy)
    if not targets:
        reason = "no API server listens on this node, and kube-proxy's rules show no address for it"
        note_no_proof(plan, reason)
    elif not _has_service(targets):
        message = (
            "Only the API server's port on the node is tried: "
            "kube-proxy's rules show no service address for it."
        )
        fix = "To try it all the same, give `-e nodemend_service_cidr=...`."
        plan.note(Code.POD_NETWORK, message, fix)

    reach = Reach(state)
    targets += _cluster_targets(plan, reach, is_changing)
    if not targets:
        return
    fault = reach.fault()
    if fault and not (failures or suspects):
        suspects = [str(fault.advice)]
    answered = [_as_target(attempt) for attempt in host.attempts if not attempt["error"]]
    were_all_reached = all(target in answered for target in targets)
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


def _cluster_targets(plan: Plan, reach: Reach, is_changing: bool) -> list[Target]:
    """Return the DNS and the far pods that must answer, and say what is left unproven."""
    # What does not answer the node itself may wait for another node's fix, later in this rollout.
    due = [attempt for attempt in reach.faulty if attempt.get("answers_node")]
    if reach.unrouted and not is_changing and any(each["error"] for each in reach.dns):
        due = reach.faulty
    is_left_open = len(due) < len(reach.faulty)
    if is_left_open:
        plan.work.proof_levels.append("none")

    fault = reach.fault()
    doubt = reach.doubt()
    if fault and not reach.unrouted and (is_left_open or not is_changing):
        message, fix = fault.message, str(fault.advice)
        if is_changing:
            message = f"{message} That was so before the change, and is not proven to be mended."
            fix = "Run again once every node has been mended."
        plan.warn(Code.POD_NETWORK, message, fix, fault.evidence)
    elif doubt:
        plan.note(Code.NOT_CHECKED, doubt.message, evidence=doubt.evidence)

    answered = [attempt for attempt in reach.dns if not attempt["error"]]
    # The node takes one far pod's answer for all, so a good one must not cover for a faulty one.
    if not any(attempt["kind"] in FAR for attempt in due):
        answered += [attempt for attempt in reach.far if not attempt["error"]]
    return [_as_target(attempt) for attempt in answered + due]


def _as_target(attempt: Attempt) -> Target:
    fields = {key: value for key, value in attempt.items() if key not in ("error", "answers_node")}
    return cast("Target", fields)


def _api_targets(state: NetworkState, restarts_proxy: bool) -> list[Target]:
    targets = [_as_target(attempt) for attempt in state.host.attempts if attempt["kind"] in _API]

    # A range that was merely discovered does not show that anything serves its first address.
    proxy_will_add_service = restarts_proxy and not _has_service(targets)
    if (state.options.service_cidr or proxy_will_add_service) and state.service_networks:
        first_address = state.service_networks[0].network_address + 1
        targets = [target for target in targets if target["kind"] != "service"]
        targets.append({"kind": "service", "address": str(first_address), "port": 443})
    return targets


def _has_service(targets: Sequence[Target]) -> bool:
    return any(target["kind"] == "service" for target in targets)
