"""Comparing the plain data of two documents: mappings, lists and scalars."""

from __future__ import annotations

import bisect
import math
from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ...module_utils import _limits as limits
from .text import FormatError, too_deep


class _Match(NamedTuple):
    """The places of one item in an old list and in a new one."""

    old_index: int
    new_index: int


def fingerprint(value: object, depth: int = 0) -> Hashable:
    """Return a value that is equal only for equal data. Key order is ignored, and true is not 1.

    Data that no editor could write is refused.
    """
    if depth > limits.NESTING.most:
        raise too_deep()
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise FormatError("a key is not text; put it in quotes")
        return frozenset((key, fingerprint(item, depth + 1)) for key, item in value.items())
    if isinstance(value, list):
        return ("list", tuple(fingerprint(item, depth + 1) for item in value))
    if isinstance(value, bool):
        return ("bool", value)
    if isinstance(value, float) and math.isnan(value):
        return ("nan",)
    if value is None or isinstance(value, (str, int, float)):
        return value
    raise FormatError(f"a value of type {type(value).__name__} cannot be written; put it in quotes")


def is_same(left: object, right: object) -> bool:
    return left == right and fingerprint(left) == fingerprint(right)


def align(old: Sequence[object], new: Sequence[object]) -> list[int | None]:
    """Return, for each new item, the index of the old item whose place it takes, if there is one.

    The indexes rise. As many items as possible stay where they are, and the other new items fill
    the places that come free between them.
    """
    aligned: list[int | None] = []
    first_free = 0
    for new_index, old_index in unmoved(old, new).items():
        aligned += _fill(range(first_free, old_index), new_index - len(aligned))
        aligned.append(old_index)
        first_free = old_index + 1
    aligned += _fill(range(first_free, len(old)), len(new) - len(aligned))
    return aligned


def unmoved(old: Sequence[object], new: Sequence[object]) -> dict[int, int]:
    """Return the old index, by its new one, of as many items as can stay in their order."""
    return {match.new_index: match.old_index for match in _longest_rising(_matches(old, new))}


def _fill(free_places: range, count: int) -> list[int | None]:
    """Return places for `count` items, with None for those that get none."""
    places: list[int | None] = list(free_places[:count])
    while len(places) < count:
        places.append(None)
    return places


def _matches(old: Sequence[object], new: Sequence[object]) -> list[_Match]:
    """Pair each new item with the first equal old item that is not yet taken."""
    old_indexes: dict[Hashable, deque[int]] = defaultdict(deque)
    for old_index, item in enumerate(old):
        old_indexes[fingerprint(item)].append(old_index)
    matches = []
    for new_index, item in enumerate(new):
        candidates = old_indexes[fingerprint(item)]
        if candidates:
            matches.append(_Match(candidates.popleft(), new_index))
    return matches


def _longest_rising(matches: list[_Match]) -> list[_Match]:
    """Return the longest chain of matches in which the old indexes rise too."""
    # This is patience sorting, since difflib is quadratic on long lists.
    # chain_ends[n] is the lowest match that ends a chain of n + 1.
    chain_ends: list[_Match] = []
    predecessors: dict[_Match, _Match] = {}
    for match in matches:
        length = bisect.bisect(chain_ends, match)
        if length > 0:
            predecessors[match] = chain_ends[length - 1]
        if length == len(chain_ends):
            chain_ends.append(match)
        else:
            chain_ends[length] = match
    if not chain_ends:
        return []

    chain = [chain_ends[-1]]
    while chain[-1] in predecessors:
        chain.append(predecessors[chain[-1]])
    chain.reverse()
    return chain
