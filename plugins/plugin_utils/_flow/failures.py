"""Turning a node's report of a failure into a finding."""

from __future__ import annotations

from ...module_utils._protocol.failures import FailureReport
from .._core.catalogue import Code
from .._core.findings import Finding, Refusal


def failure_finding(failure: FailureReport) -> Finding:
    """Return an error with the node's own fix, or else the usual advice for its code."""
    code = Code(failure["code"])
    fix = ""
    if "fix" in failure:
        fix = failure["fix"]
    return Finding(code, "error", failure["message"], fix or code.advice, _evidence(failure))


def failure_refusal(failure: FailureReport) -> Refusal:
    """Return the refusal for a failure that keeps a plan from being made."""
    code = Code(failure["code"])
    return Refusal(code, failure["message"], code.advice, _evidence(failure))


def restore_failure_finding(failure: FailureReport) -> Finding:
    message = f"THE NODE COULD NOT BE PUT BACK AS IT WAS. {failure['message']}"
    if failure["code"] == Code.DISRUPTION:
        fix = (
            "Its files are back. Drain the node and run again, "
            "or run with `-e nodemend_allow_disruption=true`."
        )
    else:
        fix = (
            "Check this node by hand now. "
            "The old files are in /var/lib/nodemend, in open.json or failed-*.json."
        )
    return Finding(Code.RESTORE_FAILED, "error", message, fix, _evidence(failure))


def _evidence(failure: FailureReport) -> str:
    lines = [failure["evidence"]]
    if "log" in failure:
        lines += failure["log"]
    return "\n".join(line for line in lines if line)
