import contextlib
import socket
import ssl
import threading

import pytest

from tests.unit.probe.pki import ROOT


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """Every .test name is this machine, and nothing else exists."""
    real = socket.getaddrinfo

    def resolve(host, *rest):
        name = host.decode() if isinstance(host, bytes) else host
        if name not in ("127.0.0.1", "::1") and not name.endswith(".test"):
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real("::1" if name == "::1" else "127.0.0.1", *rest)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)


@pytest.fixture
def serve(tmp_path):
    """Start a loopback server, with TLS if given a chain, and return its port."""
    listeners = []

    def start(handler, *chain, version=None, demand_client=False, host="127.0.0.1"):
        context = None
        if chain:
            path = tmp_path / f"server{len(listeners)}.pem"
            path.write_text("".join(link.pem for link in chain) + chain[0].key_pem)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(path)
            context.maximum_version = version or ssl.TLSVersion.TLSv1_3
            if demand_client:
                context.verify_mode = ssl.CERT_REQUIRED
                context.load_verify_locations(cadata=ROOT.pem)

        def converse(connection):
            connection.settimeout(5)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with (
                contextlib.suppress(OSError),
                context.wrap_socket(connection, server_side=True)
                if context
                else connection as stream,
            ):
                handler(stream)

        def accept():
            with contextlib.suppress(OSError):
                while True:
                    threading.Thread(
                        target=converse, args=(listener.accept()[0],), daemon=True
                    ).start()

        listener = socket.create_server(
            (host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
        listeners.append(listener)
        threading.Thread(target=accept, daemon=True).start()
        return listener.getsockname()[1]

    yield start
    for listener in listeners:
        listener.shutdown(socket.SHUT_RDWR)
        listener.close()


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]
