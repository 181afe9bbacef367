"""Spelling TOML's keys and values, and changing what one assignment holds."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping
from typing import Any

from ..._core.tables import Key
from .statements import Statement, comments_in, parse

# If it is missing, parse() has refused before anything here runs.
with contextlib.suppress(ImportError):
    import tomlkit

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f\x7f]')


def spell_key(path: Key) -> str:
    return ".".join(spell_key_part(part) for part in path)


def spell_key_part(part: str) -> str:
    if _BARE_KEY.fullmatch(part):
        return part
    return spell_value(part)


def spell_value(value: Any) -> str:
    """Return a value as TOML on one line."""
    if isinstance(value, Mapping):
        pairs = [f"{spell_key_part(key)} = {spell_value(item)}" for key, item in value.items()]
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(spell_value(item) for item in value) + "]"
    if isinstance(value, str) and _NEEDS_ESCAPE.search(value):
        # tomlkit writes escapes from TOML 1.1, such as \e, that no containerd reads.
        return '"' + _NEEDS_ESCAPE.sub(_escape, value) + '"'
    return str(tomlkit.item(value).as_string())


def _escape(match: re.Match[str]) -> str:
    character = match[0]
    if character in '"\\':
        return "\\" + character
    return f"\\u{ord(character):04x}"


def edit_assignment(assignment: Statement, path: Key, value: Any) -> None:
    """Set an assignment's value, or a key of its inline table. With None, remove that key."""
    document = parse(assignment.text)
    *table_names, key = path[len(assignment.table) :]
    table: Any = document
    for name in table_names:
        table = table[name]

    if value is None:
        del table[key]
    elif isinstance(value, list) and isinstance(table.get(key), list):
        _edit_array(table[key], value)
    else:
        table[key] = tomlkit.value(spell_value(value))

    edited = document.as_string()
    newline = "\n"
    if "\r\n" in assignment.text:
        newline = "\r\n"
        edited = re.sub(r"(?<!\r)\n", newline, edited)
    assignment.text = _lost_comments(assignment, edited, newline) + edited


def _lost_comments(assignment: Statement, edited: str, newline: str) -> str:
    """Return a line for each comment that the edit has dropped from an assignment."""
    kept_comments = comments_in(edited)
    lines = ""
    for comment in comments_in(assignment.text):
        if comment not in kept_comments:
            lines += assignment.indent + comment + newline
    return lines


def _edit_array(array: tomlkit.items.Array, wanted: list[Any]) -> None:
    """Change an array item by item, so that the other items keep their lines and quotes."""
    for index in reversed(range(len(array))):
        if array.unwrap()[index] not in wanted:
            del array[index]
    for index, item in enumerate(wanted):
        # repr() tells true from 1.
        if index >= len(array) or repr(array.unwrap()[index]) != repr(item):
            array.insert(index, tomlkit.value(spell_value(item)))
    while len(array) > len(wanted):
        del array[-1]
