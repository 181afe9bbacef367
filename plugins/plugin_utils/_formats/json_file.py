"""Read JSON as strictly as Go does, and change it without disturbing the rest."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from .splice import TOO_DEEP, align, identity, line_start, rejoin, same
from .text import FormatError, line_at, newline_of

_BLANKS = " \t\r\n"
_SPACE = re.compile(r"[ \t\r\n]*")
_PUNCTUATION = re.compile(r"[ \t\r\n,:]*")
_INDENT = re.compile(r"[ \t]*")
_FIRST_INDENT = re.compile(r"\n([ \t]*)\"")
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]|\\.)*"|(NaN|Infinity)')
# The kubelet reads its JSON with a YAML parser, which refuses these or takes them for line breaks.
_NEEDS_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
_DECODER = json.JSONDecoder()


def load(text: str) -> dict[str, Any]:
    """The object that the text holds. Blank text is an empty one; of duplicate keys the last wins."""
    if not text.strip(_BLANKS):
        return {}
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise FormatError(f"not valid JSON: {_cause(error)}", error.lineno) from None
    except RecursionError:
        raise FormatError(TOO_DEEP) from None
    except ValueError:
        raise FormatError("a number has too many digits") from None
    for match in _STRING_OR_CONSTANT.finditer(text):
        if match[1]:
            raise FormatError(
                "not valid JSON: it has no NaN or Infinity", line_at(text, match.start())
            )
    if not isinstance(data, dict):
        raise FormatError(
            "the top level is not a JSON object", line_at(text, _skip(_SPACE, text, 0))
        )
    identity(data)  # Refuses nesting too deep to edit.
    return data


def update(text: str, wanted: dict[str, Any]) -> str:
    """The text with the least changed that makes it hold `wanted`."""
    current = load(text)
    intent = identity(wanted)
    if identity(current) == intent:
        return text
    text = text if text.strip(_BLANKS) else "{}" + newline_of(text)
    start, end = _skip(_SPACE, text, 0), len(text.rstrip(_BLANKS))
    result = text[:start] + _Editor(text).value(start, end, current, wanted, "") + text[end:]
    if identity(load(result)) != intent:
        raise FormatError("the edited JSON would not hold the intended data")
    return result


def spell(value: Any, step: str | None = None) -> str:
    try:
        text = json.dumps(value, indent=step, ensure_ascii=False, allow_nan=False)
    except ValueError:
        raise FormatError("NaN and infinite numbers cannot be written") from None
    return _NEEDS_ESCAPE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _cause(error: json.JSONDecodeError) -> str:
    here = error.doc[error.pos : error.pos + 1]
    if not here:
        return "it ends too early"
    if here == "`":
        return "remove the Markdown code fence"
    if here in "/#":
        return "comments are not allowed"
    if "trailing comma" in error.msg or (
        here in "]}" and error.doc[: error.pos].rstrip().endswith(",")
    ):
        return "remove the comma before the closing bracket"
    if here in "'\u2018\u2019\u201c\u201d":
        return "text needs plain double quotes"
    if not here.isprintable():
        return "there is a control character, a line break inside quotes, or an invisible character"
    if error.msg == "Extra data":
        return "more follows the closing bracket"
    return re.sub(r"( starting)? at$", "", error.msg).lower()


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


class _Member(NamedTuple):
    key: str
    start: int
    key_end: int
    value_start: int
    end: int
    value: Any


class _Editor:
    def __init__(self, text: str) -> None:
        self.text = text
        self.newline = newline_of(text)
        first = _FIRST_INDENT.search(text)
        self.step = first[1] if first else "  "

    def value(self, start: int, end: int, old: Any, new: Any, indent: str | None) -> str:
        """New text for one value. `indent` is that of its line, or None where values share a line."""
        if same(old, new):
            return self.text[start:end]
        if (
            old
            and new
            and any(isinstance(old, kind) and isinstance(new, kind) for kind in (dict, list))
        ):
            return self._container(start, end, new)
        return self._render(new, indent)

    def _container(self, start: int, end: int, new: Any) -> str:
        text = self.text
        members = self._members(start, end)
        last = members[-1]
        lead = text[start + 1 : members[0].start]
        comma = text[members[-2].end : last.start] if members[1:] else "," + (lead or " ")
        indent = None
        if "\n" in comma:
            line = line_start(text, last.start)
            indent = text[line : _skip(_INDENT, text, line)]

        def edited(member: _Member, value: Any) -> str:
            key = text[member.start : member.value_start]
            return key + self.value(member.value_start, member.end, member.value, value, indent)

        items: list[tuple[int | None, str]] = []
        if isinstance(new, list):
            for place, value in zip(
                align([member.value for member in members], new), new, strict=True
            ):
                items.append(
                    (
                        place,
                        self._render(value, indent)
                        if place is None
                        else edited(members[place], value),
                    )
                )
        else:
            winners = {member.key: member for member in members}
            for index, member in enumerate(members):
                if member.key in new:
                    items.append(
                        (
                            index,
                            edited(
                                member,
                                new[member.key] if winners[member.key] is member else member.value,
                            ),
                        )
                    )
            colon = text[last.key_end : last.value_start]
            for key, value in new.items():
                if key not in winners:
                    items.append(
                        (None, self._render(key, None) + colon + self._render(value, indent))
                    )
        body = rejoin(text, [(member.start, member.end) for member in members], items, comma)
        return text[start] + lead + body + text[last.end : end]

    def _members(self, start: int, end: int) -> list[_Member]:
        members = []
        position = _skip(_SPACE, self.text, start + 1)
        while position < end - 1:
            key, key_end = (
                _DECODER.raw_decode(self.text, position)
                if self.text[start] == "{"
                else ("", position)
            )
            value_start = _skip(_PUNCTUATION, self.text, key_end)
            value, value_end = _DECODER.raw_decode(self.text, value_start)
            members.append(_Member(key, position, key_end, value_start, value_end, value))
            position = _skip(_PUNCTUATION, self.text, value_end)
        return members

    def _render(self, value: Any, indent: str | None) -> str:
        text = spell(value, None if indent is None else self.step)
        return text.replace("\n", self.newline + (indent or ""))
