"""The registry host's main process: registries, nginx, tokens, DNS and two broken servers."""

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
SIGNER = cast(
    ec.EllipticCurvePrivateKey,
    serialization.load_pem_private_key((LAB / "token.key").read_bytes(), None),
)

DNS_HEADER_SIZE = 12
DNS_TYPE_A = 1
DNS_CLASS_INTERNET = 1
DNS_NAME_IN_QUESTION = 0xC00C
DNS_NO_ERROR = 0x8580
DNS_NO_SUCH_NAME = 0x8583


def encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def signed_token(user: str, scopes: list[str]) -> str:
    certificate_lines = (LAB / "token.crt").read_text().splitlines()
    header = {"typ": "JWT", "alg": "ES256", "x5c": ["".join(certificate_lines[1:-1])]}
    access = []
    for scope in scopes:
        repository = scope.split(":")[1]
        access.append({"type": "repository", "name": repository, "actions": ["pull"]})
    now = int(time.time())
    claims = {
        "iss": "lab",
        "aud": "harbor",
        "sub": user,
        "jti": str(uuid.uuid4()),
        "access": access,
        "iat": now,
        "nbf": now - 10,
        "exp": now + 300,
    }
    body = encode(json.dumps(header).encode()) + "." + encode(json.dumps(claims).encode())
    r, s = utils.decode_dss_signature(SIGNER.sign(body.encode(), ec.ECDSA(hashes.SHA256())))
    return body + "." + encode(r.to_bytes(32, "big") + s.to_bytes(32, "big"))


class Tokens(BaseHTTPRequestHandler):
    """Like Harbor's private projects: anyone gets a token, but an anonymous one opens nothing."""

    def do_GET(self) -> None:
        encoded_login = self.headers.get("Authorization", "").removeprefix("Basic ")
        login = base64.b64decode(encoded_login).decode()
        user, _, password = login.partition(":")
        if login and SETTINGS["users"].get(user) != password:
            error = {"code": "UNAUTHORIZED", "message": "authentication required"}
            self.reply(401, {"errors": [error]})
            return
        scopes = []
        if login:
            query = parse_qs(urlsplit(self.path).query)
            scopes = " ".join(query.get("scope", [])).split()
        self.reply(200, {"token": signed_token(user, scopes), "expires_in": 300})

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
        name, name_end = read_dns_name(query)
        (record_type,) = struct.unpack_from("!H", query, name_end)
        question = query[DNS_HEADER_SIZE : name_end + 4]
        exists = name in SETTINGS["names"]
        answers = []
        if exists and record_type == DNS_TYPE_A:
            answers.append(address_record())
        flags = DNS_NO_ERROR if exists else DNS_NO_SUCH_NAME
        header = query[:2] + struct.pack("!5H", flags, 1, len(answers), 0, 0)
        connection.sendto(b"".join([header, question, *answers]), self.client_address)


def read_dns_name(query: bytes) -> tuple[str, int]:
    """Return the name that is asked for, and the offset just past it."""
    labels = []
    offset = DNS_HEADER_SIZE
    while query[offset]:
        start = offset + 1
        offset = start + query[offset]
        labels.append(query[start:offset].decode().lower())
    return ".".join(labels), offset + 1


def address_record() -> bytes:
    address = socket.inet_aton(SETTINGS["address"])
    seconds_to_live = 60
    fields = (DNS_NAME_IN_QUESTION, DNS_TYPE_A, DNS_CLASS_INTERNET, seconds_to_live, len(address))
    return struct.pack("!HHHIH", *fields) + address


def write_htpasswd() -> None:
    crypt = ctypes.CDLL("libcrypt.so.1").crypt
    crypt.restype = ctypes.c_char_p
    cheapest_bcrypt = b"$2b$04$" + b"." * 22
    with open("/run/htpasswd", "w") as file:
        for user, password in SETTINGS["users"].items():
            hashed = crypt(password.encode(), cheapest_bcrypt).decode()
            print(f"{user}:{hashed}", file=file)


def start_registry(port: str, auth: object) -> None:
    config: dict[str, object] = {
        "version": "0.1",
        "storage": {
            "filesystem": {"rootdirectory": "/lab/storage"},
            "maintenance": {"readonly": {"enabled": True}},
        },
        "http": {"addr": f"127.0.0.1:{port}", "secret": "lab"},
        "log": {"level": "error", "accesslog": {"disabled": True}},
    }
    if auth:
        config["auth"] = auth
    path = Path(f"/run/registry-{port}.yml")
    path.write_text(json.dumps(config))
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
    for port in (443, *SETTINGS["registries"]):
        while nginx.poll() is None and not listening(int(port)):
            time.sleep(0.05)
    if nginx.poll() is None:
        (LAB / "ready").touch()
    nginx.wait()


if __name__ == "__main__":
    main()
