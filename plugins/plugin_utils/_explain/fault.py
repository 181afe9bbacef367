"""What one record says is wrong, before repeats are folded."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from .._core.catalogue import Code
from .._core.findings import Severity
from .._core.fixes import Fix
from .evidence import excerpt


@dataclass(frozen=True)
class Fault:
    code: Code
    severity: Severity
    message: str
    fix: Fix
    text: str
    shown_by: Callable[[str], object] = field(repr=False)
    """Tells whether a piece of `text` shows the fault, to choose the evidence."""
    image: str | None = None
    registry: str | None = None
    cause: Code | None = None
    origin: str | None = None
    """The scheme and host that a program other than a runtime failed to verify."""
    from_ctr: bool = False
    is_late: bool = False
    """A look at the manifest cannot show it."""
    layer_store: str | None = None
    """The scheme and host, other than the registry's, from which layers failed to come."""

    @property
    def evidence(self) -> str:
        return excerpt(self.text, self.shown_by)
