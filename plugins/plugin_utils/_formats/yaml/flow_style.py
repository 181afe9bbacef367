"""Changing YAML that stands between brackets."""

from __future__ import annotations

from ..compare import is_same
from ..splice import Item, Span, join_items, separator_before
from .entries import WantedEntry, wanted_entries
from .layout import Layout, spell_inline, spell_inline_entry
from .tree import Node


def edit_flow(layout: Layout, old: Node, new: object) -> str:
    """Return the text that takes the place of a node in flow style."""
    if is_same(old.data, new):
        return layout.text[old.start : old.end]
    # The mapping in `[a: 1]` has no brackets of its own.
    if old.entries and isinstance(new, type(old.data)) and layout.skeleton[old.end - 1] in "]}":
        return _edit_collection(layout, old, new)
    return _comments(layout, old.start, old.end) + spell_inline(new)


def _edit_collection(layout: Layout, old: Node, new: object) -> str:
    starts = layout.entry_starts(old)
    ends = [entry.value.end for entry in old.entries]
    old_spans = list(zip(starts, ends, strict=True))
    opening = layout.text[old.start : starts[0]]
    closing = layout.text[ends[-1] : old.end]

    items = []
    for entry in wanted_entries(layout.document, old, new):
        items.append(Item(entry.old_index, _entry_text(layout, old, entry, starts)))
    if not items:
        opening_bracket = layout.skeleton[old.start : starts[0]].rstrip()
        closing_bracket = closing[-1]
        return opening_bracket + _comments(layout, old.start, old.end) + closing_bracket

    comma = ", "
    if "\n" in opening:
        comma = "," + layout.newline + " " * layout.column(starts[0])
    body = join_items(layout.text, old_spans, items, comma)
    return opening + body + _orphaned_comments(layout, old_spans, items) + closing


def _entry_text(layout: Layout, collection: Node, entry: WantedEntry, starts: list[int]) -> str:
    if entry.old_index is None:
        if entry.key is None:
            return spell_inline(entry.value)
        return spell_inline_entry(entry.key, entry.value)

    key, old_value = collection.entries[entry.old_index]
    if key and old_value.start == old_value.end and entry.value is not None:
        # The key had no value, and so perhaps no colon.
        return f"{layout.text[key.start : key.end]}: {spell_inline(entry.value)}"
    before_value = layout.text[starts[entry.old_index] : old_value.start]
    return before_value + edit_flow(layout, old_value, entry.value)


def _orphaned_comments(layout: Layout, old_spans: list[Span], items: list[Item]) -> str:
    """Return the comments of the old items that go, and of the separators that go."""
    kept_items = {item.old_index for item in items}
    # A separator stays with the old item after it, unless that item now comes first.
    kept_separators = {item.old_index for item in items[1:]}
    comments = ""
    for index, span in enumerate(old_spans):
        if index > 0 and index not in kept_separators:
            comments += _comments(layout, *separator_before(old_spans, index))
        if index not in kept_items:
            comments += _comments(layout, *span)
    return comments


def _comments(layout: Layout, start: int, end: int) -> str:
    """Return the comments of a stretch, in a form that can stand before any token in brackets."""
    comments = ""
    for comment_start, comment_end in layout.comments_between(start, end):
        indent = " " * layout.column(comment_start)
        comments += " " + layout.text[comment_start:comment_end] + layout.newline + indent
    return comments
