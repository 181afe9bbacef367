"""The part of a report that is about a whole cluster, and not about one host."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

from .._core.findings import Finding, WordedFinding
from .commands import Commands
from .phrases import counted


class ClusterEntry(TypedDict):
    server: str
    context: str | None
    node_count: int
    unmatched_nodes: list[str]
    findings: list[WordedFinding]


@dataclass(frozen=True)
class ClusterReport:
    server: str
    context: str | None
    node_count: int
    unmatched_nodes: list[str]  # the Nodes that are none of the run's hosts
    findings: list[Finding]

    def accepting(self, codes: Sequence[str]) -> ClusterReport:
        findings = [
            replace(finding, is_accepted=finding.severity != "error" and finding.code in codes)
            for finding in self.findings
        ]
        return replace(self, findings=findings)

    def as_entry(self, commands: Commands) -> ClusterEntry:
        findings = [finding.as_dict() for finding in self.findings]
        for finding in findings:
            finding["message"] = commands.sentence(finding["message"])
            finding["fix"] = commands.sentence(finding["fix"])
        return {
            "server": self.server,
            "context": self.context,
            "node_count": self.node_count,
            "unmatched_nodes": self.unmatched_nodes,
            "findings": findings,
        }


def first_error(clusters: Sequence[ClusterEntry]) -> str | None:
    for cluster in clusters:
        for finding in cluster["findings"]:
            if finding["severity"] == "error":
                return finding["message"]
    return None


def cluster_lines(cluster: ClusterEntry) -> list[str]:
    context = f" (context {cluster['context']})" if cluster["context"] else ""
    lines = [f"Cluster {cluster['server']}{context}: {counted(cluster['node_count'], 'Node')}"]
    for finding in cluster["findings"]:
        if "accepted" in finding:
            continue
        lines.append(f"  {finding['severity'].upper()} [{finding['code']}] {finding['message']}")
        if finding["evidence"]:
            lines.append(f"    evidence: {finding['evidence']}")
        if finding["fix"]:
            lines.append(f"    fix:      {finding['fix']}")
    return lines
