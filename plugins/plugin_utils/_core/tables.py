"""Nested mappings, addressed by a tuple of keys."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils import _limits as limits

Key = tuple[str, ...]


class KeySet:
    """Keys that stand for all that lies above and below them, too."""

    def __init__(self) -> None:
        self._keys: set[Key] = set()
        self._ancestors: set[Key] = set()

    def __bool__(self) -> bool:
        return bool(self._keys)

    def add(self, key: Key) -> None:
        self._keys.add(key)
        self._ancestors.update(_ancestors_of(key))

    def overlaps(self, key: Key) -> bool:
        """Tell whether a key is one of these, or lies above or below one."""
        return key in self._ancestors or not self._keys.isdisjoint([key, *_ancestors_of(key)])


def _ancestors_of(key: Key) -> list[Key]:
    return [key[:length] for length in range(len(key))]


def get(table: Mapping[str, Any], path: Key) -> Any:
    value: Any = table
    for key in path:
        if not isinstance(value, Mapping):
            return None
        value = value.get(key)
    return value


def put(table: dict[str, Any], path: Key, value: Any) -> None:
    for key in path[:-1]:
        if not isinstance(table.get(key), dict):
            table[key] = {}
        table = table[key]
    table[path[-1]] = value


def discard(table: dict[str, Any], path: Key) -> None:
    parent = get(table, path[:-1])
    if isinstance(parent, dict):
        parent.pop(path[-1], None)


def leaves(table: Mapping[str, Any], path: Key = ()) -> Iterator[tuple[Key, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from leaves(value, (*path, key))
        else:
            yield (*path, key), value


def merged(*tables: Mapping[str, Any]) -> dict[str, Any]:
    """Merge the tables key by key, with later ones winning. Lists are replaced."""
    result: dict[str, Any] = {}
    for table in tables:
        _merge_into(result, table)
    return result


def _merge_into(result: dict[str, Any], table: Mapping[str, Any]) -> None:
    for key, value in table.items():
        if not isinstance(value, Mapping):
            result[key] = value
            continue
        if not isinstance(result.get(key), dict):
            result[key] = {}  # a copy, so that the result shares no table
        _merge_into(result[key], value)


def copied(value: Any) -> Any:
    """Return a copy that shares nothing. `copy.deepcopy` would keep what is shared within it."""
    if isinstance(value, dict):
        return {key: copied(item) for key, item in value.items()}
    if isinstance(value, list):
        return [copied(item) for item in value]
    return value


def levels(value: Any) -> Iterator[list[Any]]:
    """Yield a value, then all that it holds directly, and so on down. No depth is too great."""
    level = [value]
    while level:
        yield level
        inside: list[Any] = []
        for each in level:
            if isinstance(each, (dict, list)):
                inside += each.values() if isinstance(each, dict) else each
        level = inside


def is_too_deep(value: Any) -> bool:
    return any(depth > limits.NESTING.most for depth, _level in enumerate(levels(value)))


def as_list(value: Any) -> list[Any]:
    """Return the items of a setting that may be a list, a single value or empty."""
    if isinstance(value, list):
        return value
    return [value] if value else []


def dotted(path: Key) -> str:
    """Return the path as TOML spells it."""
    return ".".join(_quoted_if_needed(key) for key in path)


def _quoted_if_needed(key: str) -> str:
    if any(character in key for character in ".:* "):
        return f'"{key}"'
    return key
