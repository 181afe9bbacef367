"""What every text format shares: encoding, line ends, and errors that name a line."""

from __future__ import annotations

import codecs

BOM = codecs.BOM_UTF8


class FormatError(ValueError):
    """Text cannot be read or edited. The reason never quotes the text, which may hold a secret."""

    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(f"line {line}: {reason}" if line else reason)
        self.reason = reason
        self.line = line


def decode(content: bytes) -> str:
    """Return a file's text without its byte-order mark. Other encodings' bytes survive an edit."""
    return content.decode("utf-8-sig", errors="surrogateescape")


def require_utf8(text: str) -> None:
    """Refuse decoded text that was in another encoding, for a format that allows none."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise FormatError("the file is not UTF-8", line_at(text, error.start)) from None


def newline_of(text: str) -> str:
    """The line end that most of the text uses."""
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
