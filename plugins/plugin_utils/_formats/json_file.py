"""Read JSON as strictly as Go does, and change it without disturbing the rest."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from .compare import align, fingerprint, is_same
from .splice import Item, join_items
from .text import FormatError, line_at, line_start, newline_of, skip, too_deep

_BLANKS = " \t\r\n"
_SPACE = re.compile(r"[ \t\r\n]*")
_PUNCTUATION = re.compile(r"[ \t\r\n,:]*")
_INDENT = re.compile(r"[ \t]*")
_FIRST_INDENT = re.compile(r"\n(?P<indent>[ \t]*)\"")
_STRING_OR_CONSTANT = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|(?P<constant>NaN|Infinity)')
# The kubelet reads its JSON with a YAML parser, which refuses these or takes them for line breaks.
_NEEDS_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_DECODER = json.JSONDecoder()


def load(text: str) -> dict[str, Any]:
    """Return the object in the text. Blank text is an empty one; of equal keys the last wins."""
    if not text.strip(_BLANKS):
        return {}
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise FormatError(f"not valid JSON: {_likely_cause(error)}", error.lineno) from None
    except RecursionError:
        raise too_deep() from None
    except ValueError:
        raise FormatError("a number has too many digits") from None
    for match in _STRING_OR_CONSTANT.finditer(text):
        if match["constant"]:
            line = line_at(text, match.start())
            raise FormatError("not valid JSON: it has no NaN or Infinity", line)
    if not isinstance(data, dict):
        line = line_at(text, skip(_SPACE, text, 0))
        raise FormatError("the top level is not a JSON object", line)
    fingerprint(data)  # Refuses nesting that is too deep to edit.
    return data


def update(text: str, wanted: dict[str, Any]) -> str:
    """Return the text with the least change that makes it hold `wanted`."""
    current = load(text)
    intended = fingerprint(wanted)
    if fingerprint(current) == intended:
        return text
    if not text.strip(_BLANKS):
        text = "{}" + newline_of(text)

    start = skip(_SPACE, text, 0)
    end = len(text.rstrip(_BLANKS))
    new_object = _Editor(text).edit(_Value(start, end, current), wanted, indent="")
    edited = text[:start] + new_object + text[end:]
    if fingerprint(load(edited)) != intended:
        raise FormatError("the edited JSON would not hold the intended data")
    return edited


def spell(value: object, indent_step: str | None = None) -> str:
    """Return a value as JSON, on one line unless there is an `indent_step`."""
    try:
        text = json.dumps(value, indent=indent_step, ensure_ascii=False, allow_nan=False)
    except ValueError:
        raise FormatError("NaN and infinite numbers cannot be written") from None
    return _NEEDS_ESCAPE.sub(_unicode_escape, text)


def _unicode_escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def _likely_cause(error: json.JSONDecodeError) -> str:
    if error.pos >= len(error.doc):
        return "it ends too early"
    character = error.doc[error.pos]
    if character == "`":
        return "remove the Markdown code fence"
    if character in "/#":
        return "comments are not allowed"
    follows_comma = error.doc[: error.pos].rstrip().endswith(",")
    if "trailing comma" in error.msg or (character in "]}" and follows_comma):
        return "remove the comma before the closing bracket"
    if character in "'\u2018\u2019\u201c\u201d":
        return "text needs plain double quotes"
    if not character.isprintable():
        return "there is a control character, a line break inside quotes, or an invisible character"
    if error.msg == "Extra data":
        return "more follows the closing bracket"
    return re.sub(r"( starting)? at$", "", error.msg).lower()


class _Value(NamedTuple):
    start: int
    end: int
    data: object


class _Member(NamedTuple):
    """A member of an object, or an item of an array, whose key is empty."""

    start: int
    key: str
    key_end: int
    value: _Value


class _Editor:
    """Spells changed values in the layout of one text.

    An `indent` is that of a value's line, or None where values share a line.
    """

    def __init__(self, text: str) -> None:
        self._text = text
        self._newline = newline_of(text)
        first_key = _FIRST_INDENT.search(text)
        self._indent_step = first_key["indent"] if first_key else "  "

    def edit(self, old: _Value, new: object, indent: str | None) -> str:
        """Return the text that takes the place of one value."""
        if is_same(old.data, new):
            return self._text[old.start : old.end]
        # An empty object or array has no layout to keep.
        if old.data and new:
            if isinstance(old.data, dict) and isinstance(new, dict):
                return self._edit_container(old, new)
            if isinstance(old.data, list) and isinstance(new, list):
                return self._edit_container(old, new)
        return self._spell(new, indent)

    def _edit_container(self, old: _Value, new: dict[str, Any] | list[Any]) -> str:
        text = self._text
        members = self._members(old)
        first, last = members[0], members[-1]
        opening = text[old.start : first.start]
        closing = text[last.value.end : old.end]

        if len(members) > 1:
            comma = text[members[-2].value.end : last.start]
        else:
            space_after_bracket = opening[1:]
            comma = "," + (space_after_bracket or " ")
        indent = self._indent_at(last.start) if "\n" in comma else None

        if isinstance(new, list):
            items = self._array_items(members, new, indent)
        else:
            items = self._object_items(members, new, indent)
        old_spans = [(member.start, member.value.end) for member in members]
        return opening + join_items(text, old_spans, items, comma) + closing

    def _array_items(
        self, members: list[_Member], new: list[Any], indent: str | None
    ) -> list[Item]:
        old_indexes = align([member.value.data for member in members], new)
        items = []
        for old_index, value in zip(old_indexes, new, strict=True):
            if old_index is None:
                items.append(Item(None, self._spell(value, indent)))
            else:
                items.append(Item(old_index, self._edit_member(members[old_index], value, indent)))
        return items

    def _object_items(
        self, members: list[_Member], new: dict[str, Any], indent: str | None
    ) -> list[Item]:
        last_with_key = {member.key: member for member in members}
        items = []
        for index, member in enumerate(members):
            if member.key not in new:
                continue
            # Only the last of equal keys counts, so the others stay as they are.
            value = new[member.key] if member is last_with_key[member.key] else member.value.data
            items.append(Item(index, self._edit_member(member, value, indent)))

        colon = self._text[members[-1].key_end : members[-1].value.start]
        for key, value in new.items():
            if key not in last_with_key:
                items.append(Item(None, spell(key) + colon + self._spell(value, indent)))
        return items

    def _edit_member(self, member: _Member, new: object, indent: str | None) -> str:
        key_and_colon = self._text[member.start : member.value.start]
        return key_and_colon + self.edit(member.value, new, indent)

    def _members(self, container: _Value) -> list[_Member]:
        members = []
        closing_bracket = container.end - 1
        position = skip(_SPACE, self._text, container.start + 1)
        while position < closing_bracket:
            if isinstance(container.data, dict):
                key, key_end = _DECODER.raw_decode(self._text, position)
            else:
                key = ""
                key_end = position
            value_start = skip(_PUNCTUATION, self._text, key_end)
            data, value_end = _DECODER.raw_decode(self._text, value_start)
            members.append(_Member(position, key, key_end, _Value(value_start, value_end, data)))
            position = skip(_PUNCTUATION, self._text, value_end)
        return members

    def _indent_at(self, offset: int) -> str:
        start = line_start(self._text, offset)
        return self._text[start : skip(_INDENT, self._text, start)]

    def _spell(self, value: object, indent: str | None) -> str:
        if indent is None:
            return spell(value)
        return spell(value, self._indent_step).replace("\n", self._newline + indent)
