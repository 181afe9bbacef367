"""Changing an array so that the items which stay keep their lines, quotes and comments."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from ..text import skip
from .statements import STRING

_BLANKS_AND_COMMENTS = re.compile(r"(?:\s+|#[^\r\n]*)*")
_COMMENT_LINES = re.compile(r"(?:\s*#[^\r\n]*)*")
_COMMENT_ON_SAME_LINE = re.compile(r"[ \t]*#[^\r\n]*")
_TOKEN = re.compile(rf"{STRING}|#[^\r\n]*|[\[\]{{}},]|[^\s\[\]{{}},#\"']+")


class _Item(NamedTuple):
    above: str  # the comments on lines of their own, each with the line end before it
    lead: str  # the space between those and the value
    value: str
    comma: str  # with any space before it; empty if it has none
    comment: str  # on its line, with the space before that


def edit_array(text: str, wanted: Sequence[int | str]) -> str:
    """Return an array with these items: each the index of an old one, or the text of a new one."""
    opening = text[: skip(_COMMENT_ON_SAME_LINE, text, 1)]
    *old, closing = _items(text, len(opening))
    new_line = _new_line(old, closing)
    usual_lead = new_line if "\n" in (old[-1] if old else closing).lead else " "
    first_lead = old[0].lead if old else usual_lead.lstrip(" ")
    ends_with_comma = bool(old and old[-1].comma)

    items = []
    first_unseen = 0
    for position, each in enumerate(wanted):
        item = _Item("", usual_lead, str(each), "", "")
        if isinstance(each, int):
            item = _below_comments_of(old[first_unseen : each + 1])
            first_unseen = each + 1
        if (position == 0) != (each == 0):
            item = item._replace(lead=first_lead if position == 0 else usual_lead)
        has_comma = ends_with_comma or position < len(wanted) - 1
        items.append(item._replace(comma=(item.comma or ",") if has_comma else ""))
    if not wanted:
        closing = closing._replace(lead=closing.lead.lstrip(" "))
    items.append(_below_comments_of([*old[first_unseen:], closing]))

    pieces = [opening]
    follows_comment = opening != "["
    for item in items:
        if (follows_comment or item.above) and "\n" not in item.lead:
            item = item._replace(lead=new_line)
        pieces += item
        follows_comment = bool(item.comment)
    return "".join(pieces)


def _below_comments_of(items: list[_Item]) -> _Item:
    """Return the last item, which takes over the lines of comment above the others."""
    return items[-1]._replace(above="".join(item.above for item in items))


def _new_line(items: list[_Item], closing: _Item) -> str:
    """Return a line end, and the indent of the last item that starts a line."""
    for item in reversed(items):
        if "\n" in item.lead:
            return "\n" + item.lead.rpartition("\n")[2]
    return "\n" + closing.lead.rpartition("\n")[2] + "  "


def _items(text: str, position: int) -> Iterator[_Item]:
    """Yield the items of an array, and then its closing bracket as one more."""
    while True:
        lead_start = skip(_COMMENT_LINES, text, position)
        start = skip(_BLANKS_AND_COMMENTS, text, lead_start)
        if text[start] == "]":
            yield _Item(text[position:lead_start], text[lead_start:start], "]", "", "")
            return
        end = _end_of_value(text, start)
        separator = skip(_BLANKS_AND_COMMENTS, text, end)
        comma_end = separator + 1 if text[separator] == "," else end
        line_end = skip(_COMMENT_ON_SAME_LINE, text, comma_end)
        cuts = (position, lead_start, start, end, comma_end, line_end)
        yield _Item(*(text[cut:next_cut] for cut, next_cut in pairwise(cuts)))
        position = line_end


def _end_of_value(text: str, start: int) -> int:
    end = start
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if depth == 0 and token[0] in (",", "]"):
            break
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if not token[0].startswith("#"):
            end = token.end()
    return end
