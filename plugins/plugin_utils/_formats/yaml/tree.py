"""A YAML document as nodes that know their place in the text.

PyYAML's composer forgets where an alias stood and shares its data, so the tree is built from the parser's events.
"""

from __future__ import annotations

import copy
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from ..splice import MAX_DEPTH, TOO_DEEP
from ..text import FormatError, line_at

# Go's parser is a port of libyaml; the pure Python one is stricter about tabs.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MAX_ALIASED_VALUES = 100_000
_UNPRINTABLE = re.compile("[^\t\n\r -~\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?")
_WORDS = {
    spelling: value
    for value, words in (
        (None, ("", "~", "null")),
        (True, ("true", "yes", "on")),
        (False, ("false", "no", "off")),
    )
    for word in words
    for spelling in (word, word.title(), word.upper())
}


@dataclass
class Node:
    start: int
    end: int
    data: Any
    spelling: str | None = None
    flow: bool = False
    size: int = 1
    height: int = 0
    # A list's items have no key; an alias has no entries.
    entries: list[tuple[Node | None, Node]] = field(default_factory=list)


class Document:
    def __init__(self, text: str) -> None:
        self.text = text
        self.root: Node | None = None
        self.scalars: list[tuple[int, int]] = []
        self.aliased = 0
        self.merges = False
        self._anchors: dict[str, Node] = {}
        if bad := _UNPRINTABLE.search(text):
            raise FormatError(
                "not valid YAML: there is a control character", line_at(text, bad.start())
            )
        if text.startswith("\ufeff"):
            raise FormatError("there is a second byte-order mark", 1)
        self._events = yaml.parse(text, Loader=_LOADER)
        try:
            self._read()
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except (yaml.YAMLError, ValueError, OverflowError) as error:
            raise (
                error if isinstance(error, FormatError) else FormatError("not valid YAML")
            ) from None

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> FormatError:
        # PyYAML's own message quotes the text.
        unclosed = "quoted scalar" in (error.context or "")
        mark = (
            error.context_mark
            if unclosed or "simple key" in (error.context or "")
            else error.problem_mark
        )
        offset = mark.index if mark else 0
        if unclosed:
            cause = "a quoted value is not closed, or has a bad backslash escape"
        elif "nesting depth" in (error.problem or ""):
            cause = TOO_DEEP
        elif self.text.startswith("```", offset):
            cause = "remove the Markdown code fence"
        elif self.text[offset : offset + 1] == "\t":
            cause = "indent with spaces, not tabs"
        elif "alias" in (error.context or ""):
            cause = "put quotes around a key or value that starts with *"
        else:
            cause = "check the indentation, colons, brackets and quotes"
        return FormatError(f"not valid YAML: {cause}", line_at(self.text, offset))

    def _read(self) -> None:
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(next(self._events), 0)
                if self.root is None:
                    self.root = node
                elif node.data is not None:
                    raise self._error(
                        "there is a second YAML document, which nothing reads", node.start
                    )

    def _error(self, reason: str, offset: int) -> FormatError:
        return FormatError(reason, line_at(self.text, offset))

    def _node(self, event: Any, depth: int) -> Node:
        start, end = event.start_mark.index, event.end_mark.index
        if depth > MAX_DEPTH:
            raise self._error(TOO_DEEP, start)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(str(event.anchor), start, end, depth)
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event, start, end)
        else:
            node = self._collection(event, start, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _alias(self, name: str, start: int, end: int, depth: int) -> Node:
        target = self._anchors.get(name)
        if target is None:
            raise self._error(
                "an alias has no finished anchor before it; quote a value that starts with *", start
            )
        self.aliased += target.size
        if self.aliased > _MAX_ALIASED_VALUES or depth + target.height > MAX_DEPTH:
            raise self._error("aliases expand to too much data", start)
        return Node(
            start,
            end,
            copy.deepcopy(target.data),
            target.spelling,
            size=target.size,
            height=target.height,
        )

    def _scalar(self, event: Any, start: int, end: int) -> Node:
        if not event.style and re.search("(?:^-?|:)\xa0", event.value):
            raise self._error(
                "a no-break space stands where YAML needs a plain space; retype it", start
            )
        opaque = start
        if event.style in ("|", ">"):
            end = start + len(self.text[start:end].rstrip(" \r\n"))
            header_end = self.text.find("\n", start, end)
            opaque = end if header_end < 0 else header_end
        self.scalars.append((opaque, end))
        typed = event.implicit[0] or (event.tag or "").endswith(
            (":bool", ":int", ":float", ":null")
        )
        return Node(start, end, _plain(event.value) if typed else event.value, event.value)

    def _collection(self, opening: Any, start: int, depth: int) -> Node:
        is_mapping = isinstance(opening, yaml.MappingStartEvent)
        node = Node(start, start, None, flow=bool(opening.flow_style))

        event: Any = next(self._events)
        while not isinstance(event, yaml.CollectionEndEvent):
            key = self._node(event, depth + 1) if is_mapping else None
            value = self._node(next(self._events) if is_mapping else event, depth + 1)
            node.entries.append((key, value))
            node.size += value.size
            node.height = max(node.height, value.height + 1)
            event = next(self._events)
        node.end = event.end_mark.index if node.flow and event.end_mark else node.entries[-1][1].end
        node.data = (
            self._mapping(node) if is_mapping else [value.data for _key, value in node.entries]
        )
        return node

    def _mapping(self, node: Node) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        own = {}
        for key, value in node.entries:
            if key is None or key.spelling is None:
                raise self._error(
                    "a key is not text; put it in quotes", key.start if key else node.start
                )
            if not self.is_merge(key):
                own[key.spelling] = value.data
                continue
            self.merges = True
            for source in reversed(value.data if isinstance(value.data, list) else [value.data]):
                if not isinstance(source, dict):
                    raise self._error("a merge key needs a mapping", key.start)
                inherited.update(source)
        return inherited | own

    def is_merge(self, key: Node) -> bool:
        return self.text[key.start : key.end] == "<<"


def _plain(spelling: str) -> Any:
    """Go hands a text field the scalar as spelt, so 3.10 and 0123 must not turn into other numbers."""
    if number := _NUMBER.fullmatch(spelling):
        value = float(spelling) if number[1] else int(spelling)
        return value if str(value) == spelling else spelling
    return _WORDS.get(spelling, spelling)
