"""Observe, plan, apply. The two halves are apart so that a rollout can plan on every node before it changes one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ...module_utils._files import Json
from .._advice import way_out
from .._findings import Finding, Refusal
from .._formats.toml_statements import require_tomlkit
from .._plan import NotApplicable, Plan, Request, make_plan
from .._snapshot import NeedMore, Snapshot
from .._wanted.settings import Settings
from . import masking, results
from .channel import Unreachable

_MAX_LOOKS = 8


class Node(Protocol):
    def observe(self, request: Json) -> Json: ...

    def apply(self, request: Json) -> Json: ...

    def recover(self, timeout: int) -> Json: ...


@dataclass
class Prepared:
    """`result` is final if there is no `work`; otherwise it is what success will look like."""

    result: Json
    work: Json | None = None
    secrets: list[str] = field(default_factory=list)
    goes_alone: bool = False  # the node is a control plane
    machine: str | None = None  # the same for every inventory name of one node
    recovers: bool = False  # the work undoes an interrupted change, and the request is planned after it

    @property
    def may_change_node(self) -> bool:
        return bool(self.work and (self.work["steps"] or self.work["activations"] or self.work["remedies"]))


def prepare(node: Node, settings: Settings, requests: Sequence[Request], secrets: list[str]) -> Prepared:
    snapshot = Snapshot()
    recovery: list[Finding] = []
    try:
        require_tomlkit()
        plan = _plan(node, snapshot, settings, requests, recovery)
    except Refusal as refusal:
        status = {Unreachable: "unreachable", NotApplicable: "skipped"}.get(type(refusal), "refused")
        result = results.refused(settings.change, status, [*settings.warnings, *recovery, refusal.finding], snapshot)
        return Prepared(masking.scrubbed({**result, "changed": _recovered(recovery)}, secrets))
    plan.findings[:0] = [*settings.warnings, *recovery]
    work = plan.for_the_node()
    secrets = [*secrets, *masking.secrets_in(plan)]
    result = results.planned(plan, work, secrets)
    result["changed"] |= _recovered(recovery)
    has_work = not settings.check_mode and any(work[part] for part in ("preflight", "steps", "activations", "proofs"))
    return Prepared(
        masking.scrubbed(result, secrets),
        work if has_work else None,
        secrets,
        plan.interrupts_control_plane,
        snapshot.machine,
    )


def carry_out(node: Node, prepared: Prepared, prepare_again: Callable[[], Prepared]) -> Json:
    if prepared.work is None:
        return prepared.result
    try:
        outcome = node.apply(prepared.work)
    except Refusal as refusal:
        outcome = results.lost(refusal.finding, prepared.may_change_node)
    return masking.scrubbed(results.concluded(prepared.result, prepared.work, outcome), prepared.secrets)


def _plan(
    node: Node, snapshot: Snapshot, settings: Settings, requests: Sequence[Request], recovery: list[Finding]
) -> Plan:
    wanted = NeedMore(
        [path for request in requests for path in request.paths()],
        [question for request in requests for question in request.questions(settings)],
    )
    paths: list[str] = []
    for _look in range(_MAX_LOOKS):
        paths += wanted.paths
        observed = node.observe({"offline": not settings.activate, "paths": paths, "questions": wanted.questions})
        if "failure" in observed:
            raise _refusal(observed["failure"])
        if observed["interrupted"] and not recovery:
            only_reads = settings.check_mode or all(request.only_reads for request in requests)
            recovery.append(_recover(node, settings, observed["interrupted"], only_reads))
            if not only_reads:
                continue
        snapshot.absorb(wanted.questions, observed)
        try:
            return make_plan(snapshot, settings, requests)
        except NeedMore as more:
            wanted = more
    raise Refusal(
        "bad-file", "The node's configuration leads to ever more files.", "Flatten its imports.", ", ".join(paths)
    )


def _recover(node: Node, settings: Settings, interrupted: Json, only_reads: bool) -> Finding:
    change = interrupted["change"]
    if only_reads:
        state = "is being made right now" if interrupted["running"] else "was interrupted, and the next one undoes it"
        return Finding("interrupted", "warning", f"A change {state}.", evidence=change)
    outcome = node.recover(settings.timeout)
    for failure in filter(None, (outcome.get("failure"), *outcome.get("restore_failures", ()))):
        refusal = _refusal(failure)
        if outcome["status"] == "failed":
            message = f"The interrupted change {change} could not be undone. {failure['message']}"
            refusal = Refusal("restore-failed", message, "Check the node by hand.", refusal.finding.evidence)
        raise refusal
    if outcome["status"] == "ok":
        return Finding("busy", "note", "Another run was changing the node, so this one waited for it.", evidence=change)
    return Finding("recovered", "warning", "An earlier change was interrupted, and has been undone.", evidence=change)


def _recovered(recovery: list[Finding]) -> bool:
    return any(finding.code == "recovered" for finding in recovery)


def _refusal(failure: Json) -> Refusal:
    return Refusal(failure["code"], failure["message"], way_out(failure["code"]), results.evidence_of(failure))
