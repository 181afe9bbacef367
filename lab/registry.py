"""The registry host: nginx in front of real docker-registry processes, under many names and ports."""

from __future__ import annotations

import json
from dataclasses import dataclass

from . import network, pki
from .content import Storage
from .host import REPOSITORY, podman
from .images import image

CONTAINER = f"{network.NAME}.registry"
FOLDER = network.FOLDER / "registry"
CA, OTHER_CA = FOLDER / "ca.crt", FOLDER / "other-ca.crt"
CLIENT_CERT, CLIENT_KEY = FOLDER / "client.crt", FOLDER / "client.key"
USERS = {"alice": "first-Zebra7-quartz", "robot$nodes": 'second:W@lrus9 "ember"'}
MANY = tuple(f"many.test:{port}" for port in range(6000, 6100))

OPEN, BASIC, TOKEN_HTTPS, TOKEN_HTTP, TOKEN_SERVICE = range(7000, 7005)


def _proxy(port: int, location: str = "/") -> str:
    return f"location {location} {{ proxy_pass http://127.0.0.1:{port}; }}"


def _refuse(status: int, code: str) -> str:
    return f"location / {{ return {status} '{json.dumps({'errors': [{'code': code, 'message': code.lower()}]})}'; }}"


_TOKENS = _proxy(TOKEN_SERVICE, "/service/token")
_MIRROR = _proxy(OPEN, "= /v2/") + _proxy(OPEN, "/v2/hub/") + _refuse(404, "NAME_UNKNOWN")
# A name with a port is plain HTTP; one without is HTTPS. The values are nginx directives.
ENDPOINTS = {
    "registry.test:5000": _proxy(OPEN),
    "mirror.test:5001": _MIRROR,
    "empty.test:5002": _refuse(404, "NAME_UNKNOWN"),
    "limited.test:5003": _refuse(429, "TOOMANYREQUESTS"),
    "slow.test:5006": "proxy_buffering on; limit_rate 150k; " + _proxy(OPEN),
    "harbor.test:81": _proxy(TOKEN_HTTP) + _TOKENS,
    "private.test": _proxy(OPEN),
    "selfsigned.test": _proxy(OPEN),
    "expired.test": _proxy(OPEN),
    "wrongname.test": _proxy(OPEN),
    "cnonly.test": _proxy(OPEN),
    "mtls.test": "ssl_client_certificate /lab/ca.crt; ssl_verify_client on; " + _proxy(OPEN),
    "basic.test": _proxy(BASIC),
    "harbor.test": _proxy(TOKEN_HTTPS) + _TOKENS,
    "mirror.test": _MIRROR,
    **dict.fromkeys(MANY, _proxy(OPEN)),
}
DOWN, STALL, ENDLESS = "down.test:5999", "stall.test:5004", "endless.test:5005"

NGINX = """\
daemon off; user root; pid /run/nginx.pid; error_log stderr; events {{ worker_connections 4096; }}
http {{
log_format lab escape=json '[$msec, "$server_name:$server_port", "$request_method", "$request_uri", "$status", '
    '"$remote_addr", "$remote_user", "$http_user_agent"]';
access_log /lab/access.log lab;
default_type application/json; proxy_buffering off; ssl_protocols TLSv1.2 TLSv1.3;
proxy_set_header Host $http_host; proxy_set_header X-Forwarded-Proto $scheme;
{servers}
}}
"""


@dataclass(frozen=True)
class Request:
    """One line of the access log. A TLS greeting sent to a plain port has no method and status 400."""

    time: float
    endpoint: str
    method: str
    path: str
    status: int
    address: str
    user: str
    agent: str


def requests() -> list[Request]:
    rows = map(json.loads, (FOLDER / "access.log").read_text(errors="replace").split("\n")[:-1])
    return [
        Request(time, endpoint.removesuffix(":443"), method, path, int(status), address, user, agent)
        for time, endpoint, method, path, status, address, user, agent in rows
    ]


def start() -> None:
    FOLDER.mkdir()
    Storage(FOLDER / "storage").fill()
    _write_certificates()
    (FOLDER / "nginx.conf").write_text(NGINX.format(servers="\n".join(map(_server, ENDPOINTS))))
    settings = {
        "address": network.REGISTRY_ADDRESS,
        "names": sorted({name.split(":")[0] for name in (*ENDPOINTS, DOWN, STALL, ENDLESS)}),
        "users": USERS,
        "registries": {
            OPEN: None,
            BASIC: {"htpasswd": {"realm": "lab", "path": "/run/htpasswd"}},
            TOKEN_HTTPS: _token_auth("https://harbor.test"),
            TOKEN_HTTP: _token_auth("http://harbor.test:81"),
        },
        "ports": {"token": TOKEN_SERVICE, "stall": int(STALL.split(":")[1]), "endless": int(ENDLESS.split(":")[1])},
    }
    (FOLDER / "settings.json").write_text(json.dumps(settings))
    network.launch(
        *(CONTAINER, network.REGISTRY_ADDRESS, f"--volume={FOLDER}:/lab", "--security-opt=label=disable"),
        *(f"--volume={REPOSITORY}/lab/inside:/opt/lab:ro", image("bookworm"), "python3", "/opt/lab/registry_host.py"),
    )


def wait() -> None:
    network.wait_for((FOLDER / "ready").exists, "the registry host", why=lambda: podman("logs", CONTAINER).stderr)


def _token_auth(url: str) -> dict[str, dict[str, str]]:
    realm = f"{url}/service/token"
    return {"token": {"realm": realm, "service": "harbor", "issuer": "lab", "rootcertbundle": "/lab/token.crt"}}


def _server(endpoint: str) -> str:
    name, _, port = endpoint.partition(":")
    listen = port or f"443 ssl; ssl_certificate /lab/{name}.crt; ssl_certificate_key /lab/{name}.key"
    return f"server {{ server_name {name}; listen {listen}; {ENDPOINTS[endpoint]} }}"


def _write_certificates() -> None:
    ca = pki.issue("Lab CA", authority=True)
    identities = {name: pki.issue(name, ca, names=(name,)) for name in ENDPOINTS if ":" not in name} | {
        "ca": ca,
        "other-ca": pki.issue("Unrelated CA", authority=True),
        "client": pki.issue("node", ca),
        "token": pki.issue("Token signer", authority=True),
        "selfsigned.test": pki.issue("selfsigned.test", names=("selfsigned.test",), authority=True),
        "expired.test": pki.issue("expired.test", ca, names=("expired.test",), days=(-30, -2)),
        "wrongname.test": pki.issue("elsewhere.test", ca, names=("elsewhere.test",)),
        "cnonly.test": pki.issue("cnonly.test", ca),
    }
    for name, identity in identities.items():
        identity.save(FOLDER / name)
