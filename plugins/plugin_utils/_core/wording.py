"""Small pieces of wording that many messages share."""

from __future__ import annotations

from collections.abc import Sequence


def some_of(items: Sequence[str], most: int = 8) -> str:
    """Return the first items with commas between them, and a count of the rest."""
    listed = ", ".join(items[:most])
    if len(items) > most:
        return f"{listed} and {len(items) - most} more"
    return listed
