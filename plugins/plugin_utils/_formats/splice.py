"""Comparing plain data, and cutting changes into the text that it came from."""

from __future__ import annotations

import bisect
import math
import re
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from .text import FormatError, line_at

MAX_DEPTH = 100
TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep"


class Splice(NamedTuple):
    start: int
    end: int
    text: str


def apply(text: str, splices: Iterable[Splice]) -> str:
    """Make every splice. Insertions at one place keep the order in which they were given."""
    pieces = []
    position = 0
    for splice in sorted(splices, key=lambda splice: splice[:2]):
        pieces += [text[position : splice.start], splice.text]
        position = max(position, splice.end)
    return "".join([*pieces, text[position:]])


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def next_line(text: str, offset: int) -> int:
    return text.find("\n", offset) + 1 or len(text)


def refuse_bare_carriage_return(text: str) -> None:
    if match := re.search(r"\r(?!\n)", text):
        reason = "a line ends with a carriage return alone; save the file with Unix line ends"
        raise FormatError(reason, line_at(text, match.start()))


def identity(value: Any, depth: int = 0) -> Hashable:
    """Equal for equal data only: key order does not count, and true is not 1."""
    if depth > MAX_DEPTH:
        raise FormatError(TOO_DEEP)
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise FormatError("a key is not text; put it in quotes")
        return frozenset((key, identity(item, depth + 1)) for key, item in value.items())
    if isinstance(value, list):
        return ("list", *(identity(item, depth + 1) for item in value))
    if isinstance(value, bool):
        return ("bool", value)
    if isinstance(value, float) and math.isnan(value):
        return ("nan",)
    if value is None or isinstance(value, (str, int, float)):
        return value
    raise FormatError(f"a value of type {type(value).__name__} cannot be written; put it in quotes")


def same(one: Any, other: Any) -> bool:
    return bool(one == other) and identity(one) == identity(other)


def align(old: Sequence[Any], new: Sequence[Any]) -> list[int | None]:
    """For each new item, the index of the old one whose place it takes, if any. Indexes rise."""
    old_ids, new_ids = [identity(item) for item in old], [identity(item) for item in new]
    places: dict[Hashable, deque[int]] = defaultdict(deque)
    for index, item in enumerate(old_ids):
        places[item].append(index)
    matches = [
        (places[item].popleft(), index) for index, item in enumerate(new_ids) if places[item]
    ]
    aligned: list[int | None] = []
    free = 0
    for old_index, new_index in [*_longest_rising(matches), (len(old), len(new))]:
        spare = iter(range(free, old_index))
        aligned += [next(spare, None) for _index in range(len(aligned), new_index)]
        aligned.append(old_index)
        free = old_index + 1
    return aligned[:-1]


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    # difflib is quadratic on long lists.
    ends: list[tuple[int, int]] = []
    before = {}
    for pair in pairs:
        length = bisect.bisect(ends, pair)
        before[pair] = ends[length - 1] if length else None
        ends[length : length + 1] = [pair]
    chain = []
    link = ends[-1] if ends else None
    while link:
        chain.append(link)
        link = before[link]
    return chain[::-1]


def rejoin(
    text: str, spans: Sequence[tuple[int, int]], items: Sequence[tuple[int | None, str]], comma: str
) -> str:
    """Join items, each with its old index if it had one. Old items keep the separator that stood before them."""
    pieces = []
    for index, item in items:
        pieces += [text[spans[index - 1][1] : spans[index][0]] if index else comma, item]
    return "".join(pieces[1:])
