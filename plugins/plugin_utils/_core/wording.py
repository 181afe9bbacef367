"""Small pieces of wording that many messages share."""

from __future__ import annotations

import re
from collections.abc import Sequence

_END_OF_SENTENCE = re.compile(r"(?<=\.) (?=[A-Z])")


def first_sentence(text: str) -> str:
    return _END_OF_SENTENCE.split(text, maxsplit=1)[0]


def some_of(items: Sequence[str], most: int = 8) -> str:
    """Return the first items with commas between them, and a count of the rest."""
    listed = ", ".join(items[:most])
    if len(items) > most:
        return f"{listed} and {len(items) - most} more"
    return listed
