"""From running nodes to a cluster."""

from __future__ import annotations

from collections.abc import Mapping

from ..core import each
from ..node import Node
from . import addons, kubeadm, machines, programs
from .api import Cluster


def form(nodes: Mapping[str, Node], names: Mapping[str, str] | None = None) -> Cluster:
    """Run `kubeadm init` and `join`, and wait until every node and system pod is ready.

    `names` has Kubernetes names by inventory name. The default is like `node-10.cluster.test`.
    """
    cluster = Cluster(nodes)
    control_plane = cluster.control_plane

    def name(node: Node) -> str:
        return (names or {}).get(node.name, f"node-{machines.number(node)}.cluster.test")

    def start(node: Node) -> None:
        machines.connect(node, nodes.values())
        programs.load_images(node)
        if node is control_plane:
            kubeadm.init(node, name(node))

    def finish(node: Node) -> None:
        if node is control_plane:
            cluster.apply(addons.manifests(node))
        else:
            kubeadm.join(node, name(node), control_plane)

    each(nodes, start)
    each(nodes, finish)
    cluster.wait_until_ready()
    return cluster
