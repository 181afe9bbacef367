"""How a request is to be carried out, whatever it asks for."""

from __future__ import annotations

from dataclasses import dataclass

from .cluster_facts import ClusterFacts
from .findings import Finding
from .stuck_pods import NodePods

DEFAULT_TIMEOUT = 120


@dataclass(frozen=True)
class Settings:
    change: str
    runtime: str = "auto"
    method: str = "auto"
    prove: bool = True
    activate: bool = True
    allow_disruption: bool = False
    drain: bool = False  # a node is drained for a change that would stop its pods
    timeout: int = DEFAULT_TIMEOUT
    check_mode: bool = False
    warnings: tuple[Finding, ...] = ()  # about the input, for every node's result
    cluster: ClusterFacts | None = None

    @property
    def stuck_pods(self) -> NodePods | None:
        """Return None unless the cluster has told which pods wait on this node."""
        return self.cluster.pods if self.cluster else None
