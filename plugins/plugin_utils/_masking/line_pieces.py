"""The pieces of a file of lines: a unit, an env or args file, sysctl settings or firewall rules."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._core.secrets import Place
from .pieces import TOP, Piece, comment, unquoted

_QUOTED = r""""(?:[^"\\]|\\[\s\S])*"|'[^']*'"""
_ESCAPE_QUOTED = r'\\"(?:[^"\\]|\\[^"])*\\"'
# A quote opens only at the start of a word or a value, since a password may hold a lone one.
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
_FLAG = re.compile(r"(?P<name>--[A-Za-z][\w.-]{0,127}|-[A-Za-z])(?P<equals>=|\Z)")
_COMMAND_LINES = re.compile(
    r"exec(?:start|stop|reload|condition)[a-z]*|(?:.*-)?(?:args|opts|options|flags?)"
)
_MAX_QUOTE_DEPTH = 3


def line_pieces(text: str) -> Iterator[Piece]:
    position = 0
    while first_character := _LINE_START.search(text, position):
        start = first_character.start()
        comment_line = _COMMENT.match(text, start)
        line = comment_line or _LINE.match(text, start) or first_character
        position = line.end()
        end = start + len(line[0].rstrip())

        if comment_line:
            yield comment(text, start, end)
        elif _SECTION.fullmatch(text, start, end):
            continue
        elif not text.startswith("--", start) and _ASSIGNMENT.match(text, start, end):
            yield from _assignment(text, start, end, TOP, quote_depth=0)
        else:
            yield from _command_line(text, start, end, TOP, quote_depth=0)


def _assignment(text: str, start: int, end: int, outer: Place, quote_depth: int) -> Iterator[Piece]:
    """Yield the pieces of NAME=value."""
    name = _ASSIGNMENT.match(text, start, end)
    if name is None:
        yield Piece("secret", start, end)
        return
    yield Piece("key", *name.span(1))

    place = outer.child(name[1])
    value_start, value_end = unquoted(text, name.end(), end)
    if place.key == "environment" and outer is TOP:
        yield from _environment(text, name.end(), end, place, quote_depth)
    elif place.has_secret_key:
        yield Piece("value", value_start, value_end, place)
    elif _COMMAND_LINES.fullmatch(place.key) or text.startswith("--", value_start):
        yield from _command_line(text, name.end(), end, place, quote_depth)
    else:
        yield Piece("value", value_start, value_end, place)


def _environment(
    text: str, start: int, end: int, place: Place, quote_depth: int
) -> Iterator[Piece]:
    """Yield the pieces of a unit's Environment=, in which each word is an assignment."""
    for word in _WORD.finditer(text, start, end):
        if word["comment"]:
            yield comment(text, *word.span())
        elif word["word"]:
            word_start, word_end = unquoted(text, *word.span())
            yield from _assignment(text, word_start, word_end, place, quote_depth + 1)


def _command_line(
    text: str, start: int, end: int, outer: Place, quote_depth: int
) -> Iterator[Piece]:
    """Yield the pieces of a command line. A word that follows a flag is taken for its value."""
    keyless_place = outer.child("")
    open_flag: Place | None = None  # the flag that still waits for its value
    for word in _WORD.finditer(text, start, end):
        if word["comment"]:
            yield comment(text, *word.span())
        if not word["word"]:
            continue

        word_start, word_end = unquoted(text, *word.span())
        flag = _FLAG.match(text, word_start, word_end)
        is_quoted = word_start > word.start()
        is_quoted_command = is_quoted and (word.start() == start or " -" in word[0])

        if open_flag and _is_value_of(open_flag, word[0], looks_like_flag=flag is not None):
            yield Piece("value", word_start, word_end, open_flag)
            # A secret's flag stays open: a password with a space in it may have lost its quotes.
            if not open_flag.has_secret_key:
                open_flag = None
        elif is_quoted_command and quote_depth < _MAX_QUOTE_DEPTH:
            yield from _command_line(text, word_start, word_end, outer, quote_depth + 1)
        elif flag:
            place = outer.child(flag["name"])
            value_start, value_end = unquoted(text, flag.end(), word_end)
            yield Piece("key", *flag.span("name"))
            yield Piece("value", value_start, value_end, place)
            open_flag = None if flag["equals"] else place
        else:
            yield Piece("value", word_start, word_end, keyless_place)


def _is_value_of(open_flag: Place, word: str, *, looks_like_flag: bool) -> bool:
    if open_flag.has_secret_key:
        # A password may start with a dash, so only a long flag ends it.
        is_long_flag = looks_like_flag and word.startswith("--")
        return not is_long_flag
    is_shell_script = open_flag.key == "c" and " -" in word
    return not looks_like_flag and not is_shell_script
