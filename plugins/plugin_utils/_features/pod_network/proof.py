"""The proof that a pod reaches the API server, or the reason why there can be none."""

from __future__ import annotations

from collections.abc import Sequence

from ....module_utils._files import Json
from ..._core.catalogue import Code
from .survey import Survey

LOOK_FURTHER = (
    "Check that the API server and kube-proxy are up, and look for a network policy or a filter that nodemend does "
    "not know."
)
_KEEP = "To keep the fixes all the same, add `-e nodemend_prove=false` (`prove`)."
_EXCUSE = (
    "If network policies shut these pods in on purpose, add `-e nodemend_prove=false` (`prove`)."
)
_PATIENCE = 5


def failed_attempts(survey: Survey) -> str:
    """What the first look saw when pods tried the API server."""
    failed = [each for each in survey.host.attempts if each["error"] and each["kind"] != "pod"]
    return "; ".join(f"{each['address']} port {each['port']}: {each['error']}" for each in failed)


def add_proof(survey: Survey, suspects: Sequence[str], *, restarts_proxy: bool) -> None:
    """`suspects` are the faults that were found and could not be mended."""
    plan, targets = survey.plan, _targets(survey, restarts_proxy)
    if not survey.host.pods:
        give_up(survey, "no pod is running in a network namespace of its own")
        return
    if not targets:
        give_up(
            survey,
            "no API server listens on this node, and kube-proxy's rules show no address for it",
        )
        return
    is_changing = bool(plan.work.steps or plan.files.changes())
    is_observed = not is_changing and all(
        {**target, "error": ""} in survey.host.attempts for target in targets
    )
    if not is_changing and (failed := failed_attempts(survey)):
        plan.warn(Code.POD_NETWORK, "Pods cannot reach the API server.", LOOK_FURTHER, failed)
    if all(target["kind"] != "service" for target in targets):
        message = "Only the API server's port on the node is tried: kube-proxy's rules show no service address for it."
        plan.note(
            Code.POD_NETWORK,
            message,
            "To try it all the same, give `-e nodemend_service_cidr=...`.",
        )
    # A restart, perhaps for another request, may take the API server or kube-proxy with it.
    may_restart = bool(plan.work.activations or plan.chosen)
    patience = 0 if not is_changing else plan.settings.timeout if may_restart else _PATIENCE
    way_around = [_KEEP] if is_changing else [] if suspects else [_EXCUSE]
    plan.work.proofs.append(
        {
            "type": "pod_network",
            "ranges": [str(network) for network in survey.networks],
            "node_addresses": survey.host.node_addresses,
            "targets": targets,
            "patience": patience,
            "fix": " ".join([*(suspects or [LOOK_FURTHER]), *way_around]),
            "observed": is_observed,
        }
    )
    plan.work.proof_levels.append("reached")


def give_up(survey: Survey, reason: str) -> None:
    survey.plan.note(
        Code.POD_NETWORK, f"The path from a pod to the API server is not proven: {reason}."
    )
    survey.plan.work.proof_levels.append("none")


def _targets(survey: Survey, restarts_proxy: bool) -> list[Json]:
    """A range that was merely discovered does not show that anything serves its first address."""
    tried = [each for each in survey.host.attempts if each["kind"] != "pod"]
    targets = [{key: each[key] for key in ("kind", "address", "port")} for each in tried]
    has_service = any(target["kind"] == "service" for target in targets)
    if survey.wanted.service_cidr or (restarts_proxy and not has_service):
        for network in survey.service_networks[:1]:
            targets = [target for target in targets if target["kind"] != "service"]
            targets.append(
                {"kind": "service", "address": str(network.network_address + 1), "port": 443}
            )
    return targets
