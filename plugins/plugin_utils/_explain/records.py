"""Cut pasted text into records: one message each, unwrapped, with its node where the text names one.

Records are bounded in size, and no pattern here rescans a run of characters, so time is linear in the text.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

_MAX_RECORD = 8000
_OVERLAP = 500
# A failed attempt to read JSON may cost a pass over the whole text.
_JSON_RETRY_BUDGET = 50_000_000

_NAME = r"[A-Za-z0-9][\w.-]{0,252}"
_COLOUR = re.compile(r"(?:\x1b|\\u001[bB]|\\x1[bB]|\\033|#033|\^\[)\[[0-9;?]{0,30}[A-Za-z]")
_ESCAPE = re.compile(r'\\+(u00[0-7][0-9a-fA-F]|["nrt]|)')
_LOOKALIKES = str.maketrans("\u201c\u201d\u2018\u2019\u00a0", "\"\"'' ", "\r\ufeff\u200b")
_MARGIN = re.compile(r"^(?:> ?|[\u2502\u2503] ?)+| [\u2502\u2503]$")
_JSON_START = re.compile(r'^[ \t]*(?=\{\s{0,80}"|\[\s{0,80}\{)', re.MULTILINE)

_EVENT = r"(?:Warning|Normal) {1,40}[A-Z][A-Za-z]{2,40} "
_SYSLOG = rf":\d\d:\d\d\S{{0,16}} ({_NAME}) [\w.-]{{1,60}}(?:\[\d{{1,9}}\])?: "
# A one-line form field turns line breaks into spaces.
_LOST_BREAK = re.compile(rf" (?={_EVENT}|[A-Z][a-z][a-z] [ \d]\d \d\d{_SYSLOG})")
_LOG_LINE = re.compile(
    rf"\s*(?:$|```|[$#] |{_EVENT}|time=|level=|"
    rf"[EWIF]\d{{4}} \d|[A-Z]{{4}}\[\d|\[[A-Z]{{4,7}}[\] ]|\d{{4}}[-/]\d\d[-/]\d\d "
    r"|(?:- )?(?:Name|Node|Events|Reason|apiVersion|kind|message|metadata|nodeName|reason):(?:\s|$))"
    rf"|.{{0,40}}?{_SYSLOG}"
)
_SENTENCE = re.compile(
    r"\s*(?:(?!Name )(?:I|[A-Z][a-z']+) [a-z]|[^\x00-\x7f]|(?:Error|ctr|docker|x509|http): |failed to (?:pull|load) "
    r'|(?:Get|Head|Post) "?http|rpc error|unable to configure|kubelet does)'
)

_OWN_NODE = re.compile(rf"{_SYSLOG}| kubelet, ({_NAME})")
_POD_HEADER = re.compile(rf"\s*(?:Name:\s|(?:Node|nodeName):\s+({_NAME})?)")
_ASSIGNED = re.compile(rf"Successfully assigned (?:{_NAME}/)?({_NAME}) to ({_NAME})")
_POD = re.compile(rf" pod/({_NAME})")
_REPEATS = re.compile(r"\(x(\d{1,9}) over ")


@dataclass(frozen=True)
class Record:
    readings: tuple[str, ...]
    """The message on one line. A break may have split a word or replaced a space; the likelier reading is first."""
    node: str | None
    count: int


def records(text: str) -> Iterator[Record]:
    decoder = json.JSONDecoder()
    retries = _JSON_RETRY_BUDGET // (len(text) + 10_000)
    done = 0
    for start in _JSON_START.finditer(text):
        if start.end() < done:
            continue
        try:
            document, end = decoder.raw_decode(text, start.end())
        except (ValueError, RecursionError):
            retries -= 1
            if retries < 0:
                break
            continue
        yield from _text_records(text[done : start.start()])
        yield from _json_records(document)
        done = end
    yield from _text_records(text[done:])


def _json_records(document: Any) -> Iterator[Record]:
    """Events, pods, `journalctl -o json` and JSON logs: a message belongs to the nearest node named around it."""
    pending: list[tuple[Any, str | None]] = [(document, None)]
    while pending:
        value, node = pending.pop()
        if isinstance(value, list):
            pending.extend((item, node) for item in reversed(value))
        elif isinstance(value, dict):
            node = _json_node(value) or node
            counts = (
                _at(value, "series", "count"),
                value.get("count"),
                value.get("deprecatedCount"),
            )
            count = next((count for count in counts if isinstance(count, int) and count > 0), 1)
            fields = (
                value.get(key)
                for key in ("message", "note", "MESSAGE", "log", "msg", "err", "error", "stderr")
            )
            message = ": ".join(field for field in fields if isinstance(field, str))
            for record in _text_records(message):
                yield Record(record.readings, record.node or node, count)
            pending.extend(
                (item, node) for item in reversed(value.values()) if isinstance(item, (dict, list))
            )
        elif isinstance(value, str):
            yield from _text_records(value)


def _json_node(value: dict[str, Any]) -> str | None:
    names = (
        _at(value, "source", "host"),
        _at(value, "deprecatedSource", "host"),
        _at(value, "spec", "nodeName"),
        value.get("reportingInstance"),
        value.get("_HOSTNAME"),
    )
    return next(
        (name for name in names if isinstance(name, str) and re.fullmatch(_NAME, name)), None
    )


def _at(value: dict[str, Any], outer: str, inner: str) -> Any:
    return value[outer].get(inner) if isinstance(value.get(outer), dict) else None


def _text_records(text: str) -> Iterator[Record]:
    described_node = None
    node_of_pod: dict[str, str] = {}
    for lines in _messages(text):
        readings = _readings(lines)
        message = readings[0]
        if header := _POD_HEADER.match(message):
            described_node = header[1]
        if assigned := _ASSIGNED.search(message):
            described_node = node_of_pod[assigned[1]] = assigned[2].rstrip(".")
        if own := _OWN_NODE.search(message):
            node = own[1] or own[2]
        elif pod := _POD.search(message):
            node = node_of_pod.get(pod[1])
        else:
            node = described_node
        repeats = _REPEATS.search(message)
        yield Record(readings, node, int(repeats[1]) if repeats else 1)


def _messages(text: str) -> Iterator[list[str]]:
    """Group lines: one that does not begin like a log line or a sentence continues the one before."""
    lines: list[str] = []
    size = 0
    for line in _lines(text):
        if lines and (
            size + len(line) > _MAX_RECORD
            or _LOG_LINE.match(line)
            or (_SENTENCE.match(line) and not _is_unfinished(lines))
        ):
            yield lines
            lines, size = [], 0
        if line.strip():
            lines.append(line)
            size += len(line)
    if lines:
        yield lines


def _is_unfinished(lines: list[str]) -> bool:
    fills_the_terminal = len(lines) > 1 and len(lines[-1]) == len(lines[-2])
    return fills_the_terminal or lines[-1].rstrip().endswith((":", "=", ",", "[", "("))


def _lines(text: str) -> Iterator[str]:
    for line in _LOST_BREAK.sub("\n", _COLOUR.sub("", text).translate(_LOOKALIKES)).split("\n"):
        line = _MARGIN.sub("", line)
        if len(line) <= _MAX_RECORD:
            yield line
        else:
            yield from (
                line[at : at + _MAX_RECORD] for at in range(0, len(line), _MAX_RECORD - _OVERLAP)
            )


def _readings(lines: list[str]) -> tuple[str, ...]:
    spaced = _plain(" ".join(lines))
    if len(lines) == 1:
        return (spaced,)
    # A terminal cuts at one width, and the copy may have lost a space at the end of a line.
    widths = [len(line) for line in lines[:-1]]
    width = max(widths)
    glued = _plain("".join(line if len(line) == width else line + " " for line in lines))
    if len(widths) == 1:
        cut = re.search(r"[/.\"][\w:-]*[\w/-]$", lines[0][-80:]) is not None
    else:
        cut = widths.count(width) > 1 and min(widths) >= width - 2
    return (glued, spaced) if cut else (spaced, glued)


def _plain(text: str) -> str:
    return " ".join(_ESCAPE.sub(_unescape, text).split())


def _unescape(match: re.Match[str]) -> str:
    escaped = match[1]
    if escaped.startswith("u"):
        return chr(int(escaped[1:], 16))
    return {'"': '"', "": "\\"}.get(escaped, " ")
