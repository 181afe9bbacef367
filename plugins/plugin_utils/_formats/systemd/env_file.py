"""The files that systemd's EnvironmentFile= reads. They look like shell, but nothing expands."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..text import FormatError, line_at, refuse_nul
from .dialect import NEWEST, Dialect
from .traced import Traced

NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")

_KEY = r"(?P<key>[^ \t\r\n][^=\r\n]*)(?P<equals>=?)"
_COMMENT_OR_KEY = re.compile(rf"(?P<comment>[#;][^\r\n]*)|{_KEY}")
_CONTINUED_COMMENT_OR_KEY = re.compile(rf"(?P<comment>[#;](?:[^\\\r\n]|\\[\s\S]?)*)|{_KEY}")
_ASSIGNMENT_OR_END = re.compile(r"\n[ \t]*\w+[ \t]*=|\n?\Z")
_NEEDS_NO_QUOTES = re.compile(r"[\w@%+=:,./-]*", re.ASCII)
_SPECIAL = re.compile(r"[^\w@%+=:,./-]")


class Assignment(NamedTuple):
    name: str
    value: Traced
    line: int


def parse(text: str, dialect: Dialect = NEWEST) -> list[Assignment]:
    """Return the assignments that systemd takes, in order.

    Like systemd, this skips all other lines, `export A=b` among them.
    """
    refuse_nul(text)
    assignments = []
    line = 1
    counted_to = 0
    for match, value in _entries(text, dialect):
        if value is None:
            continue
        line += text.count("\n", counted_to, match.start())
        counted_to = match.start()
        name = match["key"].rstrip(" \t")
        if NAME.fullmatch(name) and dialect.takes_value(value.text):
            assignments.append(Assignment(name, value, line))
    return assignments


def refuse_continued_comment(text: str) -> None:
    """Refuse a comment that systemd, up to version 253, continues into an assignment."""
    for match, _value in _entries(text, NEWEST):
        comment = match["comment"]
        if comment and comment.endswith("\\") and _ASSIGNMENT_OR_END.match(text, match.end()):
            raise FormatError(
                "a comment ends with a backslash, which hides the next line from some systemd "
                "versions; remove it",
                line_at(text, match.start()),
            )


def read_value(text: str, dialect: Dialect, start: int = 0) -> Traced:
    """Return the value that starts at an offset, without the blanks around it."""
    value = Traced(start, start)
    position = start
    quote = ""
    # After the first unquoted character, quotes and blanks are ordinary characters.
    is_past_quotes = False
    length_without_blanks = 0
    while position < len(text):
        character = text[position]
        if not quote and character in "\r\n":
            break
        is_blank = not quote and character in " \t"
        end = position + 1

        if character == "\\" and (quote != "'" or dialect.escapes_anything_in_quotes):
            escaped = text[end : end + 1]
            end += len(escaped)
            value.add(_unescape(escaped, quote, dialect), position, end, quote)
            is_past_quotes = not quote
        elif character == quote:
            quote = ""
        elif character in "\"'" and not quote and not is_past_quotes:
            quote = character
        elif is_past_quotes or not is_blank:
            value.add(character, position, end, quote)
            is_past_quotes = not quote

        if not is_blank:
            length_without_blanks = len(value.characters)
            value.end = end
        position = end
    return value.part(0, length_without_blanks)


def escape(value: str, quote: str) -> str:
    """Return the spelling of text that stands inside the given quote, or inside none."""
    if quote == "'":
        return value
    if quote == '"':
        return re.sub(r'["\\`$]', r"\\\g<0>", value)
    return value.replace("\\", "\\\\")


def spell(value: str, dialect: Dialect) -> str:
    """Return the spelling of a whole value, which a shell would read alike."""
    if _NEEDS_NO_QUOTES.fullmatch(value):
        return value
    quoted = '"' + escape(value, '"') + '"'
    if read_value(quoted, dialect).text == value:
        return quoted
    return _SPECIAL.sub(r"\\\g<0>", value)


def _entries(text: str, dialect: Dialect) -> Iterator[tuple[re.Match[str], Traced | None]]:
    """Yield each comment or key, with the value that follows it if there is one."""
    entry = _CONTINUED_COMMENT_OR_KEY if dialect.continues_env_comments else _COMMENT_OR_KEY
    match = entry.search(text)
    while match:
        value = read_value(text, dialect, match.end()) if match["equals"] else None
        yield match, value
        end = value.end if value else match.end()
        match = entry.search(text, end)


def _unescape(escaped: str, quote: str, dialect: Dialect) -> str:
    """Return what a backslash and the character after it stand for."""
    if escaped in ("", "\n"):
        return ""
    if not quote or dialect.escapes_anything_in_quotes:
        return "" if escaped == "\r" else escaped
    if escaped in dialect.escapable_in_double_quotes:
        return escaped
    return "\\" + escaped
