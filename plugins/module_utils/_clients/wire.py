"""Reading and writing under one deadline and one size limit.

So no peer can hold us by stalling, dripping or sending without end.
"""

import json
import socket
import time
from abc import ABC, abstractmethod
from contextlib import contextmanager
from typing import Any, Callable, Iterator, Optional, Union

from .._files import Json
from .errors import ClientError, MalformedReply, NoAnswer

MIB = 1024 * 1024
_PING_INTERVAL = 1.0

Ping = Optional[Callable[[], None]]


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def shorten(self, seconds: float) -> None:
        self._end = min(self._end, time.monotonic() + seconds)

    def remaining(self) -> float:
        seconds = self._end - time.monotonic()
        if seconds <= 0:
            raise socket.timeout("timed out")
        return seconds


class Connection(ABC):
    """A stream of bytes: a socket, or TLS over another connection."""

    @abstractmethod
    def send(self, data: bytes) -> None:
        """Send all of the data."""

    @abstractmethod
    def receive(self) -> bytes:
        """Return whatever comes next, or nothing at the end of the stream."""


class Channel(Connection):
    """A connected socket whose every wait ends at the deadline.

    While the peer is quiet, `ping` is called now and then, and may end the wait sooner.
    """

    def __init__(self, connection: socket.socket, deadline: Deadline, ping: Ping = None) -> None:
        self._socket = connection
        self._ping = ping
        self.deadline = deadline

    def send(self, data: bytes) -> None:
        self._socket.settimeout(self.deadline.remaining())
        try:
            self._socket.sendall(data)
        except (BrokenPipeError, ConnectionResetError):
            return  # a peer that hangs up early has often said why, and the next read finds that

    def receive(self) -> bytes:
        while self._ping and self.deadline.remaining() > _PING_INTERVAL:
            self._socket.settimeout(_PING_INTERVAL)
            try:
                return self._socket.recv(65536)
            except socket.timeout:
                self._ping()
        self._socket.settimeout(self.deadline.remaining())
        return self._socket.recv(65536)


class Reader:
    def __init__(self, receive: Callable[[], bytes], limit: int) -> None:
        self._receive = receive
        self._limit = limit
        self._received = 0
        self._buffer = bytearray()

    def _fill(self) -> bool:
        data = self._receive()
        self._received += len(data)
        if self._received > self._limit:
            raise MalformedReply(f"the reply is longer than {self._limit} bytes")
        self._buffer += data
        return bool(data)

    def _require_more(self) -> None:
        if not self._fill():
            raise MalformedReply("the connection was closed before the reply was complete")

    def peek(self, count: int) -> bytes:
        """Return the next bytes and leave them unread. There are fewer at the stream's end."""
        while len(self._buffer) < count and self._fill():
            pass
        return bytes(self._buffer[:count])

    def exactly(self, count: int) -> bytes:
        while len(self._buffer) < count:
            self._require_more()
        data = bytes(self._buffer[:count])
        del self._buffer[:count]
        return data

    def some(self, most: int = 65536) -> bytes:
        """Return whatever has arrived, or nothing at the end of the stream."""
        self.peek(1)
        return self.exactly(min(most, len(self._buffer)))

    def line(self) -> bytes:
        while b"\n" not in self._buffer:
            if len(self._buffer) > 65536:
                raise MalformedReply("a line of the reply is too long")
            self._require_more()
        return self.exactly(self._buffer.index(b"\n") + 1).rstrip(b"\r\n")


@contextmanager
def unix_channel(path: str, timeout: float, ping: Ping = None) -> Iterator[Channel]:
    """Connect to a daemon. Whatever goes wrong becomes a ClientError that names the socket.

    A call that may rightly take long comes with a `ping`, which raises NoAnswer if the daemon has
    stopped answering.
    """
    deadline = Deadline(timeout)
    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_STREAM) as connection:
            _connect(connection, path, deadline)
            yield Channel(connection, deadline, ping)
    except socket.timeout:
        if ping:
            raise ClientError(f"{path} did not finish within {timeout:g} seconds") from None
        raise NoAnswer(f"{path} did not answer within {timeout:g} seconds") from None
    except OSError as error:
        raise ClientError(f"cannot talk to {path}: {error.strerror or error}") from None
    except MalformedReply as error:
        raise MalformedReply(f"{path} sent an unusable reply: {error}") from None


def _connect(connection: socket.socket, path: str, deadline: Deadline) -> None:
    while True:
        connection.settimeout(deadline.remaining())
        try:
            connection.connect(path)
            return
        except BlockingIOError:
            # With a timeout set, a full backlog fails at once instead of waiting.
            time.sleep(0.02)


def json_value(document: Union[bytes, str]) -> Any:
    """Parse a document, or return None if it is not JSON."""
    try:
        return json.loads(document)
    except (ValueError, RecursionError):
        return None


def json_object(document: Union[bytes, str]) -> Json:
    """Parse a document, or return an empty dict if it is not a JSON object."""
    value = json_value(document)
    return value if isinstance(value, dict) else {}
