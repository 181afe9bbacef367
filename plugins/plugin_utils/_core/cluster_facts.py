"""What planning knows of the cluster. It is one more input, so planning stays pure."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class HostIdentity:
    """What a host has that its kubelet also tells the cluster. An unknown id is empty."""

    machine_id: str
    system_uuid: str
    boot_id: str
    names: frozenset[str]
    addresses: frozenset[str]
    has_joined: bool  # its kubelet belongs to some cluster


@dataclass(frozen=True)
class ClusterFacts:
    node_name: str | None  # None for a host that has joined no cluster, such as a builder
