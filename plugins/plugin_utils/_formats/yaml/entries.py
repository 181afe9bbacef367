"""Which entries an edited YAML collection has, and which old entry each of them continues."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..compare import align, is_same
from .tree import Document, Node


class WantedEntry(NamedTuple):
    # The index of the old entry whose place it takes, or None if it is new.
    old_index: int | None
    # None for an item of a list, and for a merge key.
    key: str | None
    value: object


def wanted_entries(document: Document, old: Node, new: Any) -> list[WantedEntry]:
    """Return the entries that make a collection hold `new`, in the order of the edited text."""
    if not isinstance(new, list):
        return _mapping_entries(document, old, new)
    old_indexes = align(old.data, new)
    return [WantedEntry(index, None, item) for index, item in zip(old_indexes, new, strict=True)]


def _mapping_entries(document: Document, old: Node, new: dict[str, Any]) -> list[WantedEntry]:
    old_keys = [_name_of_key(document, entry.key) for entry in old.entries]
    last_index_of_key = {key: index for index, key in enumerate(old_keys)}

    entries = []
    for index, key in enumerate(old_keys):
        old_value = old.entries[index].value.data
        if key is None:
            entries.append(WantedEntry(index, None, old_value))
        elif key in new:
            # Only the last of equal keys counts, so the others stay as they are.
            value = new[key] if index == last_index_of_key[key] else old_value
            entries.append(WantedEntry(index, key, value))

    for key, value in new.items():
        if key in last_index_of_key:
            continue
        comes_from_merge_key = key in old.data and is_same(old.data[key], value)
        if not comes_from_merge_key:
            entries.append(WantedEntry(None, key, value))
    return entries


def _name_of_key(document: Document, key: Node | None) -> str | None:
    if key is None or document.is_merge_key(key):
        return None
    return key.spelling
