"""Nested mappings, addressed by a tuple of keys."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

Key = tuple[str, ...]


def get(table: Mapping[str, Any], path: Key) -> Any:
    value: Any = table
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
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
    """Key by key, later ones winning. Lists are replaced."""
    result: dict[str, Any] = {}
    for table in tables:
        for key, value in table.items():
            old = result.get(key)
            result[key] = (
                merged(old if isinstance(old, dict) else {}, value)
                if isinstance(value, Mapping)
                else value
            )
    return result


def dotted(path: Key) -> str:
    return ".".join(f'"{key}"' if set(key) & set(".:* ") else key for key in path)
