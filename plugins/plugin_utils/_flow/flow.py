"""Observe, plan, apply. The two halves are apart so that a rollout can plan on every node before it changes one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ...module_utils._files import Json
from .._core.catalogue import Code
from .._core.findings import Finding, NotApplicable, Refusal
from .._core.settings import Settings
from .._formats.toml.statements import require_tomlkit
from .._planning.plan import Plan
from .._planning.requests import Query, Request
from .._planning.snapshot import NeedMore, Snapshot
from .._rollout.channel import Unreachable
from .._runtimes.table import daemon_kinds
from . import masking, results
from .planner import fill_plan

_MAX_LOOKS = 16


class Node(Protocol):
    def observe(self, request: Json) -> Json: ...

    def apply(self, request: Json) -> Json: ...


@dataclass
class Prepared:
    """`result` is final if there is no `work`; otherwise it is what success will look like."""

    result: Json
    work: Json | None = None
    secrets: list[str] = field(default_factory=list)
    goes_alone: bool = False  # the node is a control plane
    machine: str | None = None  # the same for every inventory name of one node
    recovers: bool = (
        False  # the work undoes an interrupted change, and the request is planned after it
    )

    @property
    def may_change_node(self) -> bool:
        parts = ("steps", "activations", "remedies", "recovery")
        return self.work is not None and any(self.work[part] for part in parts)


def prepare(
    node: Node, settings: Settings, requests: Sequence[Request], secrets: list[str]
) -> Prepared:
    """Nothing is written here. On a node with an interrupted change, what is prepared is the undoing of that."""
    prepared = _prepare(node, settings, requests, secrets, may_recover=True)
    if prepared.recovers and settings.check_mode:
        requested = _prepare(node, settings, requests, secrets, may_recover=False)
        return Prepared(
            results.after_recovery(prepared.result, requested.result), machine=prepared.machine
        )
    return prepared


def carry_out(node: Node, prepared: Prepared, prepare_again: Callable[[], Prepared]) -> Json:
    """After a recovery the node is not as it was seen, so `prepare_again` plans the request afresh."""
    if prepared.work is None:
        return prepared.result
    try:
        outcome = node.apply(prepared.work)
    except Refusal as refusal:
        outcome = results.lost(refusal.finding, prepared.may_change_node)
    result = masking.scrubbed(
        results.concluded(prepared.result, prepared.work, outcome), prepared.secrets
    )
    if not prepared.recovers or result["status"] in results.FAILED:
        return result
    recovered = results.recovered(result, prepared.work["recovery"]["change"])
    return results.after_recovery(recovered, carry_out(node, prepare_again(), prepare_again))


def _prepare(
    node: Node,
    settings: Settings,
    requests: Sequence[Request],
    secrets: list[str],
    may_recover: bool,
) -> Prepared:
    snapshot = Snapshot()
    attempts = [Plan(snapshot, settings)]
    remarks = list(settings.warnings)
    try:
        require_tomlkit()
        plan = _plan(node, snapshot, settings, requests, remarks, may_recover, attempts)
    except Refusal as refusal:
        status = {Unreachable: "unreachable", NotApplicable: "skipped"}.get(
            type(refusal), "refused"
        )
        result = results.refused(
            settings.change, status, [*remarks, refusal.finding], attempts[-1].chosen
        )
        return Prepared(masking.scrubbed(result, secrets), machine=snapshot.machine)
    plan.findings[:0] = remarks
    work = plan.for_the_node()
    secrets = [*secrets, *masking.secrets_in(plan)]
    has_work = any(
        work[part] for part in ("preflight", "steps", "activations", "proofs", "recovery")
    )
    return Prepared(
        masking.scrubbed(results.planned(plan, work, secrets), secrets),
        work if has_work and not settings.check_mode else None,
        secrets,
        goes_alone=plan.is_control_plane,
        machine=snapshot.machine,
        recovers=plan.work.recovery is not None,
    )


def _plan(
    node: Node,
    snapshot: Snapshot,
    settings: Settings,
    requests: Sequence[Request],
    remarks: list[Finding],
    may_recover: bool,
    attempts: list[Plan],
) -> Plan:
    only_reads = all(isinstance(request, Query) for request in requests)
    look = {
        "offline": not settings.activate,
        "patience": 0 if only_reads else settings.timeout,
        "kinds": daemon_kinds(),
    }
    wanted = NeedMore(
        [path for request in requests for path in request.paths()],
        [question for request in requests for question in request.questions(settings)],
    )
    paths: list[str] = []
    for _look in range(_MAX_LOOKS):
        paths += wanted.paths
        observed = node.observe({**look, "paths": paths, "questions": wanted.questions})
        if "failure" in observed:
            raise _refusal(observed["failure"])
        look["patience"] = 0  # the time for waiting has been given once
        snapshot.absorb(wanted.questions, observed)
        remarks += [remark for remark in _other_runs(observed) if remark not in remarks]
        must_recover = snapshot.interrupted and may_recover and not only_reads
        plan = Plan(snapshot, settings)
        attempts.append(plan)
        try:
            fill_plan(plan, _recovery(snapshot) if must_recover else requests)
            return plan
        except NeedMore as more:
            wanted = more
    raise Refusal(
        Code.BAD_FILE,
        "The node's configuration leads to ever more files.",
        "Flatten its imports.",
        ", ".join(paths),
    )


def _other_runs(observed: Json) -> Iterator[Finding]:
    if change := observed["waited_for"]:
        yield Finding(
            Code.BUSY,
            "note",
            "Another run was changing the node, so this one waited for it.",
            evidence=change,
        )
    if interrupted := observed["interrupted"]:
        state = (
            "is being made right now"
            if interrupted["running"]
            else "was interrupted, and must be undone first"
        )
        yield Finding(
            Code.INTERRUPTED, "warning", f"A change {state}.", evidence=interrupted["change"]
        )


def _recovery(snapshot: Snapshot) -> list[Request]:
    from .._features.undo.recovery import Recovery  # most runs never need it

    entry = snapshot.interrupted or {}
    if entry.get("error"):
        raise _refusal(entry["error"])
    if entry["running"]:
        raise Refusal(
            Code.BUSY,
            "Another nodemend run is changing this node.",
            Code.BUSY.advice,
            entry["change"],
        )
    return [Recovery(entry)]


def _refusal(failure: Json) -> Refusal:
    return Refusal(
        Code(failure["code"]),
        failure["message"],
        Code(failure["code"]).advice,
        results.evidence_of(failure),
    )
