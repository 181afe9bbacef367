"""Undo what terminals, forms and mail do to a log, so that each message is one line again.

Messages are bounded in size, and no pattern here rescans a run of characters, so time is linear in
the text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from .names import cut_names

_MAX_MESSAGE = 8000
_OVERLAP = 500
_LEAST_INDENT = 2  # one space may be the text's own

NAME = r"[A-Za-z0-9][\w.-]{0,252}"
_COLOUR = re.compile(r"(?:\x1b|\\u001[bB]|\\x1[bB]|\\033|#033|\^\[)\[[0-9;?]{0,30}[A-Za-z]")
_ESCAPE = re.compile(r'\\+(u00[0-7][0-9a-fA-F]|["nrt]|)')
_LOOKALIKES = str.maketrans("\u201c\u201d\u2018\u2019\u00a0", "\"\"'' ", "\ufeff\u200b")
_LINE_END = re.compile(r"\r+\n?")
# Chinese, Japanese and Korean prose runs straight into the names and errors that it quotes.
_EAST_ASIAN = r"[\u3000-\u30ff\u3400-\u9fff\uac00-\ud7af\uff00-\uffef]"
_CHANGE_OF_SCRIPT = re.compile(rf"(?<={_EAST_ASIAN})(?=[!-~])|(?<=[!-~])(?={_EAST_ASIAN})")
_MARGIN = re.compile(r"^(?:> ?|[\u2502\u2503] ?)+| [\u2502\u2503]$")

_EVENT = r"(?:Warning|Normal) {1,40}[A-Z][A-Za-z]{2,40} "
# Its one group is the host.
SYSLOG = rf":\d\d:\d\d\S{{0,16}} ({NAME}) [\w.-]{{1,60}}(?:\[\d{{1,9}}\])?: "
# A one-line form field turns line breaks into spaces.
_LOST_BREAK = re.compile(rf"(?<=[^\s>]) +(?={_EVENT}|[A-Z][a-z][a-z] [ \d]\d \d\d{SYSLOG})")
_LOG_LINE = re.compile(
    rf"\s*(?:$|```|[$#] |{_EVENT}|time=|level=|"
    rf"[EWIF]\d{{4}} \d|[A-Z]{{4}}\[\d|\[[A-Z]{{4,7}}[\] ]|\d{{4}}[-/]\d\d[-/]\d\d "
    r"|(?:- )?(?:Name|Node|Events|Reason|apiVersion|kind|message|metadata|nodeName|reason)"
    r":(?:\s|$))"
    rf"|.{{0,40}}?{SYSLOG}"
)
_SENTENCE = re.compile(
    r"\s*(?:(?!Name )(?:I|Back-off|[A-Z][a-z']+) [a-z]|[^\x00-\x7f]"
    r"|(?:Error|ctr|docker|x509|http): |failed to (?:pull|load) "
    r'|(?:Get|Head|Post) "?http|rpc error|unable to configure|kubelet does)'
)
_ENDS_INSIDE_A_NAME = re.compile(r"[/.\"][\w:-]*[\w/-]$")


def unwrapped_messages(text: str) -> Iterator[tuple[str, ...]]:
    """Yield the readings of each message, the likelier one first.

    A line break may have split a word or replaced a space, so a wrapped message has two readings.
    """
    lines: list[str] = []
    size = 0
    for line in _clean_lines(text):
        is_full = size + len(line) > _MAX_MESSAGE
        if lines and (is_full or _starts_a_message(line, lines)):
            yield _readings(lines)
            lines = []
            size = 0
        if line.strip():
            lines.append(line)
            size += len(line)
    if lines:
        yield _readings(lines)


def _clean_lines(text: str) -> Iterator[str]:
    text = _COLOUR.sub("", text)
    text = _LINE_END.sub("\n", text.translate(_LOOKALIKES))
    text = _LOST_BREAK.sub("\n", text)
    for raw_line in text.split("\n"):
        line = _MARGIN.sub("", raw_line).rstrip()
        if len(line) <= _MAX_MESSAGE:
            yield line
            continue
        for start in range(0, len(line), _MAX_MESSAGE - _OVERLAP):
            yield line[start : start + _MAX_MESSAGE]


def _starts_a_message(line: str, earlier_lines: list[str]) -> bool:
    if _LOG_LINE.match(line):
        return True
    return bool(_SENTENCE.match(line)) and not _is_unfinished(earlier_lines)


def _is_unfinished(lines: list[str]) -> bool:
    fills_the_terminal = len(lines) > 1 and len(lines[-1]) == len(lines[-2])
    return fills_the_terminal or lines[-1].rstrip().endswith((":", "=", ",", "[", "("))


def _readings(lines: list[str]) -> tuple[str, ...]:
    spaced = _plain(" ".join(lines))
    if len(lines) == 1:
        return (spaced,)
    lines = _without_hanging_indent(lines)
    glued = _plain(_glued(lines))
    readings = (glued, spaced) if _is_cut_by_a_terminal(lines) else (spaced, glued)
    return tuple(sorted(readings, key=cut_names))


def _without_hanging_indent(lines: list[str]) -> list[str]:
    """Take away the margin that a pager or a table gives to all lines but the first."""
    first, *others = lines
    indent = min(len(line) - len(line.lstrip(" ")) for line in others)
    if indent < _LEAST_INDENT:
        return lines
    return [first, *(line[indent:] for line in others)]


def _glued(lines: list[str]) -> str:
    """Join lines that a terminal cut at one width."""
    # The first line is the wider one, if the others have lost an indent.
    widths = [len(line) for line in lines[:-1]]
    width = max(widths[1:] if widths[1:] and widths[0] > max(widths[1:]) + 1 else widths)
    parts = []
    for line in lines:
        parts.append(line)
        if len(line) < width:
            parts.append(" ")  # the copy lost the space at the end of this line
    return "".join(parts)


def _is_cut_by_a_terminal(lines: list[str]) -> bool:
    if len(lines) == 2:
        return _ENDS_INSIDE_A_NAME.search(lines[0][-80:]) is not None
    widths = [len(line) for line in lines[:-1]]
    widest = max(widths)
    return widths.count(widest) > 1 and min(widths) >= widest - 2


def _plain(text: str) -> str:
    """Return the text without escapes, and with single spaces."""
    unescaped = _ESCAPE.sub(_unescape, text)
    if not unescaped.isascii():
        unescaped = _CHANGE_OF_SCRIPT.sub(" ", unescaped)
    return " ".join(unescaped.split())


def _unescape(match: re.Match[str]) -> str:
    escaped = match[1]
    if escaped.startswith("u"):
        return chr(int(escaped[1:], 16))
    if escaped == '"':
        return '"'
    if escaped == "":
        return "\\"
    return " "  # a line end or a tab
