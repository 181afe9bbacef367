"""What we tell an operator: findings, and the refusal that carries one."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Literal

Severity = Literal["note", "warning", "error"]
SEVERITIES: tuple[Severity, ...] = ("note", "warning", "error")


@dataclass(frozen=True)
class Finding:
    """Keep whatever differs from node to node in `evidence`, so that a fleet's findings group by `message`."""

    code: str
    severity: Severity
    message: str
    fix: str = ""
    evidence: str = ""

    def as_dict(self) -> dict[str, str]:
        return asdict(self)

    def __str__(self) -> str:
        evidence = f"[{self.evidence}]" if self.evidence else ""
        return " ".join(part for part in (self.message, evidence, self.fix) if part)


class Refusal(Exception):
    """The request cannot be met, and nothing has been written."""

    def __init__(self, code: str, message: str, fix: str, evidence: str = "") -> None:
        self.finding = Finding(code, "error", message, fix, evidence)
        super().__init__(str(self.finding))


class BadInput(Refusal):
    """The request itself is wrong, whatever the node."""

    def __init__(self, message: str, fix: str) -> None:
        super().__init__("bad-input", message, fix)
