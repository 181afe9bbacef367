"""The pieces of TOML and JSON, which differ too little to need a reader each."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .._core.secrets import Place, Span
from .pieces import TOP, Piece, comment, unquoted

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


def bracket_pieces(text: str) -> Iterator[Piece]:
    return _Reader(text).pieces()


@dataclass
class _Level:
    """The top of a TOML file, a table in braces, or a list."""

    table: Place
    is_list: bool = False
    value_place: Place | None = None  # set once the key has been read
    key_parts: list[Span] = field(default_factory=list)  # what has been read of the next key


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text
        self._levels = [_Level(TOP)]
        self._is_in_header = False

    def pieces(self) -> Iterator[Piece]:
        position = 0
        while token := self._token_after(position):
            position = token.end()
            if token.lastgroup == "comment":
                yield comment(self._text, *token.span())
            elif token.lastgroup == "newline":
                yield from self._end_line()
            elif token.lastgroup == "mark":
                yield from self._read_mark(token[0])
            else:
                yield from self._read_word(token)
        for level in self._levels:
            yield from self._end_entry(level)

    def _token_after(self, position: int) -> re.Match[str] | None:
        blank = _BLANK.match(self._text, position)
        if blank:
            position = blank.end()
        if self._levels[-1].value_place:
            return _IN_VALUE.match(self._text, position)
        return _IN_KEY.match(self._text, position)

    def _read_word(self, token: re.Match[str]) -> Iterator[Piece]:
        level = self._levels[-1]
        start, end = unquoted(self._text, *token.span())
        if level.value_place:
            yield Piece("value", start, end, level.value_place)
        else:
            level.key_parts.append((start, end))

    def _read_mark(self, mark: str) -> Iterator[Piece]:
        level = self._levels[-1]
        is_top = len(self._levels) == 1
        is_before_entry = not level.value_place and not level.key_parts

        if mark in "=:" and not self._is_in_header:
            level.value_place = self._place_of_key(level, level.table)
            yield from self._end_key(level)
        elif mark == "[" and is_top and is_before_entry:
            self._is_in_header = True
        elif mark == "]" and self._is_in_header:
            level.table = self._place_of_key(level, TOP)
            level.value_place = level.table
            self._is_in_header = False
            yield from self._end_key(level)
        elif mark == "[":
            place = level.value_place or level.table
            self._levels.append(_Level(place, is_list=True, value_place=place))
        elif mark == "{":
            self._levels.append(_Level(level.value_place or level.table))
        elif mark == "," and not is_top:
            yield from self._end_entry(level)
        elif mark in "]}" and not is_top:
            yield from self._end_entry(level)
            self._levels.pop()

    def _place_of_key(self, level: _Level, table: Place) -> Place:
        place = table
        for start, end in level.key_parts:
            place = place.child(self._text[start:end])
        return place

    def _end_key(self, level: _Level) -> Iterator[Piece]:
        for start, end in level.key_parts:
            yield Piece("key", start, end)
        level.key_parts = []

    def _end_line(self) -> Iterator[Piece]:
        if len(self._levels) == 1:
            self._is_in_header = False
            yield from self._end_entry(self._levels[0])

    def _end_entry(self, level: _Level) -> Iterator[Piece]:
        # Words that no = or : has followed were no key.
        for start, end in level.key_parts:
            yield Piece("secret", start, end)
        level.key_parts = []
        if not level.is_list:
            level.value_place = None
