"""From a name to a connected socket, within the deadline."""

import socket
import threading
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, List, Union

from .._clients.wire import Channel, Deadline
from .address import Address
from .failure import Failure

if TYPE_CHECKING:
    from .tls import TlsChannel

Connection = Union[Channel, "TlsChannel"]


def _resolve(address: Address, deadline: Deadline) -> List[Any]:
    outcome: List[Any] = []

    def look_up() -> None:
        try:
            outcome.append(socket.getaddrinfo(address.host.encode(), address.port, 0, socket.SOCK_STREAM))
        except OSError as error:
            outcome.append(error)

    if address.ip:
        look_up()
    else:
        # The resolver has no timeout and cannot be interrupted. A daemon thread can be left behind.
        thread = threading.Thread(target=look_up, daemon=True)
        thread.start()
        thread.join(deadline.remaining())
    if not outcome:
        raise Failure("dns", "dns", f"Looking up {address.host} timed out.")
    if isinstance(outcome[0], OSError):
        raise Failure("dns", "dns", f"The name {address.host} does not resolve: {describe(outcome[0])}.")
    return list(outcome[0])


def describe(error: Exception) -> str:
    return "timed out" if isinstance(error, socket.timeout) else str(getattr(error, "strerror", None) or error)


def dial(address: Address, deadline: Deadline, cleanup: ExitStack) -> Channel:
    candidates = _resolve(address, deadline)
    problem = "it has no address"
    for index, (family, kind, protocol, _name, socket_address) in enumerate(candidates):
        try:
            connection = cleanup.enter_context(socket.socket(family, kind, protocol))
            # Each address gets a share of the time, so that a dead first one does not hide the rest.
            connection.settimeout(deadline.remaining() / min(len(candidates) - index, 4))
            connection.connect(socket_address)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return Channel(connection, deadline)
        except OSError as error:
            problem = describe(error)
    raise Failure("unreachable", "tcp", f"Cannot connect to {address}: {problem}.")
