"""Cutting changes into a text, so that the rest of it stays as it is."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

# The start and end offsets of a stretch of text.
Span = tuple[int, int]


class Splice(NamedTuple):
    """The text that takes the place of what stands between two offsets."""

    start: int
    end: int
    text: str


class Item(NamedTuple):
    """The text of one item of an edited collection."""

    # The index of the old item whose place it takes, or None if it is new.
    old_index: int | None
    text: str


def apply(text: str, splices: Iterable[Splice]) -> str:
    """Make every splice. Insertions at one place keep the order in which they were given."""
    pieces = []
    position = 0
    for splice in sorted(splices, key=lambda splice: (splice.start, splice.end)):
        pieces.append(text[position : splice.start])
        pieces.append(splice.text)
        position = max(position, splice.end)
    pieces.append(text[position:])
    return "".join(pieces)


def separator_before(old_spans: Sequence[Span], index: int) -> Span:
    """Return the stretch between an item and the one before it."""
    _previous_start, previous_end = old_spans[index - 1]
    start, _end = old_spans[index]
    return previous_end, start


def join_items(text: str, old_spans: Sequence[Span], items: Sequence[Item], comma: str) -> str:
    """Join items. An old one keeps the separator that stood before it; the others get `comma`."""
    if not items:
        return ""
    pieces = [items[0].text]
    for item in items[1:]:
        if item.old_index is None or item.old_index == 0:
            pieces.append(comma)
        else:
            start, end = separator_before(old_spans, item.old_index)
            pieces.append(text[start:end])
        pieces.append(item.text)
    return "".join(pieces)
