"""HTTP/1.1 messages.

http.client would add some 10 ms to every run, since it imports ssl and email, and its errors quote
the reply, which may hold a secret.
"""

import re
from typing import Dict, Iterator, List

from .errors import MalformedReply
from .wire import Reader

_MOST_HEADERS = 200
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def encode_request(method: str, target: str, headers: Dict[str, str]) -> bytes:
    lines = [f"{method} {target} HTTP/1.1"]
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name) or re.search(r"[\r\n\0]", value):
            raise ValueError("a header holds a character that HTTP does not allow")
        lines.append(f"{name}: {value}")
    return "\r\n".join([*lines, "", ""]).encode("utf-8")


class Response:
    """Reads the status and headers at once, and the body on demand."""

    def __init__(self, reader: Reader, method: str) -> None:
        self._reader = reader
        self.status = 100
        while self.status < 200:
            self.status = self._read_status()
            self._headers = self._read_headers()
        self._has_body = method != "HEAD" and self.status not in (204, 304)

    def _read_status(self) -> int:
        start = self._reader.peek(5)
        if not start:
            raise MalformedReply("the connection was closed with no reply")
        if start == b"HTTP/":  # anything else may never end its line
            match = re.match(rb"HTTP/1\.\d +([1-9]\d\d)(?: |$)", self._reader.line())
            if match:
                return int(match.group(1))
        raise MalformedReply("the reply is not HTTP")

    def _read_headers(self) -> Dict[str, List[str]]:
        headers: Dict[str, List[str]] = {}
        for _count in range(_MOST_HEADERS):
            line = self._reader.line().decode("latin-1")
            if not line:
                return headers
            name, _colon, value = line.partition(":")
            headers.setdefault(name.lower(), []).append(value.strip())
        raise MalformedReply("the reply has too many headers")

    def headers(self, name: str) -> List[str]:
        return self._headers.get(name, [])

    def header(self, name: str) -> str:
        values = self.headers(name)
        return values[0] if values else ""

    def body(self) -> bytes:
        return b"".join(self.pieces())

    def pieces(self) -> Iterator[bytes]:
        if not self._has_body:
            return
        length = self.header("content-length")
        if "chunked" in self.header("transfer-encoding").lower():
            for size in iter(self._chunk_size, 0):
                yield self._reader.exactly(size)
                if self._reader.line():
                    raise MalformedReply("a chunk is longer than it claims")
        elif not length:
            yield from iter(self._reader.some, b"")
        elif re.fullmatch(r"[0-9]{1,18}", length):
            yield self._reader.exactly(int(length))
        else:
            raise MalformedReply("the reply's length is not a number")

    def _chunk_size(self) -> int:
        match = re.match(rb"([0-9a-fA-F]{1,15})\s*(?:;|$)", self._reader.line())
        if not match:
            raise MalformedReply("a chunk's size is not a number")
        return int(match.group(1), 16)
