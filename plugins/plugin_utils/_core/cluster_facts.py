"""What planning knows of the cluster. It is one more input, so planning stays pure."""

from __future__ import annotations

from dataclasses import dataclass

from .keyrings import PullSecret
from .stuck_pods import NodePods, PodPull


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
    pods: NodePods | None = None  # None if they were not read
    pull_secret: PullSecret | None = None
    is_for_mend: bool = False
    pulls: tuple[PodPull, ...] = ()  # those that `mend` may prove a remedy with

    def passwords(self) -> list[str]:
        logins = [entry.login for entry in self.pull_secret.entries] if self.pull_secret else []
        for pods in self.pods.groups if self.pods else ():
            logins += pods.keyring.logins
        pairs = [f"{login.username}:{login.password}" for login in set(logins)]
        return [*pairs, *{login.password for login in logins}]
