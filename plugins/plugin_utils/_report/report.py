"""Building and writing a run's report: every node's result, and the findings grouped by cause."""

from __future__ import annotations

import itertools
import json
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._core.fixes import RunPlaybook
from .._core.node_result import NodeResult
from .causes import shared_findings
from .clusters import ClusterReport
from .commands import Commands
from .document import FORMAT, BriefNodeEntry, Cause, Document, NodeEntry, Statistics, pulls_of
from .pods import PodsReport


@dataclass(frozen=True)
class Report:
    document: Document
    # The causes' fixes that are a command and nothing else. report.json does not mark them.
    command_fixes: set[str]
    results: Mapping[str, NodeResult]  # in these, fixes are still data
    pods: PodsReport | None = None


def build(
    playbook: str,
    change: str,
    check_mode: bool,
    results: Mapping[str, NodeResult],
    commands: Commands,
    *,
    lists_changes: bool = False,
    clusters: Sequence[ClusterReport] = (),
    pods: PodsReport | None = None,
) -> Report:
    causes: list[Cause] = []
    command_fixes = set()
    for shared in shared_findings(results):
        finding = shared.finding
        fix = commands.word(finding.fix, shared.nodes)
        causes.append(
            {
                "code": finding.code.value,
                "severity": finding.severity,
                "message": finding.message,
                "fix": fix,
                "nodes": shared.nodes,
            }
        )
        if finding.is_accepted:
            causes[-1]["accepted"] = True
        remedy = finding.remedy
        if remedy:
            causes[-1]["remedy"] = remedy
        if finding.server:
            causes[-1]["server"] = finding.server
        if isinstance(finding.fix, RunPlaybook) and not finding.fix.lead_in:
            command_fixes.add(fix)

    document: Document = {
        "format": FORMAT,
        "change": change,
        "playbook": playbook,
        "check_mode": check_mode,
        "counts": dict(Counter(result.status for result in results.values())),
        "causes": causes,
        "nodes": {name: _node_entry(name, result, commands) for name, result in results.items()},
        "lists_changes": lists_changes,
    }
    if clusters:
        document["clusters"] = [cluster.as_entry(commands) for cluster in clusters]
    if pods:
        document["pods"] = pods.entries
    return Report(document, command_fixes, results, pods)


def _node_entry(name: str, result: NodeResult, commands: Commands) -> NodeEntry:
    findings = []
    for finding in result.findings:
        worded = finding.as_dict()
        worded["fix"] = commands.word(finding.fix, [name])
        findings.append(worded)

    entry: NodeEntry = {
        "status": result.status,
        "change": result.change,
        "runtime": result.runtime,
        "version": result.version,
        "proof": result.proof,
        "pods_start": result.pods_start.works,
        "pods_start_reason": result.pods_start.reason,
        "files": result.files,
        "actions": result.actions,
        "findings": findings,
    }
    if result.kubernetes_name:
        entry["kubernetes_name"] = result.kubernetes_name
    if result.is_partly_proven:
        entry["partly_proven"] = True
    if result.has_plan:
        entry["undoable"] = result.undoable
        entry["registries"] = result.registries
    entry = {**entry, **result.returned}
    entry.pop("pods", None)  # they stand at the top, with those of Nodes that have no entry
    return entry


def statistics(document: Document) -> Statistics:
    nodes: dict[str, BriefNodeEntry] = {}
    for name, node in document["nodes"].items():
        nodes[name] = {"runtime": node["runtime"], "status": node["status"], "proof": node["proof"]}
        if "upgrade" in node:
            nodes[name]["upgrade"] = node["upgrade"]
        failed_pulls = [pull for pull in pulls_of(node) if not pull["works"]]
        if failed_pulls:
            nodes[name]["pulls"] = [
                {key: pull[key] for key in ("registry", "image", "of_pod") if key in pull}
                for pull in failed_pulls
            ]
    return {
        "format": document["format"],
        "change": document["change"],
        "playbook": document["playbook"],
        "check_mode": document["check_mode"],
        "counts": document["counts"],
        "causes": document["causes"],
        "nodes": nodes,
        "lists_changes": document["lists_changes"],
    }


def write(report: Report, directory: str) -> Path:
    """Write report.json and report.html, and return their folder."""
    from .html import render  # most runs write no report

    folder = Path(directory).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    # Joined, the pieces for many pods would take several times the memory of the text.
    pieces = json.JSONEncoder(indent=2).iterencode(report.document)
    _replace_file(folder / "report.json", itertools.chain(pieces, "\n"))
    _replace_file(folder / "report.html", [render(report.document, report.command_fixes)])
    return folder


def _replace_file(path: Path, pieces: Iterable[str]) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(pieces)
    draft.replace(path)
