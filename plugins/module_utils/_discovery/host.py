"""Facts about the node as a whole."""

import os

from .._files import read_text
from . import processes

_CONTROL_PLANE_MANIFESTS = (
    "/etc/kubernetes/manifests/kube-apiserver.yaml",
    "/etc/kubernetes/manifests/etcd.yaml",
)


def identity() -> str:
    """Return a text that no other node has."""
    # Clones share a machine id and containers share a boot id, but no two nodes share a boot and
    # a namespace.
    boot_id = read_text("/proc/sys/kernel/random/boot_id").strip()
    namespace = os.readlink("/proc/self/ns/pid")
    return f"{boot_id} {namespace}"


def has_default_route() -> bool:
    for line in read_text("/proc/net/route").splitlines()[1:]:
        columns = line.split()
        destination = columns[1]
        mask = columns[7]
        if destination == mask == "00000000":
            return True
    return False


def runs_control_plane() -> bool:
    """Tell whether an API server or etcd runs on the host's network, or is meant to."""
    if any(os.path.exists(path) for path in _CONTROL_PLANE_MANIFESTS):
        return True
    # One on the pod network is only a workload.
    servers = processes.find(("kube-apiserver", "etcd"), in_containers=True)
    return any(processes.shares_our_network(server["pid"]) for server in servers)
