"""The lines of systemd's unit files: sections, settings and continuations."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..text import FormatError, refuse_nul
from .dialect import NEWEST, Dialect
from .traced import Traced

BLANKS = " \t\r\n"
INCLUDE = ".include"

_VENDOR_FOLDERS = ("/usr/", "/lib/", "/lib64/", "/run/", "/var/run/")
_LINE = re.compile(r"(?P<content>[^\r\n]*)(?P<newline>\r\n|\n\r(?!\n)|\r|\n|\Z)")
_LINE_UP_TO_NEWLINE = re.compile(r"(?P<content>[^\n]*)(?P<newline>\n|\Z)")
_COMMENT_STARTS = ("#", ";")
_BROKEN_CONTINUATION = re.compile(r"(?<!\\)\\(?:[ \t\r]+$|[ \t]*#)")
_BACKSLASH_AND_REST = re.compile(r"(?<!\\)\\[ \t\r]*(?P<comment>#.*)?$")
_ARGUMENT_STARTS = ("-", "$", '"-')
_FLAG_NAME = re.compile(r"(?<![^\s\"'=])--[A-Za-z][\w.-]*")


@dataclass
class BrokenContinuation:
    """A backslash that a space or a comment follows, on its line or, for an old systemd, below it.

    The setting ends there, and systemd drops the lines that were meant to continue it.
    """

    line: int
    is_comment_line: bool = False
    dropped_flags: list[str] = field(default_factory=list)
    drops_lines: bool = False
    # At one of those lines, an old systemd gives up on the whole file.
    ends_file: bool = False


class Directive(NamedTuple):
    """One `Key=value` or `.include path`, with the number and the offset of its first line."""

    section: str
    key: str
    value: Traced
    line: int
    start: int
    broken: BrokenContinuation | None


class _JoinedLine(NamedTuple):
    """A line with all its continuations."""

    content: Traced
    first_number: int
    last_number: int
    ends_in_comment: bool


def parse(text: str, dialect: Dialect = NEWEST, *, is_drop_in: bool = True) -> list[Directive]:
    """Return every setting that systemd takes, in order, with its continuation lines joined."""
    refuse_nul(text)
    directives = []
    section = ""
    broken = None
    for line in _joined_lines(text, dialect):
        stripped = line.content.text.strip(BLANKS)
        if stripped.startswith(_COMMENT_STARTS):
            continue
        stops_here = dialect.stops_at_line_without_equals and "=" not in stripped
        if broken and stripped.startswith(_ARGUMENT_STARTS):
            broken.drops_lines = True
            broken.dropped_flags += _FLAG_NAME.findall(stripped)
            broken.ends_file |= stops_here
            continue
        if broken and broken.ends_file:
            break

        broken = None
        if stripped.startswith("["):
            if not stripped.endswith("]"):
                raise FormatError("a section header does not end with ]", line.first_number)
            section = stripped[1:-1]
        elif stripped.startswith(INCLUDE + " "):
            if dialect.has_include and not is_drop_in:
                directives.append(_read_directive(section, line, separator=" "))
        elif "=" in stripped:
            directive = _read_directive(section, line, separator="=")
            directives.append(directive)
            broken = directive.broken
        elif stripped and stops_here and section and not section.startswith("X-"):
            if is_drop_in:
                break
            reason = f"a line has no =, so systemd {dialect.version} cannot load the unit"
            raise FormatError(reason, line.first_number)
    return [_without_harmless_comment(directive) for directive in directives]


def _without_harmless_comment(directive: Directive) -> Directive:
    """A comment line that ends a setting breaks nothing, unless more arguments were to follow."""
    broken = directive.broken
    if broken and broken.is_comment_line and not broken.drops_lines:
        return directive._replace(broken=None)
    return directive


def is_vendor(path: str) -> bool:
    """Tell whether a package or a generator owns a file, and would undo an edit."""
    # normpath() leaves two slashes at the start as they are.
    normalised = "/" + posixpath.normpath(path).lstrip("/")
    return normalised.startswith(_VENDOR_FOLDERS)


def mend_continuations(text: str, dialect: Dialect) -> str:
    """Return the text with the lines that broken continuations drop joined again."""
    for directive in parse(text, dialect):
        if directive.broken and directive.key in ("ExecStart", "Environment"):
            line = _lines(text, dialect)[directive.broken.line - 1]
            if directive.broken.is_comment_line:
                mended = _move_comment_line(text, directive, line)
            else:
                mended = _mend_backslash(text, directive, directive.broken, line)
            if mended != text:
                return mend_continuations(mended, dialect)
    return text


def _move_comment_line(text: str, directive: Directive, line: re.Match[str]) -> str:
    earlier_lines = text[directive.start : line.start()]
    return text[: directive.start] + line[0] + earlier_lines + text[line.end() :]


def _mend_backslash(
    text: str, directive: Directive, broken: BrokenContinuation, line: re.Match[str]
) -> str:
    content = line["content"]
    backslash = _BACKSLASH_AND_REST.search(content)
    if not backslash:
        return text

    before_backslash = content[: backslash.start()]
    mended_line = before_backslash + "\\" if broken.drops_lines else before_backslash.rstrip()
    # A comment moves above the setting, where any version of systemd reads it as one.
    comment_line = ""
    if backslash["comment"]:
        comment_line = backslash["comment"].rstrip("\\ \t\r") + (line["newline"] or "\n")

    before_setting = text[: directive.start]
    earlier_lines = text[directive.start : line.start()]
    after_line = text[line.end("content") :]
    return before_setting + comment_line + earlier_lines + mended_line + after_line


def _read_directive(section: str, line: _JoinedLine, separator: str) -> Directive:
    content = line.content
    text = content.text.rstrip(BLANKS)
    key, _separator, after_key = text.lstrip(BLANKS).partition(separator)

    value_index = len(text) - len(after_key.lstrip(BLANKS))
    value = content.part(value_index, len(text))
    value.start = value.start_of(0) if value.characters else content.end
    value.end = content.end_of(len(text) - 1)

    broken = None
    if line.ends_in_comment:
        broken = BrokenContinuation(line.last_number, is_comment_line=True)
    elif _BROKEN_CONTINUATION.search(content.text):
        broken = BrokenContinuation(line.last_number)
    return Directive(section, key.strip(BLANKS), value, line.first_number, content.start, broken)


def _lines(text: str, dialect: Dialect) -> list[re.Match[str]]:
    pattern = _LINE if dialect.ends_lines_at_carriage_return else _LINE_UP_TO_NEWLINE
    start = 1 if text.startswith("\ufeff") else 0
    return [match for match in pattern.finditer(text, start) if match[0]]


def _joined_lines(text: str, dialect: Dialect) -> Iterator[_JoinedLine]:
    """Yield each line with its continuations."""
    joined = None
    first_number = 0
    for number, match in enumerate(_lines(text, dialect), start=1):
        line = match["content"]
        if dialect.skips_before_joining(line):
            continue
        if joined is None:
            joined = Traced(match.start(), match.start())
            first_number = number

        final_backslashes = len(line) - len(line.rstrip("\\"))
        is_continued = final_backslashes % 2 == 1
        if is_continued:
            line = line[:-1] + " "
        for offset, character in enumerate(line, start=match.start()):
            joined.add(character, offset, offset + 1, quote="")
        joined.end = match.end("content")

        if not is_continued:
            is_comment = line.lstrip(BLANKS).startswith(_COMMENT_STARTS)
            yield _JoinedLine(joined, first_number, number, is_comment)
            joined = None

    if joined is not None and dialect.takes_unfinished_last_line:
        yield _JoinedLine(joined, first_number, number, ends_in_comment=False)
