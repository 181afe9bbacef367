"""Read a YAML mapping, and change it without disturbing the rest."""

from __future__ import annotations

import bisect
import re
from collections import deque
from typing import Any, NamedTuple

from .. import json_file
from ..splice import Splice, align, apply, identity, line_start, next_line, refuse_bare_carriage_return, rejoin, same
from ..text import FormatError, line_at, newline_of
from .tree import Document, Node

_COMMENT = re.compile(r"#[^\r\n]*")
_BARE_KEY = re.compile(
    r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z][a-z0-9_.-]*", re.IGNORECASE
)
_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")
_DOCUMENT_END = re.compile(r"^(?:\.\.\.|---)(?!\S)", re.MULTILINE)


def load(text: str) -> dict[str, Any]:
    """The mapping that the text holds; an empty one if it has only comments.

    Keys are always text. A number is a number only if `str()` gives its spelling back: 3.10 and 0644 are text.
    """
    return json_file.load(text) if _is_json(text) else _data(Document(text))


def update(text: str, wanted: dict[str, Any]) -> str:
    """The text with the least changed that makes it hold `wanted`."""
    if _is_json(text):
        return json_file.update(text, wanted)
    document = Document(text)
    intent = identity(wanted)
    if identity(_data(document)) == intent:
        return text
    refuse_bare_carriage_return(text)
    if text.endswith("\n") or not text:
        candidates = [_Editor(document).edit(wanted)]
    else:
        ended = _Editor(Document(text + newline_of(text))).edit(wanted)
        candidates = [ended.removesuffix(newline_of(text)), ended]
    for result in candidates:
        try:
            if identity(load(result)) == intent:
                return result
        except FormatError:
            continue
    if document.aliased or document.merges:
        raise FormatError(
            "YAML anchors or merge keys tie this setting to others; write it out in full first"
        )
    raise FormatError(
        "this YAML layout cannot be edited safely; write the setting as plain `key: value` lines"
    )


def _is_json(text: str) -> bool:
    try:
        json_file.load(text)
    except FormatError:
        return False
    return bool(text.strip())


def _data(document: Document) -> dict[str, Any]:
    root = document.root
    if root is None or root.data is None:
        return {}
    if not isinstance(root.data, dict):
        raise FormatError("the top level is not a YAML mapping", line_at(document.text, root.start))
    return root.data


def _is_filled(value: Any) -> bool:
    return isinstance(value, (dict, list)) and bool(value)


def _key(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else _inline(key)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(key)}: {_inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return json_file.spell(value)


class _Slot(NamedTuple):
    """An entry of the edited collection, and the index of the old entry whose place it has."""

    place: int | None
    key: str | None
    value: Any


class _Editor:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.text = document.text
        self.newline = newline_of(self.text)
        self.comments: list[tuple[int, int]] = []
        # The text with scalars and comments masked, so that punctuation can be searched for.
        self.skeleton = self._mask()
        self.step = self._usual_indent(dict) or 2
        list_step = self._usual_indent(list)
        self.list_step = self.step if list_step is None else list_step

    def edit(self, wanted: dict[str, Any]) -> str:
        root = self.document.root
        if root and root.flow:
            return apply(self.text, [Splice(root.start, root.end, self._flow(root, wanted))])
        if root and root.data is not None:
            return apply(self.text, self._block(root, wanted))
        splices = [Splice(root.start, root.end, "")] if root else []
        marker = _DOCUMENT_END.search(self.text, root.end) if root else None
        end = marker.start() if marker else len(self.text)
        return apply(
            self.text, [*splices, Splice(end, end, self._indented(self._lines(wanted), 0))]
        )

    def _mask(self) -> str:
        masked = apply(
            self.text,
            (Splice(start, end, "x" * (end - start)) for start, end in self.document.scalars),
        )
        self.comments = [match.span() for match in _COMMENT.finditer(masked)]
        return _COMMENT.sub(lambda match: " " * len(match[0]), masked)

    def _usual_indent(self, kind: type) -> int | None:
        nodes = deque([self.document.root] if self.document.root else [])
        while nodes:
            node = nodes.popleft()
            for key, value in node.entries:
                if value.entries and not value.flow:
                    if key and isinstance(value.data, kind):
                        return self._column(self._starts(value)[0]) - self._column(
                            self._starts(node)[0]
                        )
                    nodes.append(value)
        return None

    def _column(self, offset: int) -> int:
        return offset - line_start(self.text, offset)

    def _starts(self, node: Node) -> list[int]:
        """Where each entry of a collection begins: at its key, its dash or its question mark."""
        properties = _PROPERTIES.match(self.skeleton, node.start)
        position = properties.end() if properties else node.start
        starts = []
        for key, value in node.entries:
            first = (key or value).start
            mark = self.skeleton.find("?" if key else "-", position, first)
            starts.append(first if mark < 0 else mark)
            position = value.end
        return starts

    def _comments_in(self, start: int, end: int) -> list[tuple[int, int]]:
        return self.comments[
            bisect.bisect(self.comments, (start,)) : bisect.bisect(self.comments, (end,))
        ]

    def _comment_lines(self, start: int, end: int, column: int) -> str:
        lines = []
        for begin, stop in self._comments_in(start, end):
            before = self.text[line_start(self.text, begin) : begin]
            lines.append(
                (" " * column if before.strip() else before) + self.text[begin:stop] + self.newline
            )
        return "".join(lines)

    def _slots(self, node: Node, new: Any) -> list[_Slot]:
        if isinstance(new, list):
            return [
                _Slot(place, None, value)
                for place, value in zip(align(node.data, new), new, strict=True)
            ]
        own = {
            i: key.spelling
            for i, (key, _value) in enumerate(node.entries)
            if key and not self.document.is_merge(key)
        }
        winners = {name: index for index, name in own.items()}
        slots = []
        for index, (_key, value) in enumerate(node.entries):
            name = own.get(index)
            if name is None or name in new:
                slots.append(
                    _Slot(index, name, new[name] if winners.get(name) == index else value.data)
                )
        for name, item in new.items():
            if name not in winners and not (name in node.data and same(node.data[name], item)):
                slots.append(_Slot(None, name, item))
        return slots

    def _block(self, node: Node, new: Any) -> list[Splice]:
        starts = self._starts(node)
        column = self._column(starts[0])
        slots = self._slots(node, new)
        kept = {slot.place for slot in slots}
        splices = []
        previous = len(starts) - 1 if isinstance(new, dict) else None
        for place, name, value in slots:
            if place is not None:
                key, old = node.entries[place]
                indicator = self.skeleton.find(":", key.end) if key else starts[place]
                splices += self._block_value(old, value, indicator, column)
                previous = previous if key else place
                continue
            lines = self._indented(self._lines([value] if name is None else {name: value}), column)
            if previous is None:
                splices.append(Splice(starts[0], starts[0], lines[column:] + " " * column))
            else:
                end = next_line(self.text, node.entries[previous][1].end)
                splices.append(Splice(end, end, lines))
        for index, (_key, old) in enumerate(node.entries):
            if index not in kept:
                splices.append(self._removal(starts[index], next_line(self.text, old.end), column))
        return splices

    def _removal(self, start: int, end: int, column: int) -> Splice:
        comments = self._comment_lines(start, end, column)
        before = self.text[start - column : start]
        if before.strip():  # The line opens with the dash of an enclosing list.
            return Splice(start - column + len(before.rstrip()), end, self.newline + comments)
        return Splice(start - column, end, comments)

    def _block_value(self, node: Node, new: Any, indicator: int, column: int) -> list[Splice]:
        if same(node.data, new):
            return []
        if node.entries and isinstance(new, type(node.data)):
            if node.flow:
                return [Splice(node.start, node.end, self._flow(node, new))]
            if new:
                return self._block(node, new)
        if not _is_filled(new) and node.start < node.end < next_line(self.text, indicator):
            return [Splice(node.start, node.end, _inline(new))]
        first_end, end = (
            next_line(self.text, indicator),
            next_line(self.text, max(node.end, indicator)),
        )
        remark = "".join(
            " " + self.text[start:stop] for start, stop in self._comments_in(indicator, first_end)
        )
        rest = remark + self.newline + self._comment_lines(first_end, end, column)
        if not _is_filled(new):
            return [Splice(indicator + 1, end, f" {_inline(new)}{rest}")]
        step = (
            self.list_step if isinstance(new, list) and self.text[indicator] == ":" else self.step
        )
        return [Splice(indicator + 1, end, rest + self._indented(self._lines(new), column + step))]

    def _flow(self, node: Node, new: Any) -> str:
        """New text for a node between brackets."""
        if same(node.data, new):
            return self.text[node.start : node.end]
        spans = [
            (start, value.end)
            for start, (_key, value) in zip(self._starts(node), node.entries, strict=True)
        ]
        if not (spans and isinstance(new, type(node.data)) and self.skeleton[node.end - 1] in "]}"):
            return self._commented(node.start, node.end) + _inline(new)
        items = [
            (slot.place, self._flow_entry(node, slot, spans)) for slot in self._slots(node, new)
        ]
        lead, tail = self.text[node.start : spans[0][0]], self.text[spans[-1][1] : node.end]
        if [place for place, _item in items] == list(range(len(spans))):
            return lead + rejoin(self.text, spans, items, "") + tail
        if not items:
            return (
                self.skeleton[node.start : spans[0][0]].rstrip()
                + self._commented(node.start, node.end)
                + tail[-1]
            )
        comma = "," + (self.newline + " " * self._column(spans[0][0]) if "\n" in lead else " ")
        # A separator stays with the old item after it; the comments of those that go are gathered at the end.
        reused = {place for place, _item in items[1:]}
        kept = {place for place, _item in items}
        orphans = "".join(
            ("" if index in reused or not index else self._commented(spans[index - 1][1], start))
            + ("" if index in kept else self._commented(start, end))
            for index, (start, end) in enumerate(spans)
        )
        return lead + rejoin(self.text, spans, items, comma) + orphans + tail

    def _flow_entry(self, node: Node, slot: _Slot, spans: list[tuple[int, int]]) -> str:
        if slot.place is None:
            return ("" if slot.key is None else f"{_key(slot.key)}: ") + _inline(slot.value)
        key, old = node.entries[slot.place]
        if key and old.start == old.end and slot.value is not None:
            return f"{self.text[key.start : key.end]}: {_inline(slot.value)}"
        return self.text[spans[slot.place][0] : old.start] + self._flow(old, slot.value)

    def _commented(self, start: int, end: int) -> str:
        """The comments of a stretch between brackets, in a form that can stand before any token there."""
        return "".join(
            f" {self.text[begin:stop]}{self.newline}{' ' * self._column(begin)}"
            for begin, stop in self._comments_in(start, end)
        )

    def _lines(self, value: Any) -> list[str]:
        if not _is_filled(value):
            return [_inline(value)]
        lines = []
        if isinstance(value, list):
            for item in value:
                first, *rest = self._lines(item)
                lines += [f"- {first}", *(f"  {line}" for line in rest)]
            return lines
        for key, item in value.items():
            if _is_filled(item):
                indent = " " * (self.list_step if isinstance(item, list) else self.step)
                lines += [f"{_key(key)}:", *(indent + line for line in self._lines(item))]
            else:
                lines.append(f"{_key(key)}: {_inline(item)}")
        return lines

    def _indented(self, lines: list[str], column: int) -> str:
        return "".join(" " * column + line + self.newline for line in lines)
