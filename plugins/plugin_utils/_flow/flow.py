"""The two halves of the work on a node: `prepare` observes and plans, and `carry_out` applies.

They are apart so that a rollout can plan on every node before it changes one.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ...module_utils._protocol.transaction import ApplyRequest, Outcome
from .._core import libraries
from .._core.disruptions import describe_all
from .._core.findings import NotApplicable, Refusal
from .._core.node_result import FAILED, NodeResult, Status
from .._core.settings import Settings
from .._planning.requests import Request
from . import masking, results
from .attempts import PlanAttempts
from .given_access import GivenAccess
from .node import Node, Unreachable


@dataclass
class Prepared:
    """`result` is final if there is no `work`; otherwise it is what success will look like."""

    result: NodeResult
    work: ApplyRequest | None = None
    secrets: list[str] = field(default_factory=list)  # to be masked in whatever the node replies
    goes_alone: bool = False  # the node is a control plane
    reasons_to_drain: str = ""  # if there are any, the work must wait for a drain
    machine: str | None = None  # the same for every inventory name of one node
    recovers: bool = False  # the work undoes an interrupted change; the request is planned after
    given: GivenAccess = field(default_factory=GivenAccess)
    # Has the last word on the result, and may look at the node again. It waits in the run store.
    sequel: Callable[[Node, NodeResult], NodeResult] | None = None

    @property
    def may_change_node(self) -> bool:
        work = self.work
        if work is None:
            return False
        return bool(
            work["steps"] or work["activations"] or work["fallback_activations"] or work["recovery"]
        )


def prepare(
    node: Node, settings: Settings, requests: Sequence[Request], secrets: list[str]
) -> Prepared:
    """Look at the node and plan the requests, without writing anything.

    On a node with an interrupted change, what is prepared is the undoing of that change.
    """
    prepared = _prepare(node, settings, requests, secrets, may_recover=True)
    if prepared.recovers and settings.check_mode:
        requested = _prepare(node, settings, requests, secrets, may_recover=False)
        both = results.after_recovery(prepared.result, requested.result)
        reasons_to_drain = requested.reasons_to_drain or prepared.reasons_to_drain
        return Prepared(both, reasons_to_drain=reasons_to_drain, machine=prepared.machine)
    return prepared


def carry_out(node: Node, prepared: Prepared, prepare_again: Callable[[], Prepared]) -> NodeResult:
    """Have the node run the prepared work as one transaction, and return what came of it.

    After a recovery the node is not as it was seen, so `prepare_again` plans the request afresh.
    """
    work = prepared.work
    result = prepared.result if work is None else _applied(node, prepared, work)
    if work is None or work["recovery"] is None or result.status in FAILED:
        return prepared.sequel(node, result) if prepared.sequel else result

    recovered = results.recovered(result, work["recovery"]["change"])
    requested = carry_out(node, prepare_again(), prepare_again)
    return results.after_recovery(recovered, requested)


def _applied(node: Node, prepared: Prepared, work: ApplyRequest) -> NodeResult:
    try:
        outcome = node.apply(work)
    except Refusal as refusal:
        outcome = results.outcome_without_reply(refusal.finding, prepared.may_change_node)
    result = results.concluded(prepared.result, work, outcome)
    result = _with_fitted_advice(result, prepared.given, _failed_route(work, outcome))
    return masking.scrubbed(result, prepared.secrets)


def _prepare(
    node: Node,
    settings: Settings,
    requests: Sequence[Request],
    secrets: list[str],
    may_recover: bool,
) -> Prepared:
    attempts = PlanAttempts(node, settings, requests)
    secrets = secrets + (settings.cluster.passwords() if settings.cluster else [])
    try:
        libraries.require("tomlkit")
        plan = attempts.make_plan(may_recover=may_recover)
    except Refusal as refusal:
        findings = attempts.remarks + refusal.findings
        result = results.unplanned(attempts.latest_plan, status_after(refusal), findings)
        return Prepared(masking.scrubbed(result, secrets), machine=attempts.snapshot.machine)

    plan.findings = attempts.remarks + plan.findings
    work = plan.for_the_node()
    secrets = secrets + masking.secrets_in(plan)
    expected = results.planned(plan, work, secrets)
    is_to_be_sent = _has_anything_to_do(work) and not settings.check_mode
    return Prepared(
        masking.scrubbed(expected, secrets),
        work if is_to_be_sent else None,
        secrets,
        goes_alone=plan.is_control_plane,
        reasons_to_drain=describe_all(plan.reasons_to_drain),
        machine=attempts.snapshot.machine,
        recovers=work["recovery"] is not None,
        given=GivenAccess.of(plan, requests),
    )


def _with_fitted_advice(result: NodeResult, given: GivenAccess, entry: str | None) -> NodeResult:
    findings = [
        given.fitted(replace(finding, entry=entry) if finding.severity == "error" else finding)
        for finding in result.findings
    ]
    return replace(result, findings=findings)


def _route_checks(work: ApplyRequest) -> dict[int, str]:
    """Return the registry of each route that the node is to check before it writes."""
    return {check["id"]: check["name"] for check in work["preflight"] if check["type"] == "route"}


def _failed_route(work: ApplyRequest, outcome: Outcome) -> str | None:
    if "failure" in outcome and "route" in outcome["failure"]:
        return _route_checks(work)[outcome["failure"]["route"]["id"]]
    return None


def may_have_further_reasons(prepared: Prepared, result: NodeResult) -> bool:
    """Return whether the node refused one of several routes, since it tells only of the first."""
    if prepared.work is None or result.status != "refused":
        return False
    has_failed_route = any(finding.entry for finding in result.findings)
    return has_failed_route and len(_route_checks(prepared.work)) > 1


def with_further_reasons(result: NodeResult, rehearsed: NodeResult) -> NodeResult:
    """Add to a refusal the errors that planning it in check mode has found for other entries."""
    told = {finding.entry for finding in result.findings if finding.entry}
    further = [
        finding
        for finding in rehearsed.findings
        if finding.severity == "error" and finding.entry not in told
    ]
    return replace(result, findings=result.findings + further)


def status_after(refusal: Refusal) -> Status:
    if isinstance(refusal, Unreachable):
        return "unreachable"
    if isinstance(refusal, NotApplicable):
        return "skipped"
    return "refused"


def _has_anything_to_do(work: ApplyRequest) -> bool:
    has_checks = work["preflight"] or work["proofs"]
    return bool(has_checks or work["steps"] or work["activations"] or work["recovery"])
