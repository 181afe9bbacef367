"""Making a plan: each change edits, then each verifies, and then the restarts are decided."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .._core import disruptions
from .._core.findings import NotApplicable, Refusal
from .._guards.pod_trials import plan_pod_trials
from .._planning.plan import Plan
from .._planning.requests import Change, Query, Request
from .._runtimes.selection import chosen_runtimes
from .change_summary import summarise
from .restarts import plan_restarts


def fill_plan(plan: Plan, requests: Sequence[Request]) -> None:
    """Raise Refusal if the requests cannot be met, or NeedMore for another look at the node."""
    for request in requests:
        if isinstance(request, Query):
            request.answer(plan)

    changes = _edit(plan, [request for request in requests if isinstance(request, Change)])
    inventory: dict[str, object] = {}
    for change in changes:
        with _blaming(change):
            change.verify(plan)
        inventory.update(change.as_inventory())
    if inventory:
        plan.returned["inventory"] = inventory

    if not all(change.follows_journal for change in changes):
        for runtime in chosen_runtimes(plan):
            runtime.ask_for_activation()
    plan_restarts(plan)
    plan_pod_trials(plan)

    if not plan.settings.activate:
        plan.is_pending = True
    if plan.settings.drain and plan.disruptions:
        from .draining import leave_to_a_drain  # most runs never need it

        leave_to_a_drain(plan)
    _require_consent(plan)
    if not plan.work.record["summary"]:
        plan.work.record["summary"] = summarise(plan)


@contextmanager
def _blaming(change: Change) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        refusal.request = change
        raise


def _edit(plan: Plan, changes: Sequence[Change]) -> list[Change]:
    """Have each change make its edits, and return those that apply to this node."""
    applicable = []
    reasons_to_skip = []
    for change in sorted(changes, key=lambda change: not change.edits_first):
        try:
            with _blaming(change):
                change.edit(plan)
        except NotApplicable as reason:
            if not change.optional:
                raise
            reasons_to_skip.append(reason)
        else:
            applicable.append(change)
    if reasons_to_skip and not applicable:
        raise reasons_to_skip[0]
    return applicable


def _require_consent(plan: Plan) -> None:
    if not plan.disruptions:
        return
    if not plan.settings.allow_disruption:
        raise disruptions.refusal(plan.disruptions)
    plan.add(disruptions.accepted(plan.disruptions))
