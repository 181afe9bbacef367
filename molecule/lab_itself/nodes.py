"""Checks the lab without the collection, so that other scenarios can trust what it shows."""

from lab import Spec, registry

CONFIG = """\
version = 2
[plugins."io.containerd.grpc.v1.cri".registry]
config_path = "/etc/containerd/certs.d"
"""
NODES = {
    "client": Spec(
        "containerd-1.6",
        files={"/etc/containerd/config.toml": CONFIG, "/etc/docker/daemon.json": "{}"},
        units=["containerd", "docker"],
    ),
}


def prepare(lab, nodes):
    assert (
        "server gave HTTP response to HTTPS client"
        in nodes["client"].pull("registry.test:5000/app:1").error
    )
    for path in (registry.CA, registry.CLIENT_CERT, registry.CLIENT_KEY):
        nodes["client"].write(f"/root/{path.name}", path.read_bytes())
