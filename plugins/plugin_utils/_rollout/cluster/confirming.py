"""The cluster's word on a change: the Node is Ready after it, or the change is undone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..._cluster.api import Api
from ..._cluster.readiness import await_ready
from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal
from ..._core.node_result import FAILED, NodeResult
from .. import unfinished
from .waiting import pause

_SHORTEST_WAIT = 15  # a kubelet reports every ten seconds
_WAIT_IF_NOT_READY_BEFORE = 30


def confirmed(
    api: Api,
    name: str,
    result: NodeResult,
    timeout: int,
    *,
    was_ready: bool,
    undo: Callable[[], NodeResult] | None,
) -> NodeResult:
    """Return the result once the Node is Ready, or with what was done about it."""
    if not result.changed and result.status != "restored":
        return result
    seconds = max(timeout if was_ready else min(timeout, _WAIT_IF_NOT_READY_BEFORE), _SHORTEST_WAIT)
    needs_news = bool(result.actions) or result.status in FAILED
    try:
        reason = await_ready(api, name, seconds, pause, needs_news=needs_news)
    except Refusal as refusal:
        message = f"It is not known whether the Node is Ready. {refusal.finding.message}"
        return _stopping(result, replace(refusal.finding, message=message))
    if reason is None:
        return result

    if not was_ready:
        message = "The Node was not Ready before the change, and still is not."
        fix = "Run playbooks/diagnose.yml on it."
        warning = Finding(Code.NOT_READY, "warning", message, fix, reason)
        return replace(result, findings=[*result.findings, warning])

    message = f"The Node was Ready before the change, and is not {seconds} seconds after it."
    fix = "See why with `kubectl describe node`. If it only needs longer, raise nodemend_timeout."
    failure = Finding(Code.NOT_READY, "error", message, fix, reason)
    if undo is None or not result.undoable:
        return _stopping(result, failure)
    undone = undo()
    if undone.status not in ("changed", "pending"):
        errors = [finding for finding in undone.findings if finding.severity == "error"]
        return unfinished.not_undone(result, [failure, *errors])
    restored = unfinished.undone(result, failure)
    return _after_undo(api, name, restored, seconds)


def _after_undo(api: Api, name: str, restored: NodeResult, seconds: int) -> NodeResult:
    try:
        reason = await_ready(api, name, seconds, pause, needs_news=True)
    except Refusal as refusal:
        return _stopping(restored, refusal.finding)
    if reason is None:
        return restored
    message = "The Node is not Ready after the undo either."
    fix = "Run playbooks/diagnose.yml on it."
    return _stopping(restored, Finding(Code.NOT_READY, "error", message, fix, reason))


def _stopping(result: NodeResult, cause: Finding) -> NodeResult:
    return replace(result, findings=[*result.findings, cause], stops_rollout=True)
