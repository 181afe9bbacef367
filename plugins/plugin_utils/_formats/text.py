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
    """The text of a UTF-8 file, line ends untouched and without its byte-order mark."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise FormatError("the file is saved as UTF-16, not UTF-8", 1)
    body = content.removeprefix(BOM)
    try:
        return body.decode()
    except UnicodeDecodeError as error:
        raise FormatError("the file is not UTF-8", body.count(b"\n", 0, error.start) + 1) from None


def newline_of(text: str) -> str:
    """The line end that most of the text uses."""
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
