"""What an upgrade would do to a node."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from .fixes import RunPlaybook
from .tables import Key

# Something stops working, or it may and nothing can tell, or it goes on working in another way.
Effect = Literal["breaks", "may_break", "differs"]


@dataclass(frozen=True)
class Break:
    """Two are the same if `what` is."""

    what: str  # a clause that follows "With containerd 2.1,", and is alike on all nodes
    steps: str = field(compare=False)  # for where no remedy works
    evidence: str = field(default="", compare=False)
    effect: Effect = field(default="breaks", compare=False)
    keys: tuple[Key, ...] = field(default=(), compare=False)  # the settings that decide it
    remedy: RunPlaybook | None = field(default=None, compare=False)  # not yet rehearsed
