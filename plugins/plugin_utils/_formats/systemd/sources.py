"""Where a piece of a service's settings is written, and errors that name that file."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from ..text import FormatError


class Source(NamedTuple):
    path: str
    line: int
    # The variable that is set there, if any.
    variable: str | None = None


class SourceError(FormatError):
    """A FormatError that knows which of a service's files it is about."""

    def __init__(self, path: str, reason: str, line: int | None = None) -> None:
        super().__init__(reason, line)
        self.path = path


@contextlib.contextmanager
def errors_in(path: str, line: int | None = None) -> Iterator[None]:
    """Add a file to each FormatError, and a line to one that has none."""
    try:
        yield
    except FormatError as error:
        raise SourceError(path, error.reason, error.line or line) from None


class LineCounter:
    """Gives the line numbers of rising offsets, and counts each stretch of the text only once."""

    def __init__(self, text: str, offset: int, line: int) -> None:
        self._text = text
        self._offset = offset
        self._line = line

    def line_at(self, offset: int) -> int:
        self._line += self._text.count("\n", self._offset, offset)
        self._offset = offset
        return self._line
