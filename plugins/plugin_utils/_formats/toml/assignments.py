"""Spelling TOML's keys and values, and changing what one assignment holds."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping
from typing import Any

from ..._core.tables import Key
from ..compare import unmoved
from .arrays import edit_array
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


class AssignmentEditor:
    """Sets an assignment's value, or any number of keys in its inline table, with one parse."""

    def __init__(self, assignment: Statement) -> None:
        self._assignment = assignment
        self._document = parse(assignment.text)

    def set(self, path: Key, value: Any) -> None:
        """With None, remove the key."""
        *table_names, key = path[len(self._assignment.table) :]
        table: Any = self._document
        for name in table_names:
            table = table[name]

        if value is None:
            del table[key]
        elif isinstance(value, list) and isinstance(table.get(key), list):
            table[key] = tomlkit.value(_edited_array(table[key], value))
        else:
            table[key] = tomlkit.value(spell_value(value))

    def text(self) -> str:
        edited = self._document.as_string()
        newline = "\n"
        if "\r\n" in self._assignment.text:
            newline = "\r\n"
            edited = re.sub(r"(?<!\r)\n", newline, edited)
        return _lost_comments(self._assignment, edited, newline) + edited


def _lost_comments(assignment: Statement, edited: str, newline: str) -> str:
    """Return a line for each comment that the edit has dropped from an assignment."""
    kept = set(comments_in(edited))
    lost = [comment for comment in comments_in(assignment.text) if comment not in kept]
    indent = assignment.indent
    return "".join(indent + comment + newline for comment in lost)


def _edited_array(array: tomlkit.items.Array, wanted: list[Any]) -> str:
    # repr() tells true from 1.
    old_indexes = unmoved([repr(item) for item in array.unwrap()], [repr(item) for item in wanted])
    items = [
        old_indexes[index] if index in old_indexes else spell_value(item)
        for index, item in enumerate(wanted)
    ]
    return edit_array(array.as_string(), items)
