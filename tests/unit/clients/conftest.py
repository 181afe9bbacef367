import contextlib
import socket
import tempfile
import threading

import pytest


@pytest.fixture
def socket_path():
    # pytest's own folders can pass the length limit of a socket's path.
    with tempfile.TemporaryDirectory() as folder:
        yield f"{folder}/daemon.sock"


@pytest.fixture
def serve(socket_path):
    """Hand each connection to `socket_path` to a function."""
    listener = socket.socket(socket.AF_UNIX)

    def accept(handler):
        while True:
            try:
                connection, _address = listener.accept()
            except OSError:
                return
            connection.settimeout(5)
            with connection, contextlib.suppress(OSError):
                handler(connection)

    def start(handler):
        listener.bind(socket_path)
        listener.listen()
        threading.Thread(target=accept, args=(handler,), daemon=True).start()
        return socket_path

    with listener:
        yield start
        with contextlib.suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def mutate():
    def mutated(random, data):
        data = bytearray(data)
        for _ in range(random.randint(1, 4)):
            start = random.randrange(len(data) + 1)
            data[start : start + random.choice([0, 1, 1, 1, 9])] = random.randbytes(
                random.choice([0, 1, 1, 1, 4])
            )
        return bytes(data)

    return mutated
