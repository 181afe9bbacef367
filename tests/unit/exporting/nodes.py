"""In-memory nodes that someone has set up by hand."""

import base64
import json

from cryptography.hazmat.primitives import serialization

from lab import pki
from tests.unit.planning.fake_node import FakeNode, daemon
from tests.unit.planning.routes import CA
from tests.unit.planning.runtimes import CERTS, CONFIG, CRI, NODES, USES_HOSTS
from tests.unit.planning.test_rancher import REGISTRIES

PASSWORD = "Zebra7-quartz"
_CLIENT = pki.issue("client")
CLIENT_CERT = _CLIENT.certificate.public_bytes(serialization.Encoding.PEM).decode()
# OpenSSL's older encoding, which is not the one that nodemend writes.
CLIENT_KEY = _CLIENT.key.private_bytes(
    serialization.Encoding.PEM,
    serialization.PrivateFormat.TraditionalOpenSSL,
    serialization.NoEncryption(),
).decode()
PEMS = {"/pki/ca.crt": CA, "/pki/client.crt": CLIENT_CERT, "/pki/client.key": CLIENT_KEY}


def auths(*hosts, user="alice", password=PASSWORD):
    auth = base64.b64encode(f"{user}:{password}".encode()).decode()
    return json.dumps({"auths": {host: {"auth": auth} for host in hosts}})


def login_table(host="basic.test", user="alice", password=PASSWORD):
    return (
        f'[{CRI}.registry.configs."{host}".auth]\n'
        f"username = {json.dumps(user)}\npassword = {json.dumps(password)}\n"
    )


def plain_http(*hosts):
    text = 'server = "http://{0}"\n[host."http://{0}"]\n'
    return {f"{CERTS}/{host}/hosts.toml": text.format(host) for host in hosts}


def containerd(files=None, config="", version="1.7.24"):
    files = {CONFIG: USES_HOSTS + config} | (files or {})
    return FakeNode(daemon("containerd", version), files=files)


def docker(files=None, **settings):
    running = daemon("docker", "26.1.5", live={"config": settings})
    node = FakeNode(
        running, files={"/etc/docker/daemon.json": json.dumps(settings)} | (files or {})
    )
    return speaking(node)


def speaking(node):
    """Give the node servers of which those with `plain` in their name speak only HTTP."""
    node.probe = lambda spec: "http-registry" if spec["url"].startswith("https://plain") else None
    return node


def _certs_d(root):
    return {
        f"{root}/private.test/root.crt": CA,
        f"{root}/private.test/me.cert": CLIENT_CERT,
        f"{root}/private.test/me.key": CLIENT_KEY,
    }


_TABLES = f"""\
version = 2
[{CRI}.registry.mirrors."plain.test:5000"]
endpoint = ["http://plain.test:5000"]
[{CRI}.registry.mirrors."docker.io"]
endpoint = ["https://second.test", "http://plain.test:5001"]
[{CRI}.registry.configs."lax.test".tls]
insecure_skip_verify = true
[{CRI}.registry.configs."private.test".tls]
ca_file = "/pki/ca.crt"
cert_file = "/pki/client.crt"
key_file = "/pki/client.key"
{login_table()}"""
_HOSTS = plain_http("plain.test:5000") | {
    f"{CERTS}/docker.io/hosts.toml": '[host."https://second.test"]\n[host."http://plain.test:5001"]\n',
    f"{CERTS}/lax.test/hosts.toml": '[host."https://lax.test"]\nskip_verify = true\n',
    f"{CERTS}/private.test/hosts.toml": (
        'ca = "/pki/ca.crt"\nclient = [["/pki/client.crt", "/pki/client.key"]]\n[host]\n'
    ),
}
_REGISTRIES_CONF = """\
[[registry]]
location = "plain.test:5000"
insecure = true
[[registry]]
location = "lax.test"
insecure = true
[[registry]]
location = "docker.io"
mirror = [{location = "second.test"}, {location = "plain.test:5001", insecure = true}]
"""
_REGISTRIES_YAML = f"""\
mirrors:
  plain.test:5000: {{endpoint: ["http://plain.test:5000"]}}
  docker.io: {{endpoint: ["https://second.test", "http://plain.test:5001"]}}
configs:
  lax.test: {{tls: {{insecure_skip_verify: true}}}}
  private.test:
    tls: {{ca_file: /pki/ca.crt, cert_file: /pki/client.crt, key_file: /pki/client.key}}
  basic.test: {{auth: {{username: alice, password: {PASSWORD}}}}}
"""
_LOGINS = {"/root/.docker/config.json": auths("basic.test")}

# They all say the same, each in its runtime's own way.
BY_HAND = {
    "legacy": lambda: FakeNode(daemon("containerd", "1.6.20"), files={CONFIG: _TABLES} | PEMS),
    "hosts": lambda: containerd(_HOSTS | PEMS, login_table()),
    "hosts 2": lambda: containerd(_HOSTS | PEMS, login_table(), "2.1.4"),
    "docker": lambda: docker(
        _certs_d("/etc/docker/certs.d") | _LOGINS,
        **{
            "insecure-registries": ["lax.test", "plain.test:5000"],
            "registry-mirrors": ["https://second.test", "http://plain.test:5001"],
        },
    ),
    "crio": lambda: speaking(
        NODES["crio"](
            {"/etc/containers/registries.conf": _REGISTRIES_CONF}
            | _certs_d("/etc/containers/certs.d")
            | _LOGINS
        )
    ),
    "k3s": lambda: NODES["k3s"]({REGISTRIES: _REGISTRIES_YAML} | PEMS),
}
