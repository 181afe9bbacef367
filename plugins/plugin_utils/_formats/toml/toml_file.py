"""Read TOML, and change it without disturbing the rest.

tomlkit parses, renders and edits each statement. Whole tables, and the items of arrays, are added
and removed by our own editor, because tomlkit drops the comments inside a table that it deletes,
cannot place a new one among its siblings, and goes over a whole array for each item.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from ..._core.tables import Key, copied
from ..text import FormatError, is_utf8, require_utf8
from .editor import Editor
from .statements import (
    KEY_ON_HEADER_LINE,
    comments_in,
    is_under,
    numbered,
    parse_data,
    split,
    without_comments,
)


def load(text: str) -> dict[str, Any]:
    """Return the data that the text holds, which the caller may change.

    A comment may be in any encoding.
    """
    data: dict[str, Any] = copied(_load_shared(text))
    return data


def update(text: str, wanted: dict[str, Any], ordered: str | None = None) -> str:
    """Return the text with the least change that makes it hold `wanted`.

    A table that is left empty may vanish. The top-level table that `ordered` names does not, and
    the tables inside it are kept in the wanted order and written as headers.
    """
    current = _load_shared(text)
    if _is_same(current, wanted) and _has_same_order(current, wanted, ordered):
        return text

    editor = Editor(text)
    if ordered and ordered in wanted and ordered in current:
        arranged = _arrange_tables(editor, ordered, current[ordered], wanted[ordered])
        current = {**current, ordered: arranged}
    _update_table(editor, (), current, wanted)
    if ordered and wanted.get(ordered) == {} and not editor.defines((ordered,)):
        editor.add_header((ordered,))

    edited = editor.text()
    if not _reads_back(edited, wanted, ordered):
        raise FormatError("its layout is too unusual to edit safely")
    return edited


def parse_key(text: str) -> Key:
    """Return the parts of a dotted key, such as `plugins."io.containerd.grpc.v1.cri".cni`."""
    if "\r" in text or "\n" in text:
        raise FormatError("a key cannot span lines")
    [header] = split(f"[{text}]\n")
    if header.kind != "table" or not header.path or comments_in(header.text):
        raise FormatError("it is not a dotted key")
    return header.path


def line_of(text: str, path: Key) -> int | None:
    """Return the line that first defines a key or anything under it."""
    for line, statement in numbered(split(text)):
        if is_under(statement.path, path):
            return line
    return None


def headers(text: str) -> list[Key]:
    """Return the tables that have a `[header]`, as opposed to inline and dotted ones."""
    return [statement.path for statement in split(text) if statement.kind == "table"]


def first_dotted_key(text: str) -> int | None:
    """Return the line of the first assignment whose key has several parts."""
    for line, statement in numbered(split(text)):
        if len(statement.path) > len(statement.table) + 1:
            return line
    return None


def has_key_on_header_line(text: str) -> bool:
    return any(KEY_ON_HEADER_LINE.match(line) for line in text.split("\n"))


@functools.lru_cache(maxsize=4096)
def _load_shared(text: str) -> dict[str, Any]:
    """Return cached data, which must not be changed."""
    if not is_utf8(text):
        require_utf8(without_comments(text))
    return parse_data(text)


def _arrange_tables(
    editor: Editor, parent: str, current: Mapping[str, Any], wanted: Mapping[str, Any]
) -> dict[str, Any]:
    """Rename or remove tables until the rest stand in the wanted order, and return the rest."""
    tables = dict(current)
    if len(current) == len(wanted):
        tables = {}
        for old_name, new_name in zip(current, wanted, strict=True):
            is_replaced = old_name not in wanted and new_name not in current
            if is_replaced and editor.has_header((parent, old_name)):
                editor.rename_table((parent, old_name), new_name)
                tables[new_name] = current[old_name]
            else:
                tables[old_name] = current[old_name]

    positions = {name: position for position, name in enumerate(wanted)}
    last_position = -1
    for name in list(tables):
        if name not in wanted:
            continue
        if positions[name] > last_position:
            last_position = positions[name]
        else:
            # It is added again later, in its right place.
            editor.remove((parent, name))
            del tables[name]
    return tables


def _update_table(
    editor: Editor, path: Key, current: Mapping[str, Any], wanted: Mapping[str, Any]
) -> None:
    followers = _next_present_tables(path, current, wanted)
    for key, value in wanted.items():
        key_path = (*path, key)
        if key in current:
            old_value = current[key]
            if _is_same(old_value, value):
                continue
            if isinstance(old_value, dict) and isinstance(value, dict):
                _update_table(editor, key_path, old_value, value)
                continue
            if _is_table_or_array_of_tables(old_value) or isinstance(value, dict):
                editor.remove(key_path)

        if isinstance(value, dict):
            editor.add_table(key_path, value, before=followers[key])
        else:
            editor.set_value(key_path, value)

    for key in current.keys() - wanted.keys():
        editor.remove((*path, key))


def _next_present_tables(
    path: Key, current: Mapping[str, Any], wanted: Mapping[str, Any]
) -> dict[str, Key | None]:
    """Return, for each wanted key, the first that is wanted after it and is a table already."""
    followers = {}
    follower: Key | None = None
    for key in reversed(list(wanted)):
        followers[key] = follower
        if isinstance(current.get(key), dict):
            follower = (*path, key)
    return followers


def _is_table_or_array_of_tables(value: object) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) for item in value)
    return isinstance(value, dict)


def _reads_back(edited: str, wanted: Mapping[str, Any], ordered: str | None) -> bool:
    try:
        data = _load_shared(edited)
    except FormatError:
        return False
    if not _is_same(_without_empty_tables(data), _without_empty_tables(wanted)):
        return False
    return _has_same_order(data, wanted, ordered)


def _has_same_order(left: Mapping[str, Any], right: Mapping[str, Any], ordered: str | None) -> bool:
    if not ordered:
        return True
    return list(left.get(ordered, ())) == list(right.get(ordered, ()))


def _is_same(left: object, right: object) -> bool:
    """Compare by TOML's types, in which true, 1 and 1.0 all differ."""
    if isinstance(left, dict) and isinstance(right, dict):
        if left.keys() != right.keys():
            return False
        return all(_is_same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        if len(left) != len(right):
            return False
        return all(_is_same(item, right[index]) for index, item in enumerate(left))
    return type(left) is type(right) and repr(left) == repr(right)


def _without_empty_tables(table: Mapping[str, Any]) -> dict[str, Any]:
    pruned = {}
    for key, value in table.items():
        if isinstance(value, dict):
            value = _without_empty_tables(value)
        if value != {}:
            pruned[key] = value
    return pruned
