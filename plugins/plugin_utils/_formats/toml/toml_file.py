"""The smallest edit to a TOML file.

tomlkit parses, renders and edits each statement. Whole tables are added and removed here, statement by statement,
because tomlkit drops the comments inside a table that it deletes, and cannot place a new one among its siblings.
"""

from __future__ import annotations

import copy
import functools
import re
from collections.abc import Mapping
from typing import Any

from ..text import FormatError, newline_of
from .statements import Key, Statements, parse


def load(text: str) -> dict[str, Any]:
    return copy.deepcopy(_load(text))


@functools.lru_cache(maxsize=4096)
def _load(text: str) -> dict[str, Any]:
    data: dict[str, Any] = parse(text).unwrap()
    return data


def update(text: str, wanted: dict[str, Any], ordered: str | None = None) -> str:
    """`text`, changed to hold `wanted`.

    A table that is left empty may vanish, unless it is the top-level one named by `ordered`, whose tables are also
    kept in the wanted order and written as headers.
    """
    current = _load(text)
    if _same(current, wanted) and _order(current, ordered) == _order(wanted, ordered):
        return text
    statements = Statements(text)
    if ordered and ordered in wanted:
        current = _arrange(statements, current, wanted, ordered)
    _update_table(statements, (), current, wanted)
    if ordered and wanted.get(ordered) == {} and not statements.defines((ordered,)):
        statements.add_table((ordered,))
    edited = statements.render(newline_of(text))
    try:
        result = _load(edited)
    except FormatError:
        result = None
    if (
        result is None
        or not _same(_pruned(result), _pruned(wanted))
        or _order(result, ordered) != _order(wanted, ordered)
    ):
        raise FormatError("its layout is too unusual to edit safely")
    return edited


def _arrange(
    statements: Statements, current: dict[str, Any], wanted: dict[str, Any], name: str
) -> dict[str, Any]:
    """Rename or drop tables until those that are left stand in the wanted order."""
    tables, order = dict(current.get(name, {})), list(wanted[name])
    if len(tables) == len(order):
        for old, new in zip(list(tables), order, strict=True):
            if old not in order and new not in tables and statements.rename_table((name, old), new):
                tables = {new if key == old else key: value for key, value in tables.items()}
    reached = -1
    for key in [key for key in tables if key in order]:
        if order.index(key) > reached:
            reached = order.index(key)
        else:
            statements.remove((name, key))
            del tables[key]
    return {**current, name: tables} if name in current else current


def _update_table(
    statements: Statements, path: Key, current: Mapping[str, Any], wanted: Mapping[str, Any]
) -> None:
    keys = list(wanted)
    for position, (key, value) in enumerate(wanted.items()):
        here = (*path, key)
        if key in current and _same(current[key], value):
            continue
        if key in current and isinstance(current[key], dict) and isinstance(value, dict):
            _update_table(statements, here, current[key], value)
            continue
        if key in current and (_is_table(current[key]) or isinstance(value, dict)):
            statements.remove(here)
        if isinstance(value, dict):
            following = next(
                (later for later in keys[position + 1 :] if isinstance(current.get(later), dict)),
                None,
            )
            statements.add(
                here, value, before=(*path, following) if following is not None else None
            )
        else:
            statements.set(here, value)
    for key in current.keys() - wanted.keys():
        statements.remove((*path, key))


def _is_table(value: Any) -> bool:
    return isinstance(value, dict) or (
        isinstance(value, list) and any(isinstance(item, dict) for item in value)
    )


def _order(data: Mapping[str, Any], name: str | None) -> list[str]:
    return list(data.get(name, ())) if name else []


def _same(one: Any, other: Any) -> bool:
    """Equality in which true is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(
            _same(value, other[key]) for key, value in one.items()
        )
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return type(one) is type(other) and repr(one) == repr(other)


def _pruned(table: Mapping[str, Any]) -> dict[str, Any]:
    items = (
        (key, _pruned(value) if isinstance(value, dict) else value) for key, value in table.items()
    )
    return {key: value for key, value in items if value != {}}


def parse_key(text: str) -> Key:
    """The parts of a dotted key such as `plugins."io.containerd.grpc.v1.cri".sandbox_image`."""
    if re.search(r"[\r\n]", text):
        raise FormatError("a key cannot span lines")
    statements = Statements(f"[{text}]\n")
    if (
        len(statements.items) != 1
        or statements.items[0].kind != "table"
        or statements.items[0].comment
    ):
        raise FormatError("it is not a dotted key")
    return statements.items[0].path


def line_of(text: str, path: Key) -> int | None:
    """The line that first defines a key or anything under it."""
    return Statements(text).line_of(lambda statement: statement.path[: len(path)] == path)


def first_dotted_key(text: str) -> int | None:
    return Statements(text).line_of(
        lambda statement: len(statement.path) - len(statement.table) > 1
    )
