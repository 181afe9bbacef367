"""What diagnosis finds wrong with the pod network."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal, Severity
from ..._core.fixes import Fix, RunPlaybook
from ..._planning.plan import Plan
from . import proof
from .checks import CHECKS, PATHS, NetworkCheck
from .host import Host
from .reach import Reach
from .state import NetworkState, PodNetworkOptions

AUDIT_PATHS: list[str] = list(PATHS)


def audit_pod_network(plan: Plan, options: PodNetworkOptions | None = None) -> list[Finding]:
    """Return what is wrong with the pod network, and add nothing to the plan."""
    state = NetworkState(plan, options or PodNetworkOptions())
    if not (state.runs_kubernetes and state.has_pod_network):
        return []

    playbook = _playbook_for(state.options)
    findings = []
    suspects = []
    for check in CHECKS:
        findings_of_check = _run_check(check, state, playbook)
        findings += findings_of_check
        if check.can_cut_off_api:
            suspects += findings_of_check

    if not any(suspect.severity == "error" for suspect in suspects):
        findings += _unanswered(state, suspects, playbook)
    return list(dict.fromkeys(findings))


def _unanswered(
    state: NetworkState, suspects: Sequence[Finding], playbook: RunPlaybook
) -> Iterator[Finding]:
    """Yield what pods got no answer from, where no known cause says why, or what was not tried."""
    host = state.host
    if host.has_only_proxied_pods:
        message = "The pod network was not checked, since every pod here is behind its own proxy."
        yield Finding(Code.NOT_CHECKED, "note", message)
        return
    has_cure = any(suspect.fix == playbook for suspect in suspects)
    if proof.failed_attempts(host):
        yield _unreachable_api(host, playbook if has_cure else proof.LOOK_FURTHER)
        return

    reach = Reach(state)
    fault = reach.fault()
    doubt = reach.doubt()
    is_said = reach.unrouted or (has_cure and fault and fault.severity == "warning")
    if fault and not is_said:
        fix = playbook if has_cure else fault.advice
        yield Finding(Code.POD_NETWORK, fault.severity, fault.message, fix, fault.evidence)
    elif doubt and not fault:
        yield Finding(Code.NOT_CHECKED, "note", doubt.message, evidence=doubt.evidence)


def _playbook_for(options: PodNetworkOptions) -> RunPlaybook:
    variables = {name: ",".join(values) for name, values in options.given().items()}
    if "skip" in variables:
        variables["pod_network_skip"] = variables.pop("skip")
    return RunPlaybook("fix_pod_network", variables)


def _run_check(check: NetworkCheck, state: NetworkState, playbook: RunPlaybook) -> list[Finding]:
    try:
        faults = list(check.find_faults(state))
    except Refusal:
        return []  # a kubelet file that cannot be read is a finding of its own

    if check.name in state.options.skip:
        return [check.skipped_finding(fault, "note") for fault in faults]
    findings = []
    for fault in faults:
        fix = playbook if fault.automatic_fix else fault.advice
        findings.append(Finding(check.code, fault.severity, fault.message, fix, fault.evidence))
    return findings


def _unreachable_api(host: Host, fix: Fix) -> Finding:
    evidence = proof.failed_attempts(host)
    if host.may_be_shut_in_by_policy:
        message = "The API server was not checked, since a network policy may shut these pods in."
        return Finding(Code.NOT_CHECKED, "note", message, evidence=evidence)
    # Any other pod may be shut in on purpose, by a policy that does not show.
    severity: Severity = "error" if host.has_system_pod else "warning"
    return Finding(Code.POD_NETWORK, severity, proof.CANNOT_REACH_API, fix, evidence)
