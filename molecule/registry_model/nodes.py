"""A mixed fleet that can pull from none of the lab's registries, and one list of them all."""

import ssl

from lab import Spec, crio, each, registry

DER, CRLF, CHAIN = (
    str(registry.FOLDER / name) for name in ("ca.der", "ca-crlf.pem", "ca-chain.pem")
)
NOT_DOCKER = ["containerd", "crio"]


def login(username):
    return {"username": username, "password": registry.USERS[username]}


def entry(name, **fields):
    return {"name": name, "image": f"{name}/app:1", **fields}


REGISTRIES = [
    entry("registry.test:5000", transport="http"),
    entry("selfsigned.test", transport="unverified"),
    entry("private.test", ca=DER),
    entry(
        "mtls.test",
        ca=CHAIN,
        client_cert=str(registry.CLIENT_CERT),
        client_key=str(registry.CLIENT_KEY),
    ),
    entry("basic.test", ca=CRLF, **login("alice")),
    entry("harbor.test", ca=str(registry.CA), **login("robot$nodes")),
    entry(
        registry.DOWN,
        mirrors=[{"url": "https://mirror.test/v2/hub", "ca": str(registry.CA)}],
        runtimes=NOT_DOCKER,
    ),
    entry(
        "many.test:6001", transport="http", mirrors=[f"http://{registry.DOWN}"], runtimes=NOT_DOCKER
    ),
    # This mirror's CA and login are those of the entry for harbor.test.
    entry("index.docker.io", mirrors=["https://harbor.test/v2/hub"], runtimes=NOT_DOCKER),
    entry("registry-1.docker.io", mirrors=["http://many.test:6002"], runtimes=["docker"]),
]

PYTHON = "/usr/local/bin/counted-python"
COUNTING = {PYTHON: '#!/bin/sh\necho >>/run/executions\nexec python3 "$@"\n'}
VARIABLES = {"nodemend_registries": REGISTRIES, "ansible_python_interpreter": PYTHON}
RUNTIMES = (
    "containerd-1.4",
    "containerd-1.6",
    "containerd-1.7",
    "containerd-2.1",
    "docker-20.10",
    "docker-28",
)

NODES = {
    **{
        name.replace("-", "").replace(".", ""): Spec(name, files=COUNTING, host_vars=VARIABLES)
        for name in RUNTIMES
    },
    "crio": crio.spec(COUNTING, host_vars=VARIABLES),
}

FAULTS = {
    "registry.test:5000": "server gave HTTP response to HTTPS client",
    "selfsigned.test": "unknown authority",
    "private.test": "unknown authority",
    "mtls.test": "unknown authority",
    "basic.test": "unknown authority",
    "harbor.test": "unknown authority",
    registry.DOWN: "connection refused",
    "docker.io": "lookup registry-1.docker.io",
}


def prepare(lab, nodes):
    pem = registry.CA.read_text()
    forms = {
        DER: ssl.PEM_cert_to_DER_cert(pem),
        CRLF: pem.replace("\n", "\r\n").encode(),
        CHAIN: registry.OTHER_CA.read_bytes() + pem.encode(),
    }
    for path, content in forms.items():
        (registry.FOLDER / path).write_bytes(content)

    def observe(node):
        for name, words in FAULTS.items():
            pull = node.pull(f"{name}/app:1")
            assert words in pull.error, (node.name, name, pull)
        return {
            "crio_pid": node.pid("crio"),
            "config_mode": node.run("stat -c %a /etc/containerd/config.toml").stdout,
        }

    return each(nodes, observe)
