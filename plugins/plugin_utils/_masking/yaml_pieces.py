"""The pieces of a YAML file. Only a parser can tell a key from a line of a value."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._core.secrets import Place
from .._formats.text import FormatError
from .._formats.yaml.tree import Document, Node
from .pieces import TOP, Piece, comment, unquoted

_COMMENT_OR_WORD = re.compile(r"(?P<comment>#[^\r\n]*)|[^\s#:,?\[\]{}-][^\s,\[\]{}]*")
_LINE = re.compile(r"\S[^\r\n]*")


def yaml_pieces(text: str) -> Iterator[Piece]:
    try:
        root = Document(text).root
    except FormatError:
        for line in _LINE.finditer(text):
            yield Piece("comment", *line.span())
        return
    if root is None:
        yield from _between(text, 0, len(text))
        return

    position = 0
    for piece in _scalars(text, root, TOP):
        yield from _between(text, position, piece.start)
        start, end = unquoted(text, piece.start, piece.end)
        yield piece._replace(start=start, end=end)
        position = piece.end
    yield from _between(text, position, len(text))


def _scalars(text: str, node: Node, place: Place, *, is_key: bool = False) -> Iterator[Piece]:
    if not node.entries:
        written = text[node.start : node.end].rstrip()
        if written not in ("", "{}", "[]"):
            end = node.start + len(written)
            yield Piece("key" if is_key else "value", node.start, end, place)
        return

    for key, value in node.entries:
        if key is None:  # an item of a list
            yield from _scalars(text, value, place)
            continue
        # In {password: one,two}, the rest of the password has become a key with no value.
        is_torn_off = node.flow and value.data is None and place.holds_secrets
        yield from _scalars(text, key, place, is_key=not is_torn_off)
        yield from _scalars(text, value, place.child(key.spelling or ""))


def _between(text: str, start: int, end: int) -> Iterator[Piece]:
    """Yield what stands between scalars: comments, and the anchors and tags of collections."""
    for match in _COMMENT_OR_WORD.finditer(text, start, end):
        if match["comment"]:
            yield comment(text, *match.span())
        else:
            yield Piece("comment", *match.span())
