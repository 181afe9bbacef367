"""The shape of report.json, format 1. docs/reference/formats.md describes it."""

from __future__ import annotations

from typing import TypedDict

from .._core.catalogue import Code
from .._core.findings import OptionalKeys, Severity, WordedFinding
from .._core.node_result import Proof, Returned, Status, UpgradeVerdict
from .clusters import ClusterEntry
from .pods import PodsEntry

FORMAT = 1


class _PlanKeys(Returned, total=False):
    """Only a node whose plan was made, and did not fail, has any of these."""

    undoable: bool
    registries: dict[str, str]


class _LaterKeys(TypedDict, total=False):
    """Reports from the first release lack these."""

    kubernetes_name: str
    partly_proven: bool
    pods_start: bool | None
    pods_start_reason: str


class NodeEntry(_PlanKeys, _LaterKeys):
    status: Status
    change: str
    runtime: str | None
    version: str | None
    proof: Proof
    files: list[str]
    actions: list[str]
    findings: list[WordedFinding]


class Cause(OptionalKeys):
    """The findings of several nodes that differ only in their evidence."""

    code: str
    severity: Severity
    message: str
    fix: str
    nodes: list[str]


class _Overview(TypedDict):
    format: int
    change: str
    playbook: str
    check_mode: bool
    counts: dict[Status, int]
    causes: list[Cause]
    lists_changes: bool  # the run was a rollback that named no change


class _WithCluster(TypedDict, total=False):
    clusters: list[ClusterEntry]
    pods: list[PodsEntry]  # there if a diagnosis has read them


class Document(_Overview, _WithCluster):
    nodes: dict[str, NodeEntry]


class _ForMend(TypedDict, total=False):
    pulls: list[dict[str, object]]  # `mend` tries them again
    upgrade: UpgradeVerdict  # and judges this again


class BriefNodeEntry(_ForMend):
    runtime: str | None
    status: Status
    proof: Proof


class Statistics(_Overview):
    """The report without its bulk, for `set_stats`."""

    nodes: dict[str, BriefNodeEntry]


def shown_status(node: NodeEntry, playbook: str | None) -> str:
    """Return a node's status or, for a diagnosis, which changes no node, its gravest finding."""
    if playbook != "diagnose" or node["status"] != "ok":
        return node["status"]
    findings = [finding for finding in findings_of(node) if "accepted" not in finding]
    severities = {finding["severity"] for finding in findings}
    if "error" in severities:
        return "with_errors"
    if "warning" in severities:
        return "with_warnings"
    is_partial = any(finding["code"] == Code.NOT_CHECKED for finding in findings)
    has_open_pull = any(pull["works"] is None for pull in pulls_of(node))
    lacks_trial = "pods_start" in node and not node["pods_start"]
    if is_partial and (has_open_pull or lacks_trial):
        return "not_all_checked"
    return "no_fault_found"


def pulls_of(node: NodeEntry) -> list[dict[str, object]]:
    pulls = node.get("pulls")
    return pulls if isinstance(pulls, list) else []


def findings_of(node: NodeEntry) -> list[WordedFinding]:
    """Return a node's findings. A stored report that has been cut down may lack the key."""
    if "findings" not in node:
        return []
    return node["findings"]
