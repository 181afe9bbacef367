"""Getting an answer from the far end. A connection alone may have ended anywhere on the way.

Each function asks from the calling thread's network namespace, and raises OSError with no answer.
"""

import contextlib
import os
import select
import socket
import ssl
import struct
import time
from typing import TYPE_CHECKING, Callable, Dict, Iterable, List, Optional

from . import socket_tables

if TYPE_CHECKING:
    from .._protocol.network import Target

_TIMEOUT = 2
_TLS_TIMEOUT = 5  # a busy API server is slower than its kernel
_MOST_DNS_TRIES = 16
_SERVER_FAILURE = 2
_TLS_RECORDS = (b"\x15", b"\x16")  # an alert, a handshake
_ECHO_TYPES = {socket.AF_INET: (8, 0), socket.AF_INET6: (128, 129)}  # the request, the reply


class Intercepted(Exception):
    """The connection ended in the namespace that it began in, as a service mesh has it."""


def address_family(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def greet(address: str, port: int) -> bool:
    """Begin a TLS handshake. Return whether the answer is in TLS too."""
    with socket.socket(address_family(address)) as connection:
        _connect(connection, address, port)
        connection.settimeout(_TLS_TIMEOUT)
        connection.sendall(_client_hello())
        try:
            first_byte = connection.recv(1)
        except socket.timeout:
            raise OSError("connected, but got no answer") from None
    if not first_byte:
        raise OSError("connected, but was closed with no answer")
    return first_byte in _TLS_RECORDS


def reach(listener: socket.socket) -> None:
    """Connect to a listener of our own, and see the connection arrive."""
    address, port = listener.getsockname()[:2]
    with socket.socket(listener.family) as connection:
        _connect(connection, address, port)
        if not _readable([listener.fileno()], _TIMEOUT):
            raise OSError("connected, but not to the other pod")


def _connect(connection: socket.socket, address: str, port: int) -> None:
    connection.settimeout(_TIMEOUT)
    connection.connect((address, port))
    if socket_tables.has_peer(*connection.getsockname()[:2]):
        raise Intercepted


def _client_hello() -> bytes:
    outgoing = ssl.MemoryBIO()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    with contextlib.suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), outgoing).do_handshake()
    return outgoing.read()


def look_up(target: "Target", source: Optional[str] = None) -> None:
    """Ask a DNS server for a name. Any reply to the query shows that the server was reached."""
    name, address, port = target["query"], target["address"], target["port"]
    # A service picks a server by chance, and some may be gone.
    tries = _MOST_DNS_TRIES if len(target.get("servers", [])) > 1 else 2
    query_id = os.urandom(2)
    labels = [struct.pack("B", len(label)) + label for label in name.encode().split(b".")]
    # Recursion is desired, and there is one question: for an A record of the class IN.
    query = query_id + struct.pack("!5H", 0x100, 1, 0, 0, 0) + b"".join(labels) + b"\0\0\1\0\1"

    def send(sender: socket.socket) -> None:
        if source:
            sender.bind((source, 0))
        sender.connect((address, port))
        sender.send(query)

    def is_reply(packet: bytes) -> bool:
        if len(packet) < 12 or packet[:2] != query_id or not packet[2] & 0x80:
            return False
        if target.get("must_resolve") and packet[3] & 0x0F == _SERVER_FAILURE:
            raise OSError("the server answered SERVFAIL")
        return True

    _exchange(
        lambda: socket.socket(address_family(address), socket.SOCK_DGRAM), send, is_reply, tries
    )


def ping(address: str) -> None:
    """Get an echo from another pod's kernel, which leaves its programs alone."""
    family = address_family(address)
    request_type, reply_type = _ECHO_TYPES[family]
    token = os.urandom(4)
    total = (request_type << 8) + sum(struct.unpack("!2H", token))
    request = struct.pack("!BxH", request_type, 0xFFFF - total % 0xFFFF) + token

    def send(sender: socket.socket) -> None:
        sender.connect((address, 0))
        sender.send(request)

    def is_reply(packet: bytes) -> bool:
        return packet.endswith(token) and packet[-len(request)] == reply_type

    protocol = socket.IPPROTO_ICMP if family == socket.AF_INET else socket.IPPROTO_ICMPV6
    _exchange(lambda: socket.socket(family, socket.SOCK_RAW, protocol), send, is_reply, tries=2)


def _exchange(
    new_socket: Callable[[], socket.socket],
    send: Callable[[socket.socket], None],
    is_reply: Callable[[bytes], bool],
    tries: int,
) -> None:
    """Send until a reply comes. Each try has a new socket, so a service picks its server anew."""
    waiting: Dict[int, socket.socket] = {}
    failure = OSError("timed out")
    start = time.monotonic()
    with contextlib.ExitStack() as sockets:
        for number in range(1, tries + 1):
            sender = sockets.enter_context(new_socket())
            send(sender)
            waiting[sender.fileno()] = sender
            # The tries are spread over the first half of the time.
            until = start + (_TIMEOUT if number == tries else _TIMEOUT / 2 * number / tries)
            while waiting and time.monotonic() < until:
                for descriptor in _readable(waiting, until - time.monotonic()):
                    try:
                        if is_reply(waiting[descriptor].recv(4096, socket.MSG_DONTWAIT)):
                            return
                    except OSError as error:
                        failure = error
                        del waiting[descriptor]
    raise failure


def _readable(descriptors: Iterable[int], seconds: float) -> List[int]:
    # `select` cannot take the high descriptors that many threads bring.
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _events in poll.poll(max(seconds, 0) * 1000)]
