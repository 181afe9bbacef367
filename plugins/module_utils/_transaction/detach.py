"""Work that outlives the module which started it.

It survives a lost connection, and may take its time.
"""

import contextlib
import json
import os
import signal
import socket
import time
from typing import TYPE_CHECKING, Callable, List

if TYPE_CHECKING:
    from .._protocol.failures import Failed
    from .._protocol.messages import Reply

OUTCOMES = "/run/nodemend"
_KEPT_SECONDS = 3600
_KILLED: "Failed" = {
    "status": "failed",
    "failure": {
        "code": "interrupted",
        "message": "nodemend was killed on the node.",
        "evidence": "",
    },
}


def detached(work: Callable[[], "Reply"], patience: float) -> "Reply":
    """Return the reply of `work`, or after `patience` seconds a ticket for `collect`."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    token = os.urandom(8).hex()
    reader, writer = socket.socketpair()
    child = os.fork()
    if child == 0:
        try:
            reader.close()
            _work_in_child(work, writer, ticket=f"{os.getpid()}-{token}")
        finally:
            os._exit(0)
    writer.close()
    with reader:
        received = _await_child(reader, patience)
    try:
        reply: "Reply" = json.loads(received.decode())
    except ValueError:
        return collect(f"{child}-{token}", 0)
    return reply


def collect(ticket: str, patience: float) -> "Reply":
    """Wait for the reply of work that took longer than one module execution."""
    deadline = time.monotonic() + patience
    pid = int(ticket.partition("-")[0])
    path = os.path.join(OUTCOMES, ticket)
    while True:
        was_alive = os.path.exists(f"/proc/{pid}/exe")
        if os.path.exists(path):
            with open(path) as file:
                reply: "Reply" = json.load(file)
            os.unlink(path)
            return reply
        if not was_alive:
            return _KILLED
        if time.monotonic() >= deadline:
            return {"working": ticket}
        time.sleep(0.05)


def _work_in_child(work: Callable[[], "Reply"], writer: socket.socket, ticket: str) -> None:
    # A session of its own is out of reach of the signals that sshd and sudo send on a hang-up.
    os.setsid()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    outcome = json.dumps(work()).encode()
    try:
        writer.sendall(outcome)
    except OSError:
        _leave(outcome, ticket)


def _await_child(reader: socket.socket, patience: float) -> bytes:
    """Return what the child sends in time, which may be nothing or only a part."""
    received: List[bytes] = []
    try:
        reader.settimeout(patience)
        _receive(reader, received)
    except socket.timeout:
        # What was sent before this line can still be read, and a later send fails. So no outcome
        # is lost.
        reader.shutdown(socket.SHUT_RD)
        _receive(reader, received)
    return b"".join(received)


def _receive(reader: socket.socket, received: List[bytes]) -> None:
    while True:
        chunk = reader.recv(1 << 16)
        if not chunk:
            return
        received.append(chunk)


def _leave(outcome: bytes, ticket: str) -> None:
    """Keep the outcome for `collect`, and drop those that nobody came for."""
    os.makedirs(OUTCOMES, mode=0o700, exist_ok=True)
    for entry in os.scandir(OUTCOMES):
        with contextlib.suppress(OSError):
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.unlink(entry.path)
    path = os.path.join(OUTCOMES, ticket)
    descriptor = os.open(f"{path}.new", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with open(descriptor, "wb") as file:
        file.write(outcome)
    os.rename(f"{path}.new", path)
