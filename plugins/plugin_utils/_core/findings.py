"""What we tell an operator: findings, and the refusal that carries one."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from .catalogue import Code
from .fixes import Fix

Severity = Literal["note", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = ("note", "warning", "error")


class WordedFinding(TypedDict):
    """A finding as results and report.json have it."""

    code: str
    severity: Severity
    message: str
    fix: str
    evidence: str


@dataclass(frozen=True)
class Finding:
    """One thing to tell about a node.

    Keep whatever differs from node to node in `evidence`, so that a fleet's findings group by
    `message`.
    """

    code: Code
    severity: Severity
    message: str
    fix: Fix = ""
    evidence: str = ""
    # Another finding, which this one tells more fully.
    restates: Finding | None = field(default=None, compare=False)

    def as_dict(self) -> WordedFinding:
        return {
            "code": self.code.value,
            "severity": self.severity,
            "message": self.message,
            "fix": str(self.fix),
            "evidence": self.evidence,
        }

    def __str__(self) -> str:
        parts = [self.message]
        if self.evidence:
            parts.append(f"[{self.evidence}]")
        if self.fix:
            parts.append(str(self.fix))
        return " ".join(parts)


class Refusal(Exception):
    """The request cannot be met, and nothing has been written."""

    def __init__(self, code: Code, message: str, fix: Fix, evidence: str = "") -> None:
        self.finding = Finding(code, "error", message, fix, evidence)
        super().__init__(str(self.finding))

    @staticmethod
    def of(finding: Finding) -> Refusal:
        return Refusal(finding.code, finding.message, finding.fix, finding.evidence)


class BadInput(Refusal):
    """The request itself is wrong, whatever the node."""

    def __init__(self, message: str, fix: Fix) -> None:
        super().__init__(Code.BAD_INPUT, message, fix)


class NotApplicable(Refusal):
    """The node lacks what the request is about. A module fails; a playbook skips the node."""
