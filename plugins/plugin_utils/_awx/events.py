"""Long text as several events, since AWX shows only the first 1,024 characters of each."""

from __future__ import annotations

from collections.abc import Iterator

_LONGEST_EVENT = 1000  # this leaves room for the ends of a line that fills it
_LINE_END = len("\r\r\n")  # the job's terminal and its container's may each add a \r


def event_texts(text: str) -> list[str]:
    """Return the text in as few parts as fit, each of whole lines."""
    events = [""]
    room = _LONGEST_EVENT
    for line in _with_blank_lines_ahead(text):
        size = len(line) + line.count("\n") * (_LINE_END - 1)
        if size > room and events[-1]:
            events.append("")
            room = _LONGEST_EVENT
        events[-1] += line
        room -= size
    return events


def _with_blank_lines_ahead(text: str) -> Iterator[str]:
    """Yield each line, with a blank one before it. At the end of an event, that would be lost."""
    blank_line = ""
    for line in text.split("\n"):
        if not line:
            blank_line = "\n"
        for part in _wrapped(line):
            yield f"{blank_line}{part}\n"
            blank_line = ""


def _wrapped(line: str) -> Iterator[str]:
    """Break a line after a comma if possible, where a list of hosts is none the worse for it."""
    start = 0
    while len(line) - start > _LONGEST_EVENT:
        latest = start + _LONGEST_EVENT
        earliest = start + _LONGEST_EVENT // 2
        after_comma = line.rfind(",", earliest, latest) + 1
        after_space = line.rfind(" ", earliest, latest) + 1
        end = after_comma or after_space or latest
        yield line[start:end]
        start = end
    if line:
        yield line[start:]
