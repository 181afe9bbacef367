"""The end of a rollout in each of its clusters: what is left to undo, and what to report."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ..._core.catalogue import Code
from ..._core.findings import Finding
from ..._core.wording import some_of
from ..._report.clusters import ClusterReport
from .cordons import Cordons
from .directory import Directory
from .membership import Member, Members, no_match
from .shared import SharedCluster


def close_clusters(
    rollout: str, inventory: Collection[str], *, is_slice: bool
) -> list[ClusterReport]:
    members = Members(rollout)
    by_host = members.read_all()
    # Only a host that has been looked at is known to be no Node.
    has_seen_all = not is_slice and by_host.keys() >= set(inventory)
    reports = []
    for cluster, may_write in members.clusters().items():
        own = {host: each for host, each in by_host.items() if each.cluster == cluster}
        findings = Cordons(cluster).close(may_write=may_write)
        reports.append(_report(cluster, own, findings, has_seen_all=has_seen_all))
    return reports


def _report(
    cluster: SharedCluster,
    members: Mapping[str, Member],
    findings: list[Finding],
    *,
    has_seen_all: bool,
) -> ClusterReport:
    overview = Directory(cluster).overview
    names = overview.names if overview else []
    matched = {member.node_name for member in members.values()} - {None}
    unmatched = [name for name in names if name not in matched]
    if members and not matched:
        findings = [no_match(cluster), *findings]
    elif matched and unmatched:
        findings = [*findings, _on_unmatched(unmatched, has_seen_all=has_seen_all)]
    credentials = cluster.credentials
    return ClusterReport(credentials.server, credentials.context, len(names), unmatched, findings)


def _on_unmatched(names: list[str], *, has_seen_all: bool) -> Finding:
    if has_seen_all:
        message = f"These Nodes are in no inventory of this run: {some_of(names)}."
        return Finding(Code.NOT_IN_INVENTORY, "warning", message, "Add them, to have them mended.")
    message = (
        "These Nodes are none of the hosts that this run has reached, "
        f"and may be in no inventory: {some_of(names)}."
    )
    return Finding(Code.NOT_IN_INVENTORY, "note", message)
