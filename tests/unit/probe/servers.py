"""What the stand-in servers say, and how tests ask them."""

import json

from ansible_collections.nodemend.k8s.plugins.module_utils._probe.registry import probe

NO_ROOTS = {"SSL_CERT_FILE": "/nonexistent", "SSL_CERT_DIR": "/nonexistent"}


def ask(url, env=None, timeout=5, **spec):
    result = probe({"url": url, **spec}, {**NO_ROOTS, **(env or {})}, timeout)
    assert "The probe failed" not in result["detail"]
    return result


def reply(status, body=b"", **headers):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {status} X\r\n{lines}Content-Length: {len(body)}\r\n\r\n".encode() + body


def http(answer, log=None):
    """A connection handler. `answer` is a reply, or a function from a request's text to one."""

    def handle(connection):
        request = connection.recv(65536).decode("latin-1")
        if log is not None:
            log.append(request)
        connection.sendall(answer(request) if callable(answer) else answer)

    return handle


OK = http(reply(200, {}))
