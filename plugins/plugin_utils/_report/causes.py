"""Grouping a run's findings: those that nodes share, and those that one fix mends."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from .._core.findings import SEVERITIES, Finding
from .._core.fixes import RunPlaybook
from .._core.node_result import NodeResult


@dataclass(frozen=True)
class SharedFinding:
    """The findings of several nodes that differ only in their evidence."""

    finding: Finding
    evidence_by_node: dict[str, list[str]]

    @property
    def nodes(self) -> list[str]:
        return list(self.evidence_by_node)


def shared_findings(results: Mapping[str, NodeResult]) -> list[SharedFinding]:
    """Return the distinct findings, the gravest first and then those that most nodes have."""
    groups: dict[tuple[object, ...], SharedFinding] = {}
    for name, result in results.items():
        for finding in result.findings:
            key = (*_wording(finding), finding.is_accepted, str(finding.fix))
            shared = groups.setdefault(key, SharedFinding(finding, {}))
            shared.evidence_by_node.setdefault(name, []).append(finding.evidence)
    return sorted(groups.values(), key=_weight, reverse=True)


def by_cure(findings: Iterable[SharedFinding]) -> list[list[SharedFinding]]:
    """Return a group for each fix, with each message once. The order stays, and the first leads."""
    groups: dict[object, dict[object, SharedFinding]] = {}
    for shared in findings:
        group = groups.setdefault(_cure(shared.finding), {})
        told = group.setdefault(_wording(shared.finding), SharedFinding(shared.finding, {}))
        for name, evidence in shared.evidence_by_node.items():
            told.evidence_by_node.setdefault(name, []).extend(evidence)
    return [list(group.values()) for group in groups.values()]


def _wording(finding: Finding) -> tuple[str, ...]:
    return finding.code, finding.severity, finding.message


def _cure(finding: Finding) -> object:
    fix = finding.fix
    if isinstance(fix, str):
        return fix or _wording(finding)
    if "registry" in fix.variables:
        fix = _without_image(fix)  # it is only the proof, so any one of the images will do
    return str(fix)


def _without_image(run: RunPlaybook) -> RunPlaybook:
    variables = {name: value for name, value in run.variables.items() if name != "image"}
    return replace(run, variables=variables)


def _weight(shared: SharedFinding) -> tuple[int, int]:
    return SEVERITIES.index(shared.finding.severity), len(shared.evidence_by_node)
