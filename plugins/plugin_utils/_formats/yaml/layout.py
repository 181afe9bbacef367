"""How a YAML document is laid out, and how new values are spelt to match."""

from __future__ import annotations

import bisect
import re
from collections import deque

from .. import json_file
from ..splice import Span, Splice, apply
from ..text import line_start, newline_of, skip
from .tree import Document, Node

_COMMENT = re.compile(r"#[^\r\n]*")
_BARE_KEY = re.compile(
    r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z][a-z0-9_.-]*", re.IGNORECASE
)
_ANCHORS_AND_TAGS = re.compile(r"(?:[&!]\S*\s+)*")


class Layout:
    """The places of a document's comments and punctuation, and its habits of indentation."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.text = document.text
        self.newline = newline_of(self.text)

        without_scalars = _mask(self.text, document.scalar_spans, "x")
        self._comments = [comment.span() for comment in _COMMENT.finditer(without_scalars)]
        # The text with scalars and comments masked, so that punctuation can be searched for.
        self.skeleton = _mask(without_scalars, self._comments, " ")

        self.mapping_indent = self._usual_indent(dict) or 2
        # Zero is a habit too: a list's dashes may stand right under its key.
        list_indent = self._usual_indent(list)
        self.list_indent = self.mapping_indent if list_indent is None else list_indent

    def column(self, offset: int) -> int:
        return offset - line_start(self.text, offset)

    def entry_starts(self, collection: Node) -> list[int]:
        """Return where each entry begins: at its key, its dash or its question mark."""
        position = skip(_ANCHORS_AND_TAGS, self.skeleton, collection.start)
        starts = []
        for key, value in collection.entries:
            first_node = key or value
            indicator = self.skeleton.find("?" if key else "-", position, first_node.start)
            starts.append(first_node.start if indicator < 0 else indicator)
            position = value.end
        return starts

    def comments_between(self, start: int, end: int) -> list[Span]:
        first = bisect.bisect(self._comments, (start,))
        stop = bisect.bisect(self._comments, (end,))
        return self._comments[first:stop]

    def spell_block(self, value: object, column: int) -> str:
        """Return a value as whole lines in block style, which start at a column."""
        return "".join(" " * column + line + self.newline for line in self._block_lines(value))

    def _block_lines(self, value: object) -> list[str]:
        lines = []
        if isinstance(value, list) and value:
            for item in value:
                first_line, *more_lines = self._block_lines(item)
                lines.append(f"- {first_line}")
                lines += [f"  {line}" for line in more_lines]
        elif isinstance(value, dict) and value:
            for key, item in value.items():
                lines += self._entry_lines(key, item)
        else:
            lines.append(spell_inline(value))
        return lines

    def _entry_lines(self, key: str, value: object) -> list[str]:
        if not has_entries(value):
            return [spell_inline_entry(key, value)]
        indent = self.list_indent if isinstance(value, list) else self.mapping_indent
        value_lines = [" " * indent + line for line in self._block_lines(value)]
        return [f"{_spell_key(key)}:", *value_lines]

    def _usual_indent(self, kind: type) -> int | None:
        """Return how far the outermost block of this kind is indented from its key, if any is."""
        if self.document.root is None:
            return None
        queue = deque([self.document.root])
        while queue:
            parent = queue.popleft()
            for key, value in parent.entries:
                if not value.entries or value.flow:
                    continue
                if key and isinstance(value.data, kind):
                    return self._entry_column(value) - self._entry_column(parent)
                queue.append(value)
        return None

    def _entry_column(self, collection: Node) -> int:
        return self.column(self.entry_starts(collection)[0])


def has_entries(value: object) -> bool:
    """Tell whether a value is a mapping or a list that is not empty."""
    return isinstance(value, (dict, list)) and len(value) > 0


def spell_inline(value: object) -> str:
    """Return a value in flow style, on one line."""
    if isinstance(value, dict):
        entries = [spell_inline_entry(key, item) for key, item in value.items()]
        return "{" + ", ".join(entries) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(spell_inline(item) for item in value) + "]"
    return json_file.spell(value)


def spell_inline_entry(key: str, value: object) -> str:
    return f"{_spell_key(key)}: {spell_inline(value)}"


def _spell_key(key: str) -> str:
    if _BARE_KEY.fullmatch(key):
        return key
    return json_file.spell(key)


def _mask(text: str, spans: list[Span], filler: str) -> str:
    """Return the text with each span overwritten, so that all offsets stay the same."""
    return apply(text, [Splice(start, end, filler * (end - start)) for start, end in spans])
