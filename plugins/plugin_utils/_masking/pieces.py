"""The keys, values and comments of a file, as each format's scanner finds them.

A scanner makes one pass, and does not need the file to be valid. Whatever it does not see to be a
key or punctuation comes out as a value with no key, and is therefore hidden.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from .._core.secrets import Place, Span

TOP = Place()

_QUOTES = ('"""', "'''", '"', "'")


class Piece(NamedTuple):
    kind: Literal["key", "value", "comment", "secret"]
    start: int
    end: int
    place: Place = TOP


Scanner = Callable[[str], Iterator[Piece]]


def unquoted(text: str, start: int, end: int) -> Span:
    """Return the span inside the quotes, if it has them."""
    for quote in _QUOTES:
        has_room = end - start >= 2 * len(quote)
        if has_room and text.startswith(quote, start) and text.endswith(quote, start, end):
            return start + len(quote), end - len(quote)
    return start, end


def comment(text: str, start: int, end: int) -> Piece:
    """Return the comment's words, without the sign that opens it."""
    words = text[start:end].lstrip("#;/ \t")
    return Piece("comment", end - len(words), end)
