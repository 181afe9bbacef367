"""Bash's words, read without running or expanding anything."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..splice import Splice, line_start, next_line
from ..text import FormatError, line_at

_SKIPPED = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_OPERATOR = re.compile(r"<<<|<<|&&|\|\||[\n;&|<>()]")
_PLAIN = re.compile(r"[^ \t\n;&|<>()'\"\\$`]+")
_QUOTED = re.compile(r"[^\"\\$`]+")
_WHOLE = re.compile(r"`(?:[^`\\]|\\.)*`|\$(?:[A-Za-z_]\w*|[0-9@*#?$!-])", re.ASCII | re.DOTALL)
_ANSI_C = re.compile(r"\$'(?:[^'\\]|\\.)*'", re.DOTALL)
_BRACKET = re.compile(r"\\.|'[^']*'|[(){}]", re.DOTALL)
_BLANKS = re.compile(r"[ \t]*")


class Token(NamedTuple):
    start: int
    end: int
    # Quotes are gone and expansions are as written. `template` also doubles each literal dollar sign.
    text: str
    template: str
    is_operator: bool = False
    expands: bool = False


def tokens(text: str) -> Iterator[Token]:
    position = 0
    while (position := _end(_SKIPPED, text, position)) < len(text):
        operator = _OPERATOR.match(text, position)
        token = (
            Token(position, operator.end(), operator[0], operator[0], True)
            if operator
            else _word(text, position)
        )
        yield token
        position = token.end


def removals(text: str, spans: Iterable[tuple[int, int]]) -> list[Splice]:
    """Splices that take words out, and with them each line that they leave empty."""
    runs: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        joined = runs and _end(_BLANKS, text, runs[-1][1]) == start
        runs.append((runs.pop()[0] if joined else start, end))
    splices = []
    for start, end in runs:
        after = _end(_BLANKS, text, end)
        if text[after : after + 1] not in ("", "\r", "\n"):
            splices.append(Splice(start, after, ""))
            continue
        first = line_start(text, start)
        if before := text[first:start].rstrip(" \t"):
            splices.append(Splice(first + len(before), after, ""))
        else:
            splices.append(Splice(first, next_line(text, after), ""))
    return splices


def with_lines(text: str, lines: list[str], newline: str) -> str:
    if lines and text and not text.endswith("\n"):
        text += newline
    return text + "".join(line + newline for line in lines)


def _end(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _word(text: str, start: int) -> Token:
    parts: list[tuple[str, bool]] = []
    position, quoted = start, False
    while position < len(text):
        char, end = text[position], _end(_QUOTED if quoted else _PLAIN, text, position)
        if end > position:
            parts.append((text[position:end], False))
        elif char == '"':
            quoted, end = not quoted, position + 1
        elif char == "'":
            end = text.find("'", position + 1) + 1
            if not end:
                raise FormatError("a single quote is never closed", line_at(text, position))
            parts.append((text[position + 1 : end - 1], False))
        elif char == "\\":
            escaped = text[position + 1 : position + 2]
            kept = not escaped or (quoted and escaped not in '$`"\\\n')
            parts.append(("\\" + escaped if kept else escaped.strip("\n"), False))
            end = position + 1 + len(escaped)
        elif char in "$`":
            end = _expansion_end(text, position, quoted)
            parts.append((text[position:end], end > position + 1))
        else:
            break
        position = end
    if quoted:
        raise FormatError("a double quote is never closed", line_at(text, start))
    template = "".join(part if expands else part.replace("$", "$$") for part, expands in parts)
    return Token(
        start,
        position,
        "".join(part for part, _live in parts),
        template,
        expands=any(live for _part, live in parts),
    )


def _expansion_end(text: str, start: int, quoted: bool) -> int:
    if match := _WHOLE.match(text, start) or (None if quoted else _ANSI_C.match(text, start)):
        return match.end()
    if text.startswith(("$(", "${"), start):
        brackets, depth = "()" if text[start + 1] == "(" else "{}", 0
        for match in _BRACKET.finditer(text, start):
            depth += (match[0] == brackets[0]) - (match[0] == brackets[1])
            if not depth:
                return match.end()
    elif text[start] == "$":
        return start + 1
    raise FormatError("a bracket or backquote is never closed", line_at(text, start))
