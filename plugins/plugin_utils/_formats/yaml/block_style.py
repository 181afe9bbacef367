"""Changing YAML whose structure is given by indentation."""

from __future__ import annotations

from ..compare import is_same
from ..splice import Splice
from ..text import line_start, next_line_start
from .entries import WantedEntry, wanted_entries
from .flow_style import edit_flow
from .layout import Layout, has_entries, spell_inline
from .tree import Node


def edit_block(layout: Layout, old: Node, new: object) -> list[Splice]:
    """Return the splices that make a mapping or a list in block style hold `new`."""
    starts = layout.entry_starts(old)
    column = layout.column(starts[0])
    entries = wanted_entries(layout.document, old, new)

    splices = []
    # A new key goes after the last old entry, and a new item after the item before it.
    insert_after = old.entries[-1].value if isinstance(new, dict) else None
    for entry in entries:
        if entry.old_index is None:
            splices.append(_insertion(layout, entry, insert_after, starts[0]))
            continue
        key, old_value = old.entries[entry.old_index]
        if key:
            indicator = layout.skeleton.find(":", key.end)
        else:
            indicator = starts[entry.old_index]
            insert_after = old_value
        splices += _edit_value(layout, old_value, entry.value, indicator, column)

    kept_indexes = {entry.old_index for entry in entries}
    for index, old_entry in enumerate(old.entries):
        if index not in kept_indexes:
            end = next_line_start(layout.text, old_entry.value.end)
            splices.append(_removal(layout, starts[index], end, column))
    return splices


def _insertion(layout: Layout, entry: WantedEntry, after: Node | None, first_start: int) -> Splice:
    """Return a splice that adds an entry below a value, or else before the first entry."""
    column = layout.column(first_start)
    if entry.key is None:
        lines = layout.spell_block([entry.value], column)
    else:
        lines = layout.spell_block({entry.key: entry.value}, column)

    if after is None:
        # The new entry takes over the start of the line, and the old first one is indented anew.
        return Splice(first_start, first_start, lines[column:] + " " * column)
    position = next_line_start(layout.text, after.end)
    return Splice(position, position, lines)


def _removal(layout: Layout, start: int, end: int, column: int) -> Splice:
    """Return a splice that removes an entry's lines, and leaves their comments."""
    comments = _comment_lines(layout, start, end, column)
    line = start - column
    enclosing_dashes = layout.text[line:start].rstrip()
    if enclosing_dashes:
        return Splice(line + len(enclosing_dashes), end, layout.newline + comments)
    return Splice(line, end, comments)


def _edit_value(
    layout: Layout, old: Node, new: object, indicator: int, column: int
) -> list[Splice]:
    """Return the splices for one entry's value. `indicator` is the offset of its colon or dash."""
    if is_same(old.data, new):
        return []
    if old.entries and isinstance(new, type(old.data)):
        if old.flow:
            return [Splice(old.start, old.end, edit_flow(layout, old, new))]
        if new:
            return edit_block(layout, old, new)

    is_on_indicator_line = old.start < old.end < next_line_start(layout.text, indicator)
    if is_on_indicator_line and not has_entries(new):
        return [Splice(old.start, old.end, spell_inline(new))]
    return [_replacement(layout, old, new, indicator, column)]


def _replacement(layout: Layout, old: Node, new: object, indicator: int, column: int) -> Splice:
    """Return a splice that writes all after a colon or dash anew, and keeps the comments."""
    second_line = next_line_start(layout.text, indicator)
    end = next_line_start(layout.text, max(old.end, indicator))
    comments = ""
    for comment_start, comment_end in layout.comments_between(indicator, second_line):
        comments += " " + layout.text[comment_start:comment_end]
    comments += layout.newline + _comment_lines(layout, second_line, end, column)

    if not has_entries(new):
        return Splice(indicator + 1, end, f" {spell_inline(new)}{comments}")
    is_list_under_key = isinstance(new, list) and layout.text[indicator] == ":"
    indent = layout.list_indent if is_list_under_key else layout.mapping_indent
    return Splice(indicator + 1, end, comments + layout.spell_block(new, column + indent))


def _comment_lines(layout: Layout, start: int, end: int, column: int) -> str:
    """Return the comments of a stretch as lines. One that followed a value moves to `column`."""
    text = layout.text
    lines = ""
    for comment_start, comment_end in layout.comments_between(start, end):
        before_comment = text[line_start(text, comment_start) : comment_start]
        indent = " " * column if before_comment.strip() else before_comment
        lines += indent + text[comment_start:comment_end] + layout.newline
    return lines
