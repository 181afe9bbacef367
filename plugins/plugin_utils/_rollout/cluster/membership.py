"""Finding a host's place in the cluster, before anything is planned for it."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace

from ..._cluster import kubeconfig
from ..._cluster.api import ApiRefusal
from ..._cluster.kubeconfig import FileFinder, Source
from ..._core.catalogue import Code
from ..._core.cluster_facts import ClusterFacts, HostIdentity
from ..._core.fields import FileReader
from ..._core.findings import Finding, Refusal
from ..._core.settings import Settings
from ..._core.wording import some_of
from ..._flow.identity import identify
from ..._flow.node import Node
from ..processes import Expired, deadline
from ..run_store import KeySet, Table, file_name
from .directory import Directory
from .shared import SharedCluster

WRONG_CLUSTER_FIX = (
    "Check the kubeconfig and its context. For a host that is not in this cluster, "
    "give `-e nodemend_cluster=false`, or set that in its host_vars."
)
_NO_NODE = Finding(
    Code.NOT_A_NODE,
    "note",
    "This host has joined no cluster, so it is neither drained nor awaited.",
)


@dataclass(frozen=True)
class Member:
    """A host of a rollout that was given a cluster."""

    cluster: SharedCluster
    settings: Settings  # as the operator gave them
    node_name: str | None = None
    is_control_plane: bool = False
    remarks: tuple[Finding, ...] = ()

    def settings_for_planning(self, settings: Settings) -> Settings:
        return replace(
            settings,
            cluster=ClusterFacts(self.node_name),
            drain=settings.drain and self.node_name is not None,
            warnings=(*settings.warnings, *self.remarks),
        )


class Members:
    def __init__(self, rollout: str) -> None:
        self._rollout = rollout
        self._members: Table[Member] = Table(rollout, "members")
        self._matched = KeySet(rollout, "clusters-with-a-match")
        self._clusters: Table[bool] = Table(rollout, "clusters-named")  # whether we may write

    def connect(
        self,
        source: Source,
        find_file: FileFinder,
        read_file: FileReader,
        timeout: int,
        *,
        may_write: bool,
    ) -> SharedCluster:
        """Log in and list the Nodes, unless another host has done so."""
        path = source.path and source.path.isprintable() and find_file(source.path[:4096])
        key = file_name(repr((str(path or source.path), source.context)))
        cluster = SharedCluster(self._rollout, key)
        cluster.log_in(lambda: kubeconfig.load(source, os.environ, find_file, read_file), timeout)
        cluster.once("client", lambda: _start_client(cluster, timeout))
        Directory(cluster).fill()
        self._clusters.add(key, may_write)
        return cluster

    def join(
        self, cluster: SharedCluster, host: str, node: Node, settings: Settings, *, is_strict: bool
    ) -> Member:
        """Match the host to its Node. If `is_strict`, a host of some other cluster is refused."""
        member = self._members.get(host)
        if member is None:
            member = _matched(cluster, settings, identify(node, settings))
            self._members.put(host, member)
        if member.node_name:
            self._matched.mark(cluster.key)
        if is_strict and member.remarks and member.remarks[0].code == Code.WRONG_CLUSTER:
            raise Refusal.of(member.remarks[0])
        return member

    def get(self, host: str) -> Member | None:
        return self._members.get(host)

    def read_all(self) -> dict[str, Member]:
        return self._members.read_all()

    def has_match(self, cluster: SharedCluster) -> bool:
        return cluster.key in self._matched

    def clusters(self) -> dict[SharedCluster, bool]:
        """Return each cluster whose Nodes were listed, and whether this run may write to it."""
        named = self._clusters.read_all()
        return {SharedCluster(self._rollout, key): named[key] for key in sorted(named)}


def no_match(cluster: SharedCluster) -> Finding:
    message = (
        f"No host of this run is a Node of the cluster at {cluster.credentials.server}, "
        "so it may be the wrong cluster."
    )
    return Finding(Code.WRONG_CLUSTER, "error", message, WRONG_CLUSTER_FIX)


def _start_client(cluster: SharedCluster, timeout: int) -> str:
    try:
        with deadline(timeout):
            return cluster.api.server
    except Expired:
        message = f"The kubeconfig's login program gave no answer in {timeout} seconds."
        raise ApiRefusal(message, "If it asks a question, first log in with kubectl.") from None


def _matched(cluster: SharedCluster, settings: Settings, host: HostIdentity) -> Member:
    nodes = Directory(cluster).look_up(host)
    if len(nodes) == 1:
        return Member(cluster, settings, nodes[0].name, nodes[0].is_control_plane)
    if not nodes and not host.has_joined:
        return Member(cluster, settings, remarks=(_NO_NODE,))

    server = cluster.credentials.server
    if nodes:
        message = f"Several Nodes of the cluster at {server} have this host's ids and addresses."
        fix = "Delete the Nodes that are left over, or give each host a machine id of its own."
        evidence = some_of(sorted(node.name for node in nodes))
    else:
        message = f"This host has joined a cluster, but is no Node of the one at {server}."
        fix = WRONG_CLUSTER_FIX
        evidence = f"machine id {host.machine_id or 'unknown'}, boot id {host.boot_id}"
    finding = Finding(Code.WRONG_CLUSTER, "error", message, fix, evidence)
    return Member(cluster, settings, remarks=(finding,))
