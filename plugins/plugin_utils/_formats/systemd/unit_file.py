"""The syntax of systemd's unit files: lines, sections, words and specifiers."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ..text import FormatError, line_at
from .traced import Traced

_VENDOR = ("/usr/", "/lib/", "/lib64/", "/run/", "/var/run/")
_BLANKS = " \t\r\n"
_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\n\r(?!\n)|\r|\n|\Z)")
_BROKEN = re.compile(r"(?<!\\)\\(?:[ \t]+$|[ \t]*#)")
_BROKEN_END = re.compile(r"(?<!\\)\\[ \t]*(#.*)?$")
_FLAG_NAME = re.compile(r"(?<![^\s\"'=])--[A-Za-z][\w.-]*")
_C_ESCAPE = re.compile(
    r"[abfnrtvs\\\"']|x(?!00)[0-9a-fA-F]{2}|(?!000)[0-3][0-7]{2}|u(?!0000)[0-9a-fA-F]{4}|U00(?!0{6})(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}"
)
_LETTERS = dict(zip("abfnrtvs\\\"'", "\a\b\f\n\r\t\v \\\"'", strict=True))
_BARE = re.compile(r"[^\s\"'\\;]+")


@dataclass
class BrokenContinuation:
    """A backslash followed by a space or a comment: the setting ends there, and systemd drops the lines below."""

    line: int
    dropped_flags: list[str] = field(default_factory=list)
    drops_lines: bool = False


class Directive(NamedTuple):
    section: str
    key: str
    value: Traced
    line: int
    start: int
    broken: BrokenContinuation | None


def parse(text: str) -> list[Directive]:
    """Every `Key=value` in order, with continuation lines joined. An empty value resets a list setting."""
    if "\0" in text:
        raise FormatError("there is a NUL character", line_at(text, text.index("\0")))
    directives = []
    section = ""
    broken = None
    for line, last_line, joined in _logical_lines(text):
        content = joined.text
        first = len(content) - len(content.lstrip(_BLANKS))
        stripped = content.strip(_BLANKS)
        if broken and stripped.startswith(("-", "$", '"-')):
            broken.drops_lines = True
            broken.dropped_flags += _FLAG_NAME.findall(stripped)
            continue
        broken = None
        if stripped.startswith("["):
            if not stripped.endswith("]"):
                raise FormatError("a section header does not end with ]", line)
            section = stripped[1:-1]
        elif "=" in stripped:
            key, _equals, rest = stripped.partition("=")
            stop = first + len(stripped)
            value = joined.part(stop - len(rest.lstrip(_BLANKS)), stop)
            value.start, value.end = (
                value.spans[0][0] if value.spans else joined.end,
                joined.spans[stop - 1][1],
            )
            broken = BrokenContinuation(last_line) if _BROKEN.search(content) else None
            directives.append(
                Directive(section, key.rstrip(_BLANKS), value, line, joined.start, broken)
            )
    return directives


def is_vendor(path: str) -> bool:
    """A package or a generator owns this file, and would undo an edit."""
    return ("/" + posixpath.normpath(path).lstrip("/")).startswith(_VENDOR)


def mend_continuations(text: str) -> str:
    """Join the lines that a broken continuation drops. Its comment moves above the setting, which any systemd reads."""
    for directive in parse(text):
        if not directive.broken or directive.key not in ("ExecStart", "Environment"):
            continue
        line = list(_LINE.finditer(text))[directive.broken.line - 1]
        if end := _BROKEN_END.search(line[1]):
            kept = line[1][: end.start()]
            mended = kept + "\\" if directive.broken.drops_lines else kept.rstrip()
            comment = (
                end[1].rstrip("\\ \t") + (text[line.end(1) : line.end()] or "\n") if end[1] else ""
            )
            before, within, after = (
                text[: directive.start],
                text[directive.start : line.start()],
                text[line.end(1) :],
            )
            if mended != line[1]:
                return mend_continuations(before + comment + within + mended + after)
    return text


def _logical_lines(text: str) -> Iterator[tuple[int, int, Traced]]:
    joined, first = None, 0
    for number, match in enumerate(_LINE.finditer(text), 1):
        line = match[1]
        if line.lstrip(_BLANKS).startswith(("#", ";")):
            continue
        if joined is None:
            joined, first = Traced(match.start(), match.start()), number
        continues = (len(line) - len(line.rstrip("\\"))) % 2
        joined.characters += line[:-1] + " " if continues else line
        joined.spans += [(offset, offset + 1) for offset in range(*match.span(1))]
        joined.quotes += [""] * len(line)
        joined.end = match.end(1)
        if not continues:
            yield first, number, joined
            joined = None
    if joined:
        yield first, number, joined


def split(value: Traced, syntax: Literal["command", "environment", "variable"]) -> Iterator[Traced]:
    """The words of an Exec line, of an Environment= line, or of a variable that an Exec line names as $NAME."""
    text = value.text
    position = 0
    while position < len(text):
        if text[position] in _BLANKS:
            position += 1
            continue
        word, quote = Traced(value.spans[position][0], 0), ""
        while position < len(text) and (quote or text[position] not in _BLANKS):
            char, end = text[position], position + 1
            if char == "\\":
                char, end = _unescape(text, end, syntax)
            elif char == quote or (char in "\"'" and not quote):
                char, quote = "", "" if quote else char
            word.end = value.spans[end - 1][1]
            word.add(char, value.spans[position][0], word.end, quote)
            position = end
        if quote and syntax != "variable":
            raise FormatError("a quote is never closed")
        yield word


def _unescape(text: str, position: int, syntax: str) -> tuple[str, int]:
    following = text[position : position + 1]
    if syntax == "variable":
        return following, position + len(following)
    if match := _C_ESCAPE.match(text, position):
        code = match[0]
        return _LETTERS.get(code) or chr(
            int(code, 8) if code[0].isdigit() else int(code[1:], 16)
        ), match.end()
    if syntax == "environment":
        raise FormatError("a backslash escape is unknown")
    return "\\" + following, position + len(following)


def expand_specifiers(text: str) -> str:
    """Resolve `%%`. The others stay as written, since only systemd knows them."""
    return text.replace("%%", "%")


def escape(text: str, quote: str = '"') -> str:
    """The spelling of literal text inside the given quote, or inside none. Exec lines also need `$` doubled."""
    text = re.sub(r"[\\']" if quote == "'" else r'[\\"]', r"\\\g<0>", text).replace("%", "%%")
    return re.sub(r"[\x00-\x1f]", lambda match: f"\\x{ord(match[0]):02x}", text)


def spell(word: str) -> str:
    """The spelling of one literal word."""
    return escape(word) if _BARE.fullmatch(word) else f'"{escape(word)}"'
