"""Finding the keys, values and comments in a file, in one pass, and without needing it to be valid.

Whatever is not seen to be a key or punctuation comes out as a value with no key, and is therefore hidden.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .._core.secrets import Place

TOP = Place()


class Piece(NamedTuple):
    kind: Literal["key", "value", "comment", "secret"]
    start: int
    end: int
    place: Place = TOP


Scanner = Callable[[str], Iterator[Piece]]

_PEM_LINE = re.compile(r"-----(BEGIN|END) ([A-Z0-9 ]{1,40})-----")
_BASE64 = re.compile(r"[A-Za-z0-9+/=\s]*")

_BLANK = re.compile(r"[^\S\r\n]*")
_STRING = (
    r'"""(?:\\[\s\S]|[^\\])*?(?:"{3,5}|\\?\Z)'
    r"|'''[\s\S]*?(?:'{3,5}|\Z)"
    r'|"(?:[^"\\\n]|\\.?)*"?'
    r"|'[^'\n]*'?"
)
_COMMON = rf"(?P<comment>(?:#|//)[^\r\n]*)|(?P<newline>[\r\n])|(?P<string>{_STRING})"
_IN_KEY = re.compile(rf"""{_COMMON}|(?P<mark>[\[\]{{}},=:.])|(?P<bare>[^\s"'#\[\]{{}},=:.]+)""")
_IN_VALUE = re.compile(rf"""{_COMMON}|(?P<mark>[\[\]{{}},])|(?P<bare>[^\s"'#\[\]{{}},]+)""")


def unquoted(text: str, start: int, end: int) -> tuple[int, int]:
    """The span inside the quotes, if it has them."""
    for quote in ('"""', "'''", '"', "'"):
        if (
            end - start >= 2 * len(quote)
            and text.startswith(quote, start)
            and text.endswith(quote, start, end)
        ):
            return start + len(quote), end - len(quote)
    return start, end


def comment(text: str, start: int, end: int) -> Piece:
    """The comment's words, without the sign that opens it."""
    words = text[start:end].lstrip("#;/ \t")
    return Piece("comment", end - len(words), end)


def pem_pieces(text: str) -> Iterator[Piece]:
    """Certificates are public. All else in such a file is taken for a key."""
    position, opened = 0, None
    for line in (*_PEM_LINE.finditer(text), None):
        body = text[position : line.start() if line else len(text)]
        is_whole = (
            line is not None and line[1] == "END" and line[2] == opened and _BASE64.fullmatch(body)
        )
        if body.strip() and not (is_whole and opened in ("CERTIFICATE", "TRUSTED CERTIFICATE")):
            start = position + len(body) - len(body.lstrip())
            yield Piece("secret" if opened else "comment", start, position + len(body.rstrip()))
        if line:
            position, opened = line.end(), line[2] if line[1] == "BEGIN" else None


@dataclass
class _Level:
    """The top of a TOML file, a table in braces, or a list."""

    table: Place
    is_list: bool = False
    value: Place | None = None  # set once the key has been read
    key: list[tuple[int, int]] = field(default_factory=list)


class _Brackets:
    """TOML and JSON, which differ too little to need a reader each."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._levels = [_Level(TOP)]
        self._is_in_header = False

    def pieces(self) -> Iterator[Piece]:
        text, position = self._text, 0
        while True:
            level = self._levels[-1]
            blank = _BLANK.match(text, position)
            token = (_IN_VALUE if level.value else _IN_KEY).match(
                text, blank.end() if blank else position
            )
            if token is None:
                break
            position = token.end()
            if token.lastgroup == "comment":
                yield comment(text, *token.span())
            elif token.lastgroup == "newline":
                yield from self._end_line()
            elif token.lastgroup == "mark":
                yield from self._mark(token[0])
            elif level.value:
                yield Piece("value", *unquoted(text, *token.span()), level.value)
            else:
                level.key.append(unquoted(text, *token.span()))
        for level in self._levels:
            yield from self._end_entry(level)

    def _end_line(self) -> Iterator[Piece]:
        if len(self._levels) == 1:
            self._is_in_header = False
            yield from self._end_entry(self._levels[0])

    def _end_entry(self, level: _Level) -> Iterator[Piece]:
        """Words that no = or : has followed were no key."""
        yield from (Piece("secret", *span) for span in level.key)
        level.key = []
        if not level.is_list:
            level.value = None

    def _mark(self, mark: str) -> Iterator[Piece]:
        level, is_top = self._levels[-1], len(self._levels) == 1
        if mark in "=:" and not self._is_in_header:
            level.value = yield from self._read_key(level, level.table)
        elif mark == "[" and is_top and not level.value and not level.key:
            self._is_in_header = True
        elif mark == "]" and self._is_in_header:
            level.table = yield from self._read_key(level, TOP)
            level.value, self._is_in_header = level.table, False
        elif mark in "[{":
            place = level.value or level.table
            self._levels.append(
                _Level(place, is_list=True, value=place) if mark == "[" else _Level(place)
            )
        elif mark in "]}," and not is_top:
            yield from self._end_entry(level)
            if mark != ",":
                self._levels.pop()

    def _read_key(self, level: _Level, place: Place) -> Generator[Piece, None, Place]:
        for start, end in level.key:
            yield Piece("key", start, end)
            place = place.child(self._text[start:end])
        level.key = []
        return place


def bracket_pieces(text: str) -> Iterator[Piece]:
    return _Brackets(text).pieces()
