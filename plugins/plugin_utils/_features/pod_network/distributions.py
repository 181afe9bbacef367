"""What the Kubernetes distributions tell about the pod network."""

from __future__ import annotations

from ..._planning.plan import Plan
from ..._runtimes.interface.cluster_network import ClusterNetwork
from ..._runtimes.table import declaration_of, declarations, distribution_names


def installed_distributions(plan: Plan) -> dict[str, ClusterNetwork]:
    """Return the node's distributions by daemon id, in the order of the table of runtimes."""
    distributions = {}
    for name in distribution_names():
        for daemon in plan.snapshot.of_kind(name):
            distributions[daemon.id] = declaration_of(daemon).distribution(plan, daemon).network()
    return distributions


def cni_directories() -> list[str]:
    """Return the directories that may hold the CNI configuration. The first that has one wins."""
    directories: list[str] = []
    for declaration in declarations():
        directories += declaration.cni_directories
    return [*directories, "/etc/cni/net.d"]


def datastore_ports() -> list[int]:
    ports = [2379, 2380]  # etcd's, for clients and for peers
    for declaration in declarations():
        ports += declaration.datastore_ports
    return ports


def datastore_programs() -> list[str]:
    programs = ["etcd"]
    for declaration in declarations():
        programs += declaration.datastore_programs
    return programs
