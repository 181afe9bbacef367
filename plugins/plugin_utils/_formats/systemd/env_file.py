"""The files that systemd's EnvironmentFile= reads. They look like shell, but nothing in them is expanded."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..text import FormatError, line_at
from .traced import Traced

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

# Since systemd 254 a backslash does not continue a comment.
_KEY = re.compile(r"[#;][^\r\n]*|([^ \t\r\n][^=\r\n]*)(=?)")
_ASSIGNMENT_OR_END = re.compile(r"\n[ \t]*\w+[ \t]*=|\n?\Z")
_BARE = re.compile(r"[\w@%+=:,./-]*", re.ASCII)


class Assignment(NamedTuple):
    name: str
    value: Traced
    line: int


def parse(text: str) -> list[Assignment]:
    """The assignments that systemd takes, in order. Like systemd, this skips other lines, `export A=b` among them."""
    if "\0" in text:
        raise FormatError("there is a NUL character", line_at(text, text.index("\0")))
    assignments = []
    counted, line = 0, 1
    for key, value in _entries(text):
        if value:
            line, counted = line + text.count("\n", counted, key.start()), key.start()
            if NAME.fullmatch(name := key[1].rstrip(" \t")):
                assignments.append(Assignment(name, value, line))
    return assignments


def refuse_continued_comment(text: str) -> None:
    """Up to version 253, systemd takes the line after such a comment for part of it."""
    for key, _value in _entries(text):
        if key[1] is None and key[0].endswith("\\") and _ASSIGNMENT_OR_END.match(text, key.end()):
            reason = "a comment ends with a backslash, which hides the next line from some systemd versions; remove it"
            raise FormatError(reason, line_at(text, key.start()))


def _entries(text: str) -> Iterator[tuple[re.Match[str], Traced | None]]:
    position = 0
    while key := _KEY.search(text, position):
        value = read_value(text, key.end()) if key[2] else None
        position = value.end if value else key.end()
        yield key, value


def read(text: str) -> dict[str, str]:
    return {assignment.name: assignment.value.text for assignment in parse(text)}


def read_value(text: str, start: int = 0) -> Traced:
    value = Traced(start, start)
    # Quotes count only until the first unquoted character.
    position, quote, bare, length = start, "", False, 0
    while position < len(text) and (quote or text[position] not in "\r\n"):
        char, end = text[position], position + 1
        blank = not quote and char in " \t"
        if char == "\\" and quote != "'":
            escaped = text[end : end + 1]
            end += len(escaped)
            if not quote:
                bare = True
                value.add(escaped.strip("\r\n"), position, end, quote)
            elif escaped != "\n":
                value.add(escaped if escaped in '"\\`$' else char + escaped, position, end, quote)
        elif char == quote or (char in "\"'" and not quote and not bare):
            quote = "" if quote else char
        elif bare or not blank:
            bare = not quote
            value.add(char, position, end, quote)
        if not blank:
            length, value.end = len(value.characters), end
        position = end
    return value.part(0, length)


def escape(value: str, quote: str) -> str:
    """The spelling of text that stands inside the given quote, or inside none."""
    return value if quote == "'" else re.sub(r'["\\`$]' if quote else r"\\", r"\\\g<0>", value)


def spell(value: str) -> str:
    """The spelling of a whole value, which a shell would read alike."""
    return value if _BARE.fullmatch(value) else '"' + escape(value, '"') + '"'
