"""A changed file as a diff may show it: its keys and punctuation, what is known to be harmless, and masks."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from .._core.secrets import MASK, Place
from . import harmless
from .line_pieces import line_pieces
from .pieces import Piece, Scanner, bracket_pieces, pem_pieces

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
    """A daemon may be pointed at a file of any name. A wrong guess only hides more."""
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
    return pem_pieces if text.lstrip().startswith("-----BEGIN") else line_pieces


def hidden_in(text: str, scanner: Scanner, requested: harmless.Requested) -> list[Hidden]:
    found = [
        hidden for piece in scanner(text) for hidden in _hidden_in_piece(text, piece, requested)
    ]
    return sorted(found, key=lambda hidden: hidden.start)


def _hidden_in_piece(text: str, piece: Piece, requested: harmless.Requested) -> Iterator[Hidden]:
    place, offset = piece.place.within(text[piece.start : piece.end])
    start = piece.start + offset
    written = text[start : piece.end]
    if piece.kind == "value":
        spans = harmless.hidden_in_value(place, written, requested)
    elif piece.kind == "key":
        spans = harmless.hidden_in_key(written)
    else:
        spans = (
            []
            if piece.kind == "comment" and harmless.is_our_comment(written)
            else [(0, len(written))]
        )
    for first, last in spans:
        if first < last:
            is_sure = (
                piece.kind == "secret" or written.startswith("@", last) or place.is_secret(written)
            )
            yield Hidden(
                start + first,
                start + last,
                written[first:last],
                place,
                piece.kind == "comment",
                is_sure,
            )


def masked(
    text: str, hidden: list[Hidden], earlier: Collection[tuple[int, str]] | None = None
) -> str:
    """What is not among the `earlier` identities is marked as new, so that a diff shows that it changed."""
    parts, position = [], 0
    for part in hidden:
        if part.start >= position:
            is_new = earlier is not None and part.identity not in earlier and not part.is_comment
            parts += [text[position : part.start], f"{MASK} (new)" if is_new else MASK]
        position = max(position, part.end)
    return "".join([*parts, text[position:]])
