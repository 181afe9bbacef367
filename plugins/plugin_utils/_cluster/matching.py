"""Telling which Node a host is.

No one trait will do. Clones share a machine id, containers share a boot id and a UUID, and two
clusters may have the same names and addresses.
"""

from __future__ import annotations

from collections.abc import Iterable

from .._core.cluster_facts import HostIdentity
from .nodes import KubeNode


def traits_of_host(host: HostIdentity) -> set[str]:
    return {host.machine_id, host.system_uuid, host.boot_id, *host.names, *host.addresses} - {""}


def traits_of_node(node: KubeNode) -> set[str]:
    return {node.machine_id, node.system_uuid, node.boot_id, node.name, *node.addresses} - {""}


def best_matches(host: HostIdentity, nodes: Iterable[KubeNode]) -> list[KubeNode]:
    """Return the Node that the host is: none, one, or several that cannot be told apart."""
    ranks = {node: _rank(host, node) for node in nodes if _may_be(host, node)}
    best = max(ranks.values(), default=None)
    return [node for node, rank in ranks.items() if rank == best]


def _may_be(host: HostIdentity, node: KubeNode) -> bool:
    machine = _agree(host.machine_id, node.machine_id)
    hardware = _agree(host.system_uuid, node.system_uuid)
    boot = _agree(host.boot_id, node.boot_id)
    if hardware is False or not (machine or hardware or boot):
        return False
    if boot is False:
        # Only a kubelet that has not come back since a reboot leaves an old boot id.
        has_more = hardware or _has_address(host, node) or node.name in host.names
        return not node.is_ready and machine is not False and bool(has_more)
    if machine is False:
        return _has_address(host, node)  # the id was renewed, or the kubelet is in a container
    return True


def _rank(host: HostIdentity, node: KubeNode) -> tuple[bool, ...]:
    """A host that has joined again under another name leaves a Node behind that is not Ready."""
    return (
        host.machine_id == node.machine_id,
        _has_address(host, node),
        node.is_ready,
        node.name in host.names,
    )


def _has_address(host: HostIdentity, node: KubeNode) -> bool:
    return not host.addresses.isdisjoint(node.addresses)


def _agree(of_host: str, of_node: str) -> bool | None:
    """Return None if either does not tell."""
    return of_host == of_node if of_host and of_node else None
