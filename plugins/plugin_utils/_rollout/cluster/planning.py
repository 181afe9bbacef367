"""Planning for a host of a cluster: the cluster's facts go in, and it has a say in the plan."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..._cluster.kubeconfig import FileFinder, Source
from ..._cluster.wishes import PodWishes
from ..._core.fields import FileReader
from ..._core.findings import Refusal
from ..._core.node_result import NodeResult
from ..._core.settings import Settings
from ..._flow.flow import Prepared, status_after
from ..._flow.node import Node
from ..rollout import Rollout
from .membership import Members
from .pods import with_pods
from .vetting import vetted


@dataclass(frozen=True)
class HostInCluster:
    rollout: Rollout
    name: str
    node: Node
    find_file: FileFinder
    read_file: FileReader

    def prepare(
        self,
        source: Source,
        read_wishes: Callable[[], PodWishes],
        settings: Settings,
        secrets: list[str],
        prepare: Callable[[Settings, list[str]], Prepared],
        *,
        changes_nodes: bool,
    ) -> Prepared:
        self.rollout.note_cluster()
        members = Members(self.rollout.name)
        may_write = changes_nodes and not settings.check_mode
        try:
            wishes = read_wishes()
            cluster = members.connect(
                source, self.find_file, self.read_file, settings.timeout, may_write=may_write
            )
            member = members.join(cluster, self.name, self.node, settings, is_strict=changes_nodes)
            self.rollout.name_in_cluster(self.name, member.node_name)
            settings = with_pods(member, wishes, member.settings_for_planning(settings))
        except Refusal as refusal:
            return Prepared(NodeResult(settings.change, status_after(refusal), refusal.findings))
        return vetted(member, prepare(settings, secrets), settings)
