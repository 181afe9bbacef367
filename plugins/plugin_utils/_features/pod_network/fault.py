"""What a check finds: a fault, with a fix of ours or with advice for the operator."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..._core.findings import Severity
from ..._core.fixes import Fix
from .fix_builder import FixBuilder


@dataclass(frozen=True)
class AutomaticFix:
    description: str  # a sentence that says what it does
    add_to: Callable[[FixBuilder], None]
    opens_firewall: bool = False  # to the pod range
    can_be_proven: bool = True  # pods' answers show that it works


@dataclass(frozen=True, kw_only=True)
class Fault:
    """It has either an `automatic_fix` or `advice`."""

    message: str
    evidence: str = ""
    severity: Severity = "warning"
    automatic_fix: AutomaticFix | None = None
    advice: Fix = ""  # what the operator can do
