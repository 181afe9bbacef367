"""The pieces of a PEM file. Certificates are public, and all else in it is taken for a key."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .pieces import Piece

_BOUNDARY = re.compile(r"-----(?P<edge>BEGIN|END) (?P<label>[A-Z0-9 ]{1,40})-----")
_BASE64 = re.compile(r"[A-Za-z0-9+/=\s]*")
_PUBLIC_LABELS = ("CERTIFICATE", "TRUSTED CERTIFICATE")


def pem_pieces(text: str) -> Iterator[Piece]:
    position = 0
    open_label = None
    for boundary in _BOUNDARY.finditer(text):
        closes_block = boundary["edge"] == "END" and boundary["label"] == open_label
        is_public = closes_block and open_label in _PUBLIC_LABELS
        if not (is_public and _BASE64.fullmatch(text, position, boundary.start())):
            yield from _hidden_stretch(text, position, boundary.start(), open_label)

        position = boundary.end()
        open_label = boundary["label"] if boundary["edge"] == "BEGIN" else None
    yield from _hidden_stretch(text, position, len(text), open_label)


def _hidden_stretch(text: str, start: int, end: int, open_label: str | None) -> Iterator[Piece]:
    """Yield the text between two boundaries as one piece, without the space around it."""
    stretch = text[start:end]
    content = stretch.strip()
    if not content:
        return
    content_start = end - len(stretch.lstrip())
    content_end = content_start + len(content)
    if open_label:
        yield Piece("secret", content_start, content_end)
    else:
        yield Piece("comment", content_start, content_end)
