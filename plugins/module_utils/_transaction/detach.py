"""Work that outlives the module which started it, so that it survives a lost connection and may take its time."""

import contextlib
import json
import os
import signal
import socket
import sys
import time
from typing import Callable, List

from .._files import Json

OUTCOMES = "/run/nodemend"
_KEPT_SECONDS = 3600
_KILLED = {
    "status": "failed",
    "failure": {"code": "interrupted", "message": "nodemend was killed on the node.", "evidence": ""},
}


def detached(work: Callable[[], Json], patience: float) -> Json:
    """Return the outcome of `work`, or after `patience` seconds {"working": ticket}, which is for `collect`.

    The work runs in a session of its own, out of reach of the signals that sshd and sudo send on a hang-up.
    """
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    _keep_code_importable()
    token = os.urandom(8).hex()
    reader, writer = socket.socketpair()
    child = os.fork()
    if child == 0:
        try:
            reader.close()
            os.setsid()
            nowhere = os.open(os.devnull, os.O_RDWR)
            for descriptor in (0, 1, 2):
                os.dup2(nowhere, descriptor)
            outcome = json.dumps(work()).encode()
            try:
                writer.sendall(outcome)
            except OSError:
                _leave(outcome, f"{os.getpid()}-{token}")
        finally:
            os._exit(0)
    writer.close()
    received: List[bytes] = []
    with reader:
        try:
            reader.settimeout(patience)
            _receive(reader, received)
        except socket.timeout:
            # What was sent before this line can still be read, and a later send fails. So no outcome is lost.
            reader.shutdown(socket.SHUT_RD)
            _receive(reader, received)
    try:
        reply: Json = json.loads(b"".join(received).decode())
    except ValueError:
        return collect(f"{child}-{token}", 0)
    return reply


def collect(ticket: str, patience: float) -> Json:
    """Wait for the outcome of work that took longer than one module execution."""
    give_up = time.monotonic() + patience
    pid = int(ticket.partition("-")[0])
    path = os.path.join(OUTCOMES, ticket)
    while True:
        was_alive = os.path.exists(f"/proc/{pid}/exe")
        if os.path.exists(path):
            with open(path) as file:
                outcome: Json = json.load(file)
            os.unlink(path)
            return outcome
        if not was_alive:
            return _KILLED
        if time.monotonic() >= give_up:
            return {"working": ticket}
        time.sleep(0.05)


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
    with open(os.open(f"{path}.new", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(outcome)
    os.rename(f"{path}.new", path)


def _keep_code_importable() -> None:
    """Ansible deletes the zip file of our code when the module ends. An open descriptor keeps it for late imports."""
    archive = getattr(sys.modules[__name__].__loader__, "archive", None)
    if archive is None:
        return
    kept = f"/proc/self/fd/{os.open(archive, os.O_RDONLY)}"
    for name, module in list(sys.modules.items()):
        if name.startswith("ansible_collections") and hasattr(module, "__path__"):
            module.__path__ = [path.replace(archive, kept) for path in module.__path__]
