"""Time the main job beside the least that Ansible can do. See docs/contributing/speed.md."""

from __future__ import annotations

from collections.abc import Sequence

from .. import network, release
from ..core import Lab
from ..host import REPOSITORY
from . import in_memory, real_nodes
from .jobs import NODE, Jobs

PARTS = {
    "one-node": real_nodes.one_node,
    "in-memory": in_memory.fleets,
    "fleet": real_nodes.fleet,
}


def bench(parts: Sequence[str], of_release: bool) -> bool:
    """Return whether every target is met."""
    outcomes = []
    with Lab() as lab:
        checkout = REPOSITORY
        if of_release:
            (network.FOLDER / "release").mkdir()
            checkout = release.checkout(network.FOLDER / "release")
        node = lab.start({"node0": NODE})["node0"]
        for part in parts or PARTS:
            outcomes += PARTS[part](Jobs(lab, checkout), node)
    return all(outcomes)
