"""A file as a diff may show it: keys, punctuation, what is known to be harmless, and masks."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from .._core.secrets import MASK, Place, Span
from . import harmless
from .bracket_pieces import bracket_pieces
from .line_pieces import line_pieces
from .pem_pieces import pem_pieces
from .pieces import Piece, Scanner

_PEM_NAME = re.compile(r".*\.(?:key|pem|crt|cert|cer|der)")
_BRACKETS_NAME = re.compile(
    r".*(?:\.toml|\.json|\.dockercfg)(?:\.tmpl)?|.*/(?:crio|containers)/.*\.conf"
)
_TOML_LINE = re.compile(
    r"(?m)^[ \t]{0,40}(?:\[{1,2}(?:plugins|crio|registry|grpc|host)\b|version = \d)"
)
_YAML_LINE = re.compile(r"(?m)^[a-z][\w-]{0,60}:(?: |\r?$)")


@dataclass(frozen=True)
class Hidden:
    start: int
    end: int
    text: str
    place: Place
    is_comment: bool
    is_surely_secret: bool  # as opposed to merely not known

    @property
    def identity(self) -> tuple[int, str]:
        return self.place.identity, self.text


def scanner_for(path: str, text: str) -> Scanner:
    """Guess a file's format from its name, or else from its text. A wrong guess only hides more.

    The name is not enough, since a daemon may be pointed at a file of any name.
    """
    if _PEM_NAME.fullmatch(path):
        return pem_pieces
    if _BRACKETS_NAME.fullmatch(path):
        return bracket_pieces
    is_yaml = path.endswith((".yaml", ".yml"))
    if not is_yaml and text.lstrip().startswith("{"):
        return bracket_pieces
    if is_yaml or _YAML_LINE.search(text):
        from .yaml_pieces import yaml_pieces  # most runs never need PyYAML's parser

        return yaml_pieces
    if _TOML_LINE.search(text):
        return bracket_pieces
    if text.lstrip().startswith("-----BEGIN"):
        return pem_pieces
    return line_pieces


def hidden_in(text: str, scanner: Scanner, requested: harmless.Requested) -> list[Hidden]:
    """Return the parts of the text that a diff may not show, in order."""
    parts: list[Hidden] = []
    for piece in scanner(text):
        parts += _hidden_in_piece(text, piece, requested)
    return sorted(parts, key=lambda part: part.start)


def _hidden_in_piece(text: str, piece: Piece, requested: harmless.Requested) -> Iterator[Hidden]:
    place, offset = piece.place.within(text[piece.start : piece.end])
    origin = piece.start + offset
    content = text[origin : piece.end]

    for start, end in _spans_to_hide(piece, place, content, requested):
        if start >= end:
            continue
        is_login = content.startswith("@", end)
        yield Hidden(
            start=origin + start,
            end=origin + end,
            text=content[start:end],
            place=place,
            is_comment=piece.kind == "comment",
            is_surely_secret=piece.kind == "secret" or is_login or place.is_secret(content),
        )


def _spans_to_hide(
    piece: Piece, place: Place, content: str, requested: harmless.Requested
) -> list[Span]:
    if piece.kind == "value":
        return harmless.hidden_in_value(place, content, requested)
    if piece.kind == "key":
        return harmless.hidden_in_key(content)
    if piece.kind == "comment" and harmless.is_our_comment(content):
        return []
    return [(0, len(content))]


def masked(
    text: str, hidden: list[Hidden], earlier: Collection[tuple[int, str]] | None = None
) -> str:
    """Return the text with a mask in place of each hidden part.

    A part that is not among the `earlier` identities is marked as new, so that a diff shows that
    it changed.
    """
    output = []
    position = 0
    for part in hidden:
        if part.start >= position:
            output.append(text[position : part.start])
            output.append(MASK)
            if earlier is not None and part.identity not in earlier and not part.is_comment:
                output.append(" (new)")
        position = max(position, part.end)
    output.append(text[position:])
    return "".join(output)
