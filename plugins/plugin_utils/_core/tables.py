"""Nested mappings, addressed by a tuple of keys."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

Key = tuple[str, ...]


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
        for key, value in table.items():
            earlier = result.get(key)
            if not isinstance(value, Mapping):
                result[key] = value
            elif isinstance(earlier, dict):
                result[key] = merged(earlier, value)
            else:
                result[key] = merged(value)  # a copy, so that the result shares no table
    return result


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
