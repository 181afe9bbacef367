"""The main job's hard cases start nodes of their own. This one is mended from its wanted state."""

from lab import Spec

NODES = {"declared": Spec("containerd-1.7")}


def prepare(lab, nodes):
    pull = nodes["declared"].pull("registry.test:5000/app:1")
    assert "server gave HTTP response to HTTPS client" in pull.error
