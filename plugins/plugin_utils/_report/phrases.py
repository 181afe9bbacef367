"""Small phrases that the parts of the summary share."""

from __future__ import annotations

from collections.abc import Sequence, Sized

from .._core.wording import some_of

_NAMES_SHOWN = 5


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count} {noun}s"


def node_count(nodes: Sized) -> str:
    return counted(len(nodes), "node")


def node_names(nodes: Sequence[str]) -> str:
    return some_of(nodes, _NAMES_SHOWN)


def left_out_lines(left_out: Sized, what: str) -> list[str]:
    """Return the line that ends a shortened list, or no line if nothing was left out."""
    if not left_out:
        return []
    return [f"  ... and {len(left_out)} more {what}"]
