"""The pieces of a file that is made of lines: a unit, an env file, an args file, sysctl settings or firewall rules."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._core.secrets import Place
from .pieces import TOP, Piece, comment, unquoted

_QUOTED = r""""(?:[^"\\]|\\[\s\S])*"|'[^']*'"""
_ESCAPE_QUOTED = r'\\"(?:[^"\\]|\\[^"])*\\"'
# A quote opens only at the start of a word or of a value, since a password may have a lone one in its middle.
_OPENS = r"""(?<![^\s="'])"""
_LINE = re.compile(
    rf"(?:{_OPENS}(?:{_QUOTED})|\\\r?\n(?:[ \t]*[#;].*\n)*|(?<=\s)#[^\r\n]*|[^\r\n])+"
)
_IN_WORD = rf"{_OPENS}(?:{_QUOTED}|{_ESCAPE_QUOTED})|\\[^\r\n]|\S"
_WORD = re.compile(rf"(?P<comment>[#;][^\r\n]*)|\\(?=\r?\n)|(?P<word>(?:{_IN_WORD})+)")
_LINE_START = re.compile(r"\S")
_COMMENT = re.compile(r"[#;][^\r\n]*")
_SECTION = re.compile(r"\[[A-Za-z-]{1,40}\][ \t]*")
_ASSIGNMENT = re.compile(r"(?:export[ \t]+)?(-?[A-Za-z_][\w./-]{0,127}(?<!-))[ \t]*\+?=(?!=)[ \t]*")
_FLAG = re.compile(r"(--[A-Za-z][\w.-]{0,127}|-[A-Za-z])(=|\Z)")
_COMMAND_LINES = re.compile(
    r"exec(?:start|stop|reload|condition)[a-z]*|(?:.*-)?(?:args|opts|options|flags?)"
)
_MAX_QUOTING = 3


def line_pieces(text: str) -> Iterator[Piece]:
    position = 0
    while first := _LINE_START.search(text, position):
        start = first.start()
        whole_comment = _COMMENT.match(text, start)
        line = whole_comment or _LINE.match(text, start) or first
        position = line.end()
        end = start + len(line[0].rstrip())
        if whole_comment:
            yield comment(text, start, end)
        elif _SECTION.fullmatch(text, start, end):
            continue
        elif not text.startswith("--", start) and _ASSIGNMENT.match(text, start, end):
            yield from _assignment(text, start, end, TOP, 0)
        else:
            yield from _words(text, start, end, TOP, 0)


def _assignment(text: str, start: int, end: int, outer: Place, quoting: int) -> Iterator[Piece]:
    name = _ASSIGNMENT.match(text, start, end)
    if name is None:
        yield Piece("secret", start, end)
        return
    yield Piece("key", *name.span(1))
    place, start = outer.child(name[1]), name.end()
    inner_start, inner_end = unquoted(text, start, end)
    if place.key == "environment" and outer is TOP:
        for word in _WORD.finditer(text, start, end):
            if word["comment"]:
                yield comment(text, *word.span())
            elif word["word"]:
                yield from _assignment(text, *unquoted(text, *word.span()), place, quoting + 1)
    elif place.has_secret_key:
        yield Piece("value", inner_start, inner_end, place)
    elif _COMMAND_LINES.fullmatch(place.key) or text.startswith("--", inner_start):
        yield from _words(text, start, end, place, quoting)
    else:
        yield Piece("value", inner_start, inner_end, place)


def _words(text: str, start: int, end: int, outer: Place, quoting: int) -> Iterator[Piece]:
    """A command line. A word that follows a flag is taken for its value."""
    loose = outer.child("")
    awaiting: Place | None = None
    for word in _WORD.finditer(text, start, end):
        if word["comment"]:
            yield comment(text, *word.span())
        if not word["word"]:
            continue
        first, last = unquoted(text, *word.span())
        is_quoted = first > word.start()
        flag = _FLAG.match(text, first, last)
        if awaiting and _is_value(word[0], flag, awaiting):
            yield Piece("value", first, last, awaiting)
            # A password with a space in it may have lost its quotes.
            awaiting = awaiting if awaiting.has_secret_key else None
        elif is_quoted and quoting < _MAX_QUOTING and (word.start() == start or " -" in word[0]):
            yield from _words(text, first, last, outer, quoting + 1)
        elif flag:
            yield Piece("key", *flag.span(1))
            place = outer.child(flag[1])
            awaiting = None if flag[2] else place
            yield Piece("value", *unquoted(text, flag.end(), last), place)
        else:
            yield Piece("value", first, last, loose)


def _is_value(word: str, flag: re.Match[str] | None, awaiting: Place) -> bool:
    if awaiting.has_secret_key:
        return not (flag and word.startswith("--"))
    is_script = awaiting.key == "c" and " -" in word
    return not (flag or is_script)
