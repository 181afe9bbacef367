"""A loopback port of the host that leads to a loopback port of a node."""

from __future__ import annotations

import ctypes
import os
import socket
import threading
from contextlib import suppress
from typing import Literal

from ..node import Node

_LOOPBACK = "127.0.0.1"
_CLONE_NEWNET = 0x40000000


class Relay:
    """A context manager. Each connection has a thread that enters the node's network namespace."""

    def __init__(self, node: Node, port: int) -> None:
        self._node = node
        self._node_port = port
        self._state: Literal["open", "cut", "silent"] = "open"
        self._clients: set[socket.socket] = set()
        self._lock = threading.Lock()

    def __enter__(self) -> Relay:
        self._listener = socket.create_server((_LOOPBACK, 0))
        self.port: int = self._listener.getsockname()[1]
        self.url = f"https://{_LOOPBACK}:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.cut()
        _hang_up(self._listener)
        self._listener.close()

    def cut(self, *, silent: bool = False) -> None:
        """End every connection. New ones are closed at once, or with `silent` never answered."""
        with self._lock:
            self._state = "silent" if silent else "cut"
            for client in self._clients:
                _hang_up(client)

    def restore(self) -> None:
        with self._lock:
            self._state = "open"

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with self._lock:
            state = self._state
            self._clients.add(client)
        with suppress(OSError):
            if state == "open":
                self._forward(client)
            while state == "silent" and client.recv(65536):
                pass
        with self._lock:
            self._clients.remove(client)
            client.close()

    def _forward(self, client: socket.socket) -> None:
        _enter_network_of(self._node)
        with socket.create_connection((_LOOPBACK, self._node_port)) as server:
            answers = threading.Thread(target=_copy, args=[server, client], daemon=True)
            answers.start()
            _copy(client, server)
            answers.join()


def _enter_network_of(node: Node) -> None:
    """Move the calling thread alone. Python has `os.setns` only from 3.12."""
    node.require_alive()
    with open(f"/proc/{node.init_pid}/ns/net", "rb") as namespace:
        if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), _CLONE_NEWNET) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _copy(source: socket.socket, target: socket.socket) -> None:
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            target.sendall(data)
    _hang_up(target)


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
