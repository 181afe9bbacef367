"""Facts about the node as a whole."""

import os

from .._files import read_text
from . import processes

_CONTROL_PLANE_MANIFESTS = ("/etc/kubernetes/manifests/kube-apiserver.yaml", "/etc/kubernetes/manifests/etcd.yaml")


def identity() -> str:
    """Clones share a machine id and containers share a boot id, but no two nodes share a boot and a namespace."""
    return f"{read_text('/proc/sys/kernel/random/boot_id').strip()} {os.readlink('/proc/self/ns/pid')}"


def has_default_route() -> bool:
    routes = [line.split() for line in read_text("/proc/net/route").splitlines()[1:]]
    return any(route[1] == route[7] == "00000000" for route in routes)


def runs_control_plane() -> bool:
    """An API server or etcd runs on the host's network, or is meant to. One on the pod network is a workload."""
    if any(os.path.exists(path) for path in _CONTROL_PLANE_MANIFESTS):
        return True
    servers = processes.find(("kube-apiserver", "etcd"), in_containers=True)
    return any(processes.shares_our_network(server["pid"]) for server in servers)
