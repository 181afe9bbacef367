"""A YAML document as nodes that know their place in the text.

PyYAML's composer forgets where an alias stood, so the tree is built from the
parser's events.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from ....module_utils import _limits as limits
from ..splice import Span
from ..text import FormatError, TooLarge, line_at, too_deep

# Go's parser is a port of libyaml; the pure Python one is stricter about tabs.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_UNPRINTABLE = re.compile("[^\t\n\r -~\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_NO_BREAK_SPACE_AS_SYNTAX = re.compile("(?:^-?|:)\xa0")
_NUMBER = re.compile(r"-?[0-9]{1,20}(?P<fraction>\.[0-9]{1,20})?")
_NULL_WORDS = {"", "~", "null", "Null", "NULL"}
_TRUE_WORDS = {"true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON"}
_FALSE_WORDS = {"false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF"}
_TAGS_OTHER_THAN_TEXT = (":bool", ":int", ":float", ":null")


class Entry(NamedTuple):
    """A key and its value in a mapping, or an item of a list, which has no key."""

    key: Node | None
    value: Node


@dataclass
class Node:
    start: int
    end: int
    data: Any
    # A scalar's text, whatever type it is read as.
    spelling: str | None = None
    # It is a collection between brackets.
    flow: bool = False
    # How many values it holds, itself included, and how deep they go.
    size: int = 1
    height: int = 0
    # An alias has none, whatever it stands for.
    entries: list[Entry] = field(default_factory=list)


class Document:
    def __init__(self, text: str) -> None:
        self.text = text
        self.root: Node | None = None
        # The stretches of scalars, in which punctuation and # mean nothing.
        self.scalar_spans: list[Span] = []
        self._aliased_values = 0
        self._has_merge_keys = False
        self._anchors: dict[str, Node] = {}

        unprintable = _UNPRINTABLE.search(text)
        if unprintable:
            raise self._error("not valid YAML: there is a control character", unprintable.start())
        if text.startswith("\ufeff"):
            raise FormatError("there is a second byte-order mark", 1)
        self._events = yaml.parse(text, Loader=_LOADER)
        try:
            self._read_documents()
        except FormatError:
            raise  # It is a ValueError too.
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(text, error) from None
        except (yaml.YAMLError, ValueError, OverflowError):
            raise FormatError("not valid YAML") from None

    @property
    def shares_values(self) -> bool:
        """Tell whether an alias or a merge key ties one place in the document to another."""
        return self._aliased_values > 0 or self._has_merge_keys

    def is_merge_key(self, key: Node) -> bool:
        return self.text[key.start : key.end] == "<<"

    def _error(self, reason: str, offset: int) -> FormatError:
        return FormatError(reason, line_at(self.text, offset))

    def _read_documents(self) -> None:
        for event in self._events:
            if not isinstance(event, yaml.DocumentStartEvent):
                continue
            node = self._read_node(next(self._events), depth=0)
            if self.root is None:
                self.root = node
            elif node.data is not None:
                reason = "there is a second YAML document, which nothing reads"
                raise self._error(reason, node.start)

    def _read_node(self, event: Any, depth: int) -> Node:
        """Return the node that starts with this event."""
        start = event.start_mark.index
        end = event.end_mark.index
        if depth > limits.NESTING.most:
            raise too_deep(line_at(self.text, start))
        if isinstance(event, yaml.AliasEvent):
            return self._read_alias(str(event.anchor), start, end, depth)
        if isinstance(event, yaml.ScalarEvent):
            node = self._read_scalar(event, start, end)
        else:
            node = self._read_collection(event, start, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _read_alias(self, name: str, start: int, end: int, depth: int) -> Node:
        target = self._anchors.get(name)
        if target is None:
            reason = "an alias has no finished anchor before it; quote a value that starts with *"
            raise self._error(reason, start)
        self._aliased_values += target.size
        if depth + target.height > limits.NESTING.most:
            raise too_deep(line_at(self.text, start))
        if self._aliased_values > limits.ALIASED_VALUES.most:
            reason = f"its aliases expand past the limit of {limits.ALIASED_VALUES}"
            raise TooLarge(reason, line_at(self.text, start))
        return Node(
            start, end, target.data, target.spelling, size=target.size, height=target.height
        )

    def _read_scalar(self, event: yaml.ScalarEvent, start: int, end: int) -> Node:
        if not event.style and _NO_BREAK_SPACE_AS_SYNTAX.search(event.value):
            reason = "a no-break space stands where YAML needs a plain space; retype it"
            raise self._error(reason, start)

        content_start = start
        if event.style in ("|", ">"):
            # The blank lines after it are not its own, and its first line may have a comment.
            end = start + len(self.text[start:end].rstrip(" \r\n"))
            header_end = self.text.find("\n", start, end)
            content_start = end if header_end < 0 else header_end
        self.scalar_spans.append((content_start, end))

        is_plain_and_untagged = event.implicit[0]
        tag = event.tag or ""
        if is_plain_and_untagged or tag.endswith(_TAGS_OTHER_THAN_TEXT):
            return Node(start, end, _typed_value(event.value), event.value)
        return Node(start, end, event.value, event.value)

    def _read_collection(self, opening: yaml.CollectionStartEvent, start: int, depth: int) -> Node:
        is_mapping = isinstance(opening, yaml.MappingStartEvent)
        node = Node(start, start, None, flow=bool(opening.flow_style))

        event: Any = next(self._events)
        while not isinstance(event, yaml.CollectionEndEvent):
            key = None
            if is_mapping:
                key = self._read_node(event, depth + 1)
                event = next(self._events)
            value = self._read_node(event, depth + 1)
            node.entries.append(Entry(key, value))
            node.size += value.size
            node.height = max(node.height, value.height + 1)
            event = next(self._events)

        if node.flow and event.end_mark:
            node.end = event.end_mark.index
        else:
            node.end = node.entries[-1].value.end
        if is_mapping:
            node.data = self._mapping_data(node)
        else:
            node.data = [entry.value.data for entry in node.entries]
        return node

    def _mapping_data(self, node: Node) -> dict[str, Any]:
        inherited: dict[str, Any] = {}
        written = {}
        for key, value in node.entries:
            if key is None or key.spelling is None:
                offset = key.start if key else node.start
                raise self._error("a key is not text; put it in quotes", offset)
            if self.is_merge_key(key):
                self._has_merge_keys = True
                inherited.update(self._merged_data(key, value))
            else:
                written[key.spelling] = value.data
        return inherited | written

    def _merged_data(self, key: Node, value: Node) -> dict[str, Any]:
        """Return what a merge key brings in. Of several mappings, the first wins."""
        sources = value.data if isinstance(value.data, list) else [value.data]
        merged: dict[str, Any] = {}
        for source in reversed(sources):
            if not isinstance(source, dict):
                raise self._error("a merge key needs a mapping", key.start)
            merged.update(source)
        return merged


def _typed_value(spelling: str) -> str | float | bool | None:
    """Return the value of a scalar that has no quotes."""
    number = _NUMBER.fullmatch(spelling)
    if number:
        value = float(spelling) if number["fraction"] else int(spelling)
        # Go hands a text field the scalar as spelt, so 3.10 and 0123 must not become other numbers.
        return value if str(value) == spelling else spelling
    if spelling in _NULL_WORDS:
        return None
    if spelling in _TRUE_WORDS:
        return True
    if spelling in _FALSE_WORDS:
        return False
    return spelling


def _syntax_error(text: str, error: yaml.MarkedYAMLError) -> FormatError:
    # PyYAML's own message quotes the text, which may be a password.
    context = error.context or ""
    if "quoted scalar" in context or "simple key" in context:
        mark = error.context_mark
    else:
        mark = error.problem_mark
    offset = mark.index if mark else 0

    if "nesting depth" in (error.problem or ""):
        return too_deep(line_at(text, offset))
    if "quoted scalar" in context:
        cause = "a quoted value is not closed, or has a bad backslash escape"
    elif text.startswith("```", offset):
        cause = "remove the Markdown code fence"
    elif text.startswith("\t", offset):
        cause = "indent with spaces, not tabs"
    elif "alias" in context:
        cause = "put quotes around a key or value that starts with *"
    else:
        cause = "check the indentation, colons, brackets and quotes"
    return FormatError(f"not valid YAML: {cause}", line_at(text, offset))
