"""A cluster's Nodes, listed once in a rollout, and filed so that a host loads only a few."""

from __future__ import annotations

import time
import zlib
from collections import defaultdict
from dataclasses import dataclass

from ..._cluster.matching import best_matches, traits_of_host, traits_of_node
from ..._cluster.nodes import KubeNode, find_node, list_nodes
from ..._core.cluster_facts import HostIdentity
from ..run_store import Table
from .shared import SharedCluster

_DRAWERS = 512
_MOST_WITH_ONE_TRAIT = 8  # a trait that more Nodes have tells nothing
_MOST_READ_AGAIN = 4


@dataclass(frozen=True)
class Overview:
    names: list[str]
    control_planes: list[str]
    drain_marks: dict[str, str]  # of the Nodes that some run of ours was draining
    listed_at: float


class Directory:
    def __init__(self, cluster: SharedCluster) -> None:
        self._cluster = cluster
        self._drawers: Table[dict[str, list[KubeNode]]] = cluster.table("nodes")

    def fill(self) -> None:
        self._cluster.once("nodes", self._list)

    @property
    def overview(self) -> Overview | None:
        """Return None if the Nodes could not be listed."""
        overview: Overview | None = self._cluster.table("overview").get("nodes")
        return overview

    def look_up(self, host: HostIdentity) -> list[KubeNode]:
        """Return the Nodes that fit the host best."""
        candidates: set[KubeNode] = set()
        for trait in traits_of_host(host):
            drawer = self._drawers.get(_drawer_of(trait)) or {}
            candidates.update(drawer.get(trait, ()))
        return best_matches(host, candidates) or self._look_again(host, candidates)

    def _look_again(self, host: HostIdentity, candidates: set[KubeNode]) -> list[KubeNode]:
        """A play may have rebooted the host, or made it join, since the list was read."""
        traits = traits_of_host(host)
        closest = sorted(candidates, key=lambda node: -len(traits & traits_of_node(node)))
        names = {*host.names, *(node.name for node in closest[:_MOST_READ_AGAIN])}
        fresh = [find_node(self._cluster.api, name) for name in names]
        return best_matches(host, filter(None, fresh))

    def _list(self) -> None:
        nodes = list(list_nodes(self._cluster.api))
        by_trait: dict[str, list[KubeNode]] = defaultdict(list)
        for node in nodes:
            for trait in traits_of_node(node):
                by_trait[trait].append(node)

        drawers: dict[str, dict[str, list[KubeNode]]] = defaultdict(dict)
        for trait, owners in by_trait.items():
            if len(owners) <= _MOST_WITH_ONE_TRAIT:
                drawers[_drawer_of(trait)][trait] = owners
        for name, drawer in drawers.items():
            self._drawers.put(name, drawer)

        overview = Overview(
            names=[node.name for node in nodes],
            control_planes=[node.name for node in nodes if node.is_control_plane],
            drain_marks={node.name: node.drain_mark for node in nodes if node.drain_mark},
            listed_at=time.time(),
        )
        self._cluster.table("overview").put("nodes", overview)


def _drawer_of(trait: str) -> str:
    return str(zlib.crc32(trait.encode(errors="replace")) % _DRAWERS)
