"""Bash's words, read without running or expanding anything."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..splice import Span, Splice
from ..text import FormatError, line_at, line_start, next_line_start, skip

_BLANKS = re.compile(r"[ \t]*")
_BLANKS_AND_COMMENT = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_OPERATOR = re.compile(r"<<<|<<|&&|\|\||[\n;&|<>()]")
_LITERAL = re.compile(r"[^ \t\n;&|<>()'\"\\$`]+")
_LITERAL_IN_QUOTES = re.compile(r"[^\"\\$`]+")
_BACKQUOTED_OR_PARAMETER = re.compile(
    r"`(?:[^`\\]|\\.)*`|\$(?:[A-Za-z_]\w*|[0-9@*#?$!-])", re.ASCII | re.DOTALL
)
_ANSI_C_STRING = re.compile(r"\$'(?:[^'\\]|\\.)*'", re.DOTALL)
# Escapes and single quotes are matched too, so that a bracket inside them is not.
_BRACKET = re.compile(r"\\.|'[^']*'|[(){}]", re.DOTALL)
_CLOSING_BRACKETS = {"(": ")", "{": "}"}


class Token(NamedTuple):
    """A word or an operator. A line end is an operator."""

    start: int
    end: int
    # Quotes are gone, and expansions are as written.
    text: str
    # The same, with each literal dollar sign doubled.
    template: str
    is_operator: bool = False
    expands: bool = False


class _Part(NamedTuple):
    """A piece of a word, without its quotes."""

    text: str
    end: int
    expands: bool = False


def tokens(text: str) -> Iterator[Token]:
    position = skip(_BLANKS_AND_COMMENT, text, 0)
    while position < len(text):
        operator = _OPERATOR.match(text, position)
        if operator:
            token = Token(position, operator.end(), operator[0], operator[0], is_operator=True)
        else:
            token = _read_word(text, position)
        yield token
        position = skip(_BLANKS_AND_COMMENT, text, token.end)


def removals(text: str, words: Iterable[Span]) -> list[Splice]:
    """Return splices that take words out, and with them each line that they leave empty."""
    return [_removal(text, start, end) for start, end in _join_neighbours(text, words)]


def _join_neighbours(text: str, words: Iterable[Span]) -> list[Span]:
    """Return one span for each run of words that have only blanks between them."""
    runs: list[Span] = []
    for start, end in sorted(words):
        if runs:
            run_start, run_end = runs[-1]
            if skip(_BLANKS, text, run_end) == start:
                runs[-1] = (run_start, end)
                continue
        runs.append((start, end))
    return runs


def _removal(text: str, start: int, end: int) -> Splice:
    end = skip(_BLANKS, text, end)
    ends_line = end == len(text) or text[end] in "\r\n"
    if not ends_line:
        return Splice(start, end, "")
    line = line_start(text, start)
    text_before = text[line:start].rstrip(" \t")
    if text_before:
        return Splice(line + len(text_before), end, "")
    return Splice(line, next_line_start(text, end), "")


def _read_word(text: str, start: int) -> Token:
    parts = []
    position = start
    is_quoted = False
    while position < len(text):
        if text[position] == '"':
            is_quoted = not is_quoted
            position += 1
            continue
        part = _read_part(text, position, is_quoted)
        if part is None:
            break
        parts.append(part)
        position = part.end
    if is_quoted:
        raise FormatError("a double quote is never closed", line_at(text, start))

    template = ""
    for part in parts:
        template += part.text if part.expands else part.text.replace("$", "$$")
    unquoted = "".join(part.text for part in parts)
    return Token(start, position, unquoted, template, expands=any(part.expands for part in parts))


def _read_part(text: str, start: int, is_quoted: bool) -> _Part | None:
    """Return the piece of a word that starts here, or None if the word ends here."""
    literal_pattern = _LITERAL_IN_QUOTES if is_quoted else _LITERAL
    literal = literal_pattern.match(text, start)
    if literal:
        return _Part(literal[0], literal.end())
    if text[start] == "'":
        return _read_single_quoted(text, start)
    if text[start] == "\\":
        return _read_escape(text, start, is_quoted)
    if text[start] in "$`":
        end = _expansion_end(text, start, is_quoted)
        return _Part(text[start:end], end, expands=text[start:end] != "$")
    return None


def _read_single_quoted(text: str, start: int) -> _Part:
    closing_quote = text.find("'", start + 1)
    if closing_quote < 0:
        raise FormatError("a single quote is never closed", line_at(text, start))
    return _Part(text[start + 1 : closing_quote], closing_quote + 1)


def _read_escape(text: str, start: int, is_quoted: bool) -> _Part:
    if start + 1 == len(text):
        return _Part("\\", len(text))
    escaped = text[start + 1]
    end = start + 2
    if escaped == "\n":
        return _Part("", end)
    if is_quoted and escaped not in '$`"\\':
        return _Part("\\" + escaped, end)
    return _Part(escaped, end)


def _expansion_end(text: str, start: int, is_quoted: bool) -> int:
    """Return the end of what a dollar sign or a backquote starts."""
    match = _BACKQUOTED_OR_PARAMETER.match(text, start)
    if not match and not is_quoted:
        match = _ANSI_C_STRING.match(text, start)
    if match:
        return match.end()

    if text.startswith(("$(", "${"), start):
        end = _bracket_end(text, start + 1)
        if end is not None:
            return end
    elif text[start] == "$":
        return start + 1
    raise FormatError("a bracket or backquote is never closed", line_at(text, start))


def _bracket_end(text: str, start: int) -> int | None:
    """Return the offset after the bracket that closes the one at `start`, if any does."""
    opening = text[start]
    depth = 0
    for match in _BRACKET.finditer(text, start):
        if match[0] == opening:
            depth += 1
        elif match[0] == _CLOSING_BRACKETS[opening]:
            depth -= 1
        if depth == 0:
            return match.end()
    return None
