"""Making a plan: each request edits, then adds its checks, and then the restarts are resolved, once."""

from __future__ import annotations

from collections.abc import Sequence

from .._core import disruptions
from .._core.settings import Settings
from .._planning.plan import NotApplicable, Plan, Request
from .._planning.snapshot import Snapshot
from .change_summary import summarise
from .restarts import resolve_restarts


def make_plan(snapshot: Snapshot, settings: Settings, requests: Sequence[Request]) -> Plan:
    plan = Plan(snapshot, settings)
    applicable = _edit(plan, requests)
    for request in applicable:
        request.prove(plan)
    if not all(request.only_reads or request.follows_journal for request in applicable):
        for runtime in plan.chosen_runtimes:
            runtime.ask_for_activation()
    resolve_restarts(plan)
    plan.is_pending |= not settings.activate
    _require_consent(plan)
    if "summary" not in plan.record:
        plan.record["summary"] = summarise(plan)
    return plan


def _edit(plan: Plan, requests: Sequence[Request]) -> list[Request]:
    applicable, skipped = [], []
    for request in requests:
        try:
            request.edit(plan)
            applicable.append(request)
        except NotApplicable as reason:
            if not request.optional:
                raise
            skipped.append(reason)
    if skipped and not applicable:
        raise skipped[0]
    return applicable


def _require_consent(plan: Plan) -> None:
    if not plan.disruptions:
        return
    if not plan.settings.allow_disruption:
        raise disruptions.refusal(plan.disruptions)
    plan.add(disruptions.accepted(plan.disruptions))
