"""The words of a systemd setting: quotes, escapes and specifiers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal

from ..text import FormatError
from .dialect import Dialect
from .traced import Traced
from .unit_file import BLANKS

# An Exec line, an Environment= line, or the value of a variable that an Exec line names as $NAME.
Syntax = Literal["command", "environment", "variable"]

_ESCAPED_CHARACTERS = {
    "a": "\a",
    "b": "\b",
    "f": "\f",
    "n": "\n",
    "r": "\r",
    "t": "\t",
    "v": "\v",
    "s": " ",
    "\\": "\\",
    '"': '"',
    "'": "'",
}
# No escape may stand for NUL.
_OCTAL_ESCAPE = re.compile(r"(?!000)[0-3][0-7]{2}")
_HEX_ESCAPE = re.compile(
    r"x(?!00)[0-9a-fA-F]{2}"
    r"|u(?!0000)[0-9a-fA-F]{4}"
    r"|U00(?!0{6})(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}"
)
# Before quotes could stand inside a word, these were all the words that there were.
_PLAIN_OR_QUOTED_WORD = re.compile(
    r"""("(\\.|[^"\\])*"|'(\\.|[^'\\])*'|(?!["'])(\\.|[^ \t\r\n\\])+)(?![^ \t\r\n])""", re.DOTALL
)
_CONTROL = re.compile(r"[\x00-\x1f]")
_NEEDS_NO_QUOTES = re.compile(r"[^\s\"'\\;]+")


def split(value: Traced, syntax: Syntax, dialect: Dialect) -> Iterator[Traced]:
    """Yield the words of a value. Those before a syntax error come before it is raised."""
    text = value.text
    position = 0
    while position < len(text):
        if text[position] in BLANKS:
            position += 1
            continue
        if _quotes_only_whole_words(syntax, dialect):
            word, position = _read_plain_or_quoted_word(value, text, position)
        else:
            word, position = _read_word(value, text, position, syntax, dialect)
        if syntax == "variable" and not (word.characters or dialect.splits_values_leniently):
            return
        yield word


def escape(text: str, quote: str = '"') -> str:
    """Return the spelling of literal text inside the given quote, or inside none.

    On an Exec line, the caller must double each `$` too.
    """
    quote = quote or '"'
    text = text.replace("\\", "\\\\").replace(quote, "\\" + quote).replace("%", "%%")
    return _CONTROL.sub(_hex_escape, text)


def spell(word: str) -> str:
    """Return the spelling of one literal word."""
    if _NEEDS_NO_QUOTES.fullmatch(word):
        return escape(word)
    return f'"{escape(word)}"'


def _hex_escape(match: re.Match[str]) -> str:
    return f"\\x{ord(match[0]):02x}"


def _quotes_only_whole_words(syntax: Syntax, dialect: Dialect) -> bool:
    if syntax == "command":
        return not dialect.quotes_inside_command_words
    return syntax == "environment" and not dialect.quotes_inside_environment_words


def _read_plain_or_quoted_word(value: Traced, text: str, position: int) -> tuple[Traced, int]:
    match = _PLAIN_OR_QUOTED_WORD.match(text, position)
    if not match:
        raise FormatError("a quote does not end at the end of a word, or a backslash ends the line")
    word = Traced(value.start_of(position), value.end_of(match.end() - 1))
    quote = text[position] if text[position] in "\"'" else ""
    position += len(quote)
    while position < match.end() - len(quote):
        meaning, end = text[position], position + 1
        if meaning == "\\" and text[end] not in "uU":
            meaning, end = _unescape(text, end, "command")
        word.add(meaning, value.start_of(position), value.end_of(end - 1), quote)
        position = end
    return word, match.end()


def _read_word(
    value: Traced, text: str, position: int, syntax: Syntax, dialect: Dialect
) -> tuple[Traced, int]:
    """Return the word that starts at a position in the value's text, and the position after it."""
    word = Traced(value.start_of(position), value.end_of(position))
    quote = ""
    while position < len(text):
        character = text[position]
        if not quote and character in BLANKS:
            break
        end = position + 1
        meaning = ""
        if character == "\\":
            meaning, end = _unescape(text, position + 1, syntax)
        elif character == quote:
            quote = ""
        elif character in "\"'" and not quote:
            quote = character
        else:
            meaning = character
        word.end = value.end_of(end - 1)
        word.add(meaning, value.start_of(position), word.end, quote)
        position = end

    may_stay_open = syntax == "variable" and (quote == "'" or dialect.splits_values_leniently)
    if quote and not may_stay_open:
        raise FormatError("a quote is never closed")
    return word, position


def _unescape(text: str, position: int, syntax: Syntax) -> tuple[str, int]:
    """Return what the escape after a backslash stands for, and the position after it."""
    escaped = text[position : position + 1]
    end = position + len(escaped)
    if syntax == "variable":
        return escaped, end
    if escaped in _ESCAPED_CHARACTERS:
        return _ESCAPED_CHARACTERS[escaped], end

    octal = _OCTAL_ESCAPE.match(text, position)
    if octal:
        return chr(int(octal[0], 8)), octal.end()
    hexadecimal = _HEX_ESCAPE.match(text, position)
    if hexadecimal:
        digits = hexadecimal[0][1:]
        return chr(int(digits, 16)), hexadecimal.end()

    if syntax == "environment":
        raise FormatError("a backslash escape is unknown")
    return "\\" + escaped, end
