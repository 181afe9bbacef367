"""Read a YAML mapping, and change it without disturbing the rest."""

from __future__ import annotations

import functools
import re
from typing import Any

from ..._core.tables import copied
from .. import json_file
from ..compare import fingerprint
from ..splice import Splice, apply
from ..text import FormatError, TooLarge, line_at, newline_of, refuse_bare_carriage_return
from .block_style import edit_block
from .flow_style import edit_flow
from .layout import Layout
from .tree import Document

_DOCUMENT_END = re.compile(r"^(?:\.\.\.|---)(?!\S)", re.MULTILINE)


def load(text: str) -> dict[str, Any]:
    """Return the mapping that the text holds, which is empty if it has only comments.

    Keys are always text. A number is a number only if `str()` gives its spelling back, so 3.10 and
    0644 are text.
    """
    if _is_json(text):
        return json_file.load(text)
    data: dict[str, Any] = copied(_top_level_mapping(_document(text)))
    return data


def update(text: str, wanted: dict[str, Any]) -> str:
    """Return the text with the least change that makes it hold `wanted`."""
    if _is_json(text):
        return json_file.update(text, wanted)
    document = _document(text)
    if fingerprint(wanted) == fingerprint(_top_level_mapping(document)):
        return text
    refuse_bare_carriage_return(text)

    for edited in _candidate_edits(document, wanted):
        if _reads_back(edited, wanted):
            return edited
    if document.shares_values:
        raise FormatError(
            "YAML anchors or merge keys tie this setting to others; write it out in full first"
        )
    raise FormatError(
        "this YAML layout cannot be edited safely; write the setting as plain `key: value` lines"
    )


@functools.lru_cache(maxsize=4096)
def _document(text: str) -> Document:
    """Return a cached document, which must not be changed."""
    return Document(text)


def _is_json(text: str) -> bool:
    if not text.strip():
        return False
    try:
        json_file.load(text)
    except TooLarge:
        raise
    except FormatError:
        return False
    return True


def _top_level_mapping(document: Document) -> dict[str, Any]:
    root = document.root
    if root is None or root.data is None:
        return {}
    if not isinstance(root.data, dict):
        raise FormatError("the top level is not a YAML mapping", line_at(document.text, root.start))
    return root.data


def _candidate_edits(document: Document, wanted: dict[str, Any]) -> list[str]:
    """Return edited texts, the best first."""
    text = document.text
    if not text or text.endswith("\n"):
        return [_edit(document, wanted)]
    # The editors need whole lines. The added line end goes again, unless a block scalar needs it.
    newline = newline_of(text)
    edited = _edit(Document(text + newline), wanted)
    return [edited.removesuffix(newline), edited]


def _edit(document: Document, wanted: dict[str, Any]) -> str:
    layout = Layout(document)
    text = document.text
    root = document.root
    if root is None:
        return text + layout.spell_block(wanted, column=0)
    if root.flow:
        return apply(text, [Splice(root.start, root.end, edit_flow(layout, root, wanted))])
    if root.data is not None:
        return apply(text, edit_block(layout, root, wanted))

    # The document is empty, or says `null`.
    end_marker = _DOCUMENT_END.search(text, root.end)
    end = end_marker.start() if end_marker else len(text)
    removal = Splice(root.start, root.end, "")
    return apply(text, [removal, Splice(end, end, layout.spell_block(wanted, column=0))])


def _reads_back(edited: str, wanted: dict[str, Any]) -> bool:
    try:
        return fingerprint(load(edited)) == fingerprint(wanted)
    except FormatError:
        return False
