"""The results of nodes that the flow did not take to its end."""

from __future__ import annotations

from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.node_result import NodeResult, Status
from .run_store import generated_change

NOT_REACHED = Finding(Code.NOT_ATTEMPTED, "note", "The run ended before this node's turn.")
NEVER_STARTED = Finding(
    Code.BAD_INPUT,
    "error",
    "Ansible could not start a task for this host. Its own error is further up.",
    "Correct the host's variables, such as ansible_host. "
    "`ansible NODE -b -m ping` shows the error too.",
)
PROCESS_ENDED = Finding(
    Code.INTERNAL_ERROR,
    "error",
    "The process that worked on this node ended on the controller.",
    "Run again. If nobody stopped it, check the controller's free memory, and lower `forks`.",
)
_OUTCOME_UNKNOWN = Finding(
    Code.INTERRUPTED,
    "error",
    "The change had begun, so its outcome is not known.",
    "Run again. The change finishes or undoes itself on the node, or the next run undoes it.",
)


def refused(*reasons: Finding) -> NodeResult:
    """Return the result of a node that was refused before it was looked at."""
    return NodeResult(generated_change(), "refused", list(reasons))


def not_reached() -> NodeResult:
    return NodeResult(generated_change(), "not_attempted", [NOT_REACHED])


def not_attempted(planned: NodeResult, reason: Finding) -> NodeResult:
    return _in_place_of(planned, "not_attempted", [reason])


def turned_down(planned: NodeResult, reasons: list[Finding]) -> NodeResult:
    return _in_place_of(planned, "refused", reasons)


def undone(changed: NodeResult, cause: Finding) -> NodeResult:
    return _in_place_of(changed, "restored", [cause])


def not_undone(changed: NodeResult, causes: list[Finding]) -> NodeResult:
    return _in_place_of(changed, "failed", causes)


def outcome_unknown(earlier: NodeResult, cause: Finding) -> NodeResult:
    return _in_place_of(earlier, "failed", [cause, _OUTCOME_UNKNOWN])


def broken_off(earlier: NodeResult, cause: Finding) -> NodeResult:
    """Return the result of a node on which our own work broke off, from its last stored one."""
    if earlier.status == "failed":
        return outcome_unknown(earlier, cause)
    if earlier.changed:
        return _in_place_of(earlier, "failed", [cause])
    return _in_place_of(earlier, "refused", [cause])


def _in_place_of(earlier: NodeResult, status: Status, findings: list[Finding]) -> NodeResult:
    return NodeResult(
        change=earlier.change,
        status=status,
        findings=findings,
        changed=status == "failed",
        runtime=earlier.runtime,
        version=earlier.version,
        kubernetes_name=earlier.kubernetes_name,
    )
