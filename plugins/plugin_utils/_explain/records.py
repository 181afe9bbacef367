"""Cut pasted text into records: one message each, with its node where the text names one."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from .._core import tables
from .unwrapping import NAME, SYSLOG, unwrapped_messages

# A failed attempt to read JSON may cost a pass over the whole text.
_JSON_RETRY_BUDGET = 50_000_000
_JSON_START = re.compile(r'^[ \t]*(?=\{\s{0,80}"|\[\s{0,80}\{)', re.MULTILINE)
_MESSAGE_KEYS = ("message", "note", "MESSAGE", "log", "msg", "err", "error", "stderr")
_COUNT_PATHS = (("series", "count"), ("count",), ("deprecatedCount",))
_NODE_PATHS = (
    ("source", "host"),
    ("deprecatedSource", "host"),
    ("spec", "nodeName"),
    ("reportingInstance",),
    ("_HOSTNAME",),
)

_LOGGING_NODE = re.compile(rf"{SYSLOG}| kubelet, ({NAME})")
_POD_HEADER = re.compile(rf"\s*(?:Name:\s|(?:Node|nodeName):\s+({NAME})?)")
_ASSIGNED = re.compile(rf"Successfully assigned (?:{NAME}/)?(?P<pod>{NAME}) to (?P<node>{NAME})")
_POD = re.compile(rf" pod/({NAME})")
_REPEATS = re.compile(r"\(x(\d{1,9}) over ")


@dataclass(frozen=True)
class Record:
    readings: tuple[str, ...]  # the message on one line; the likelier reading is first
    node: str | None
    count: int


def records(text: str) -> Iterator[Record]:
    """Yield the records of a text, which may have JSON documents anywhere in it."""
    decoder = json.JSONDecoder()
    retries_left = _JSON_RETRY_BUDGET // (len(text) + 10_000)
    position = 0
    for indent in _JSON_START.finditer(text):
        if indent.end() < position:
            continue
        try:
            document, document_end = decoder.raw_decode(text, indent.end())
        except (ValueError, RecursionError):
            retries_left -= 1
            if retries_left < 0:
                break
            continue
        yield from _text_records(text[position : indent.start()])
        yield from _json_records(document)
        position = document_end
    yield from _text_records(text[position:])


def _json_records(document: object) -> Iterator[Record]:
    """Yield the records of events, pods, `journalctl -o json` and JSON logs.

    A message belongs to the nearest node that is named around it.
    """
    pending: list[tuple[object, str | None]] = [(document, None)]
    while pending:
        value, node = pending.pop()
        if isinstance(value, str):
            yield from _text_records(value)
        elif isinstance(value, list):
            for item in reversed(value):
                pending.append((item, node))
        elif isinstance(value, dict):
            node = _json_node(value) or node
            count = _json_count(value)
            for record in _text_records(_json_message(value)):
                yield Record(record.readings, record.node or node, count)
            for item in reversed(value.values()):
                if isinstance(item, (dict, list)):
                    pending.append((item, node))


def _json_message(entry: Mapping[str, object]) -> str:
    parts = []
    for key in _MESSAGE_KEYS:
        part = entry.get(key)
        if isinstance(part, str):
            parts.append(part)
    return ": ".join(parts)


def _json_node(entry: Mapping[str, object]) -> str | None:
    for path in _NODE_PATHS:
        name = tables.get(entry, path)
        if isinstance(name, str) and re.fullmatch(NAME, name):
            return name
    return None


def _json_count(entry: Mapping[str, object]) -> int:
    for path in _COUNT_PATHS:
        count = tables.get(entry, path)
        if isinstance(count, int) and count > 0:
            return count
    return 1


def _text_records(text: str) -> Iterator[Record]:
    nodes = _NodeTracker()
    for readings in unwrapped_messages(text):
        message = readings[0]
        nodes.learn_from(message)
        repeats = _REPEATS.search(message)
        count = int(repeats[1]) if repeats else 1
        yield Record(readings, nodes.node_of(message), count)


class _NodeTracker:
    """Remembers what the messages so far have said of where pods run."""

    def __init__(self) -> None:
        self._described_node: str | None = None  # that of the pod which is being described
        self._node_by_pod: dict[str, str] = {}

    def learn_from(self, message: str) -> None:
        header = _POD_HEADER.match(message)
        if header:
            self._described_node = header[1]
        assignment = _ASSIGNED.search(message)
        if assignment:
            node = assignment["node"].rstrip(".")
            self._described_node = node
            self._node_by_pod[assignment["pod"]] = node

    def node_of(self, message: str) -> str | None:
        logger = _LOGGING_NODE.search(message)
        if logger:
            return logger[1] or logger[2]
        pod = _POD.search(message)
        if pod:
            return self._node_by_pod.get(pod[1])
        return self._described_node
