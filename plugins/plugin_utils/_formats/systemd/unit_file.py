"""The lines of systemd's unit files: sections, settings and continuations."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..text import FormatError, refuse_nul
from .traced import Traced

BLANKS = " \t\r\n"

_VENDOR_FOLDERS = ("/usr/", "/lib/", "/lib64/", "/run/", "/var/run/")
_LINE = re.compile(r"(?P<content>[^\r\n]*)(?P<newline>\r\n|\n\r(?!\n)|\r|\n|\Z)")
_BROKEN_CONTINUATION = re.compile(r"(?<!\\)\\(?:[ \t]+$|[ \t]*#)")
_BACKSLASH_AND_REST = re.compile(r"(?<!\\)\\[ \t]*(?P<comment>#.*)?$")
_ARGUMENT_STARTS = ("-", "$", '"-')
_FLAG_NAME = re.compile(r"(?<![^\s\"'=])--[A-Za-z][\w.-]*")


@dataclass
class BrokenContinuation:
    """A backslash that a space or a comment follows.

    The setting ends there, and systemd drops the lines that were meant to continue it.
    """

    line: int
    dropped_flags: list[str] = field(default_factory=list)
    drops_lines: bool = False


class Directive(NamedTuple):
    """One `Key=value`, with the number and the offset of its first line."""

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


def parse(text: str) -> list[Directive]:
    """Return every `Key=value` in order, with its continuation lines joined."""
    refuse_nul(text)
    directives = []
    section = ""
    broken = None
    for line in _joined_lines(text):
        stripped = line.content.text.strip(BLANKS)
        if broken and stripped.startswith(_ARGUMENT_STARTS):
            broken.drops_lines = True
            broken.dropped_flags += _FLAG_NAME.findall(stripped)
            continue

        broken = None
        if stripped.startswith("["):
            if not stripped.endswith("]"):
                raise FormatError("a section header does not end with ]", line.first_number)
            section = stripped[1:-1]
        elif "=" in stripped:
            directive = _read_directive(section, line)
            directives.append(directive)
            broken = directive.broken
    return directives


def is_vendor(path: str) -> bool:
    """Tell whether a package or a generator owns a file, and would undo an edit."""
    # normpath() leaves two slashes at the start as they are.
    normalised = "/" + posixpath.normpath(path).lstrip("/")
    return normalised.startswith(_VENDOR_FOLDERS)


def mend_continuations(text: str) -> str:
    """Return the text with the lines that broken continuations drop joined again."""
    for directive in parse(text):
        if directive.broken and directive.key in ("ExecStart", "Environment"):
            mended = _mend_continuation(text, directive, directive.broken)
            if mended != text:
                return mend_continuations(mended)
    return text


def _mend_continuation(text: str, directive: Directive, broken: BrokenContinuation) -> str:
    line = list(_LINE.finditer(text))[broken.line - 1]
    content = line["content"]
    backslash = _BACKSLASH_AND_REST.search(content)
    if not backslash:
        return text

    before_backslash = content[: backslash.start()]
    mended_line = before_backslash + "\\" if broken.drops_lines else before_backslash.rstrip()
    # A comment moves above the setting, where any version of systemd reads it as one.
    comment_line = ""
    if backslash["comment"]:
        comment_line = backslash["comment"].rstrip("\\ \t") + (line["newline"] or "\n")

    before_setting = text[: directive.start]
    earlier_lines = text[directive.start : line.start()]
    after_line = text[line.end("content") :]
    return before_setting + comment_line + earlier_lines + mended_line + after_line


def _read_directive(section: str, line: _JoinedLine) -> Directive:
    content = line.content
    text = content.text.rstrip(BLANKS)
    key, _equals, after_equals = text.partition("=")

    value_index = len(text) - len(after_equals.lstrip(BLANKS))
    value = content.part(value_index, len(text))
    value.start = value.start_of(0) if value.characters else content.end
    value.end = content.end_of(len(text) - 1)

    broken = None
    if _BROKEN_CONTINUATION.search(content.text):
        broken = BrokenContinuation(line.last_number)
    return Directive(section, key.strip(BLANKS), value, line.first_number, content.start, broken)


def _joined_lines(text: str) -> Iterator[_JoinedLine]:
    """Yield each line with its continuations. Comments are skipped, even among those."""
    joined = None
    first_number = 0
    for number, match in enumerate(_LINE.finditer(text), start=1):
        line = match["content"]
        if line.lstrip(BLANKS).startswith(("#", ";")):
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

        # The last match is always empty, so no continuation is left open.
        if not is_continued:
            yield _JoinedLine(joined, first_number, number)
            joined = None
