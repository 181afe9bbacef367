"""One node of each kind. Each test names a registry of its own, so they share them."""

from lab import Spec, each

NODES = {"containerd": Spec("containerd-2.1"), "docker": Spec("docker-28")}


def prepare(lab, nodes):
    for pull in each(nodes, lambda node: node.pull("registry.test:5000/app:1")).values():
        assert "server gave HTTP response to HTTPS client" in pull.error
