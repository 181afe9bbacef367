"""The registry container's main process: docker-registry, nginx, a token service, DNS and two broken servers."""

from __future__ import annotations

import base64
import contextlib
import ctypes
import json
import socket
import socketserver
import struct
import subprocess
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import cast
from urllib.parse import parse_qs, urlsplit

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

LAB = Path("/lab")
SETTINGS = json.loads((LAB / "settings.json").read_text())
SIGNER = cast(ec.EllipticCurvePrivateKey, serialization.load_pem_private_key((LAB / "token.key").read_bytes(), None))


def signed_token(user: str, scopes: list[str]) -> str:
    def encode(data: bytes) -> str:
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    now = int(time.time())
    header = {"typ": "JWT", "alg": "ES256", "x5c": ["".join((LAB / "token.crt").read_text().splitlines()[1:-1])]}
    access = [{"type": "repository", "name": scope.split(":")[1], "actions": ["pull"]} for scope in scopes]
    lifetime = {"iat": now, "nbf": now - 10, "exp": now + 300}
    claims = {"iss": "lab", "aud": "harbor", "sub": user, "jti": str(uuid.uuid4()), "access": access, **lifetime}
    body = ".".join(encode(json.dumps(part).encode()) for part in (header, claims))
    r, s = utils.decode_dss_signature(SIGNER.sign(body.encode(), ec.ECDSA(hashes.SHA256())))
    return f"{body}.{encode(r.to_bytes(32, 'big') + s.to_bytes(32, 'big'))}"


class Tokens(BaseHTTPRequestHandler):
    """Like Harbor with private projects: anyone gets a token, but an anonymous one opens nothing."""

    def do_GET(self) -> None:
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        user, _, password = login.partition(":")
        if login and SETTINGS["users"].get(user) != password:
            self.reply(401, {"errors": [{"code": "UNAUTHORIZED", "message": "authentication required"}]})
            return
        scopes = " ".join(parse_qs(urlsplit(self.path).query).get("scope", [])).split()
        self.reply(200, {"token": signed_token(user, scopes if login else []), "expires_in": 300})

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.reply(405, {})

    def reply(self, status: int, document: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())


class Stall(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        with contextlib.suppress(OSError):
            while self.request.recv(4096):
                pass


class Endless(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        with contextlib.suppress(OSError):
            self.request.recv(4096)
            self.request.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n\r\n")
            while True:
                self.request.sendall(b" " * 16384)
                time.sleep(0.01)


class Names(socketserver.BaseRequestHandler):
    """Resolves the lab's names, and says at once that no other exists."""

    def handle(self) -> None:
        query, connection = self.request
        labels, end = [], 12
        while length := query[end]:
            labels.append(query[end + 1 : end + 1 + length].decode().lower())
            end += 1 + length
        known = ".".join(labels) in SETTINGS["names"]
        answer = b""
        if known and query[end + 1 : end + 3] == b"\0\1":
            answer = struct.pack("!HHHIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton(SETTINGS["address"])
        header = query[:2] + struct.pack("!5H", 0x8580 if known else 0x8583, 1, bool(answer), 0, 0)
        connection.sendto(header + query[12 : end + 5] + answer, self.client_address)


def write_htpasswd() -> None:
    crypt = ctypes.CDLL("libcrypt.so.1").crypt
    crypt.restype = ctypes.c_char_p
    with open("/run/htpasswd", "w") as file:
        for user, password in SETTINGS["users"].items():
            print(f"{user}:{crypt(password.encode(), b'$2b$04$' + b'.' * 22).decode()}", file=file)


def start_registry(port: str, auth: object) -> None:
    storage = {"filesystem": {"rootdirectory": "/lab/storage"}, "maintenance": {"readonly": {"enabled": True}}}
    config = {"version": "0.1", "storage": storage, "http": {"addr": f"127.0.0.1:{port}", "secret": "lab"}}
    config["log"] = {"level": "error", "accesslog": {"disabled": True}}
    path = Path(f"/run/registry-{port}.yml")
    path.write_text(json.dumps(config | ({"auth": auth} if auth else {})))
    subprocess.Popen(["docker-registry", "serve", path])


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def main() -> None:
    write_htpasswd()
    for port, auth in SETTINGS["registries"].items():
        start_registry(port, auth)
    nginx = subprocess.Popen(["nginx", "-c", LAB / "nginx.conf"])
    ports = SETTINGS["ports"]
    for server in (
        ThreadingHTTPServer(("127.0.0.1", ports["token"]), Tokens),
        socketserver.ThreadingTCPServer(("", ports["stall"]), Stall),
        socketserver.ThreadingTCPServer(("", ports["endless"]), Endless),
        socketserver.UDPServer(("", 53), Names),
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
    while nginx.poll() is None and not all(listening(int(port)) for port in (443, *SETTINGS["registries"])):
        time.sleep(0.05)
    if nginx.poll() is None:
        (LAB / "ready").touch()
    nginx.wait()


if __name__ == "__main__":
    main()
