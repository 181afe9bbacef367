"""A run's report as one page that loads nothing and runs no script."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

import jinja2

from .._core.findings import SEVERITIES, Severity
from .document import Cause, Document, NodeEntry, findings_of, shown_status
from .pods import holdups

Nodes = Mapping[str, NodeEntry]

# Each status with its colour, in the order that they need an operator's attention.
_TONES = {
    "failed": "error",
    "unreachable": "error",
    "with_errors": "error",
    "with_warnings": "warning",
    "restored": "warning",
    "refused": "warning",
    "not_attempted": "idle",
    "pending": "note",
    "would_change": "note",
    "changed": "note",
    "ok": "good",
    "not_all_checked": "note",
    "no_fault_found": "good",
    "skipped": "idle",
}
_NOT_SET = "not configured"


@dataclass(frozen=True)
class _Variant:
    """One value of a setting, and the nodes that have it."""

    value: str
    nodes: list[str]
    is_minority: bool


@dataclass(frozen=True)
class _CauseCard:
    code: str
    severity: Severity
    message: str
    fix: str
    fix_is_command: bool
    is_accepted: bool
    nodes: list[str]
    evidence: dict[str, list[str]]  # each distinct piece, with the nodes that gave it


def render(report: Document, command_fixes: Collection[str] = ()) -> str:
    """Return the page for a report, which may be a stored one with no more than its `nodes`.

    The fixes in `command_fixes` are set as commands to copy, and all others as sentences.
    """
    nodes = {name: report["nodes"][name] for name in sorted(report["nodes"], key=_natural_order)}
    causes = report.get("causes")
    if causes is None:
        causes = _causes_from_findings(nodes)
    cards = [_cause_card(cause, nodes, command_fixes) for cause in causes]

    registries = _registry_variants(nodes)
    pause_images = _pause_image_variants(nodes)
    settings = [*registries.items(), ("Pause image", pause_images)]
    return _template().render(
        report=report,
        nodes=nodes,
        statuses=_names_by_status(nodes, report.get("playbook")),
        tones=_TONES,
        causes=sorted(cards, key=_weight, reverse=True),
        holdups=holdups(report["pods"]) if "pods" in report else None,
        registries=registries,
        pause_images=pause_images,
        drift=[(setting, variants) for setting, variants in settings if len(variants) > 1],
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_blank_for_none,
    )
    return environment.get_template("report.html.j2")


def _blank_for_none(value: object) -> object:
    return "" if value is None else value


def _natural_order(name: str) -> str:
    """Return a key that sorts node-9 before node-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _names_by_status(nodes: Nodes, playbook: str | None) -> dict[str, list[str]]:
    names_by_status: dict[str, list[str]] = {status: [] for status in _TONES}
    for name, node in nodes.items():
        names_by_status.setdefault(shown_status(node, playbook), []).append(name)
    return {status: names for status, names in names_by_status.items() if names}


def _variants(value_by_node: Mapping[str, str]) -> list[_Variant]:
    """Group nodes by value, the commonest first. No side of a tie for that is a minority."""
    names_by_value = defaultdict(list)
    for name, value in value_by_node.items():
        names_by_value[value].append(name)
    largest = max((len(names) for names in names_by_value.values()), default=0)
    variants = [
        _Variant(value, names, is_minority=len(names) < largest)
        for value, names in names_by_value.items()
    ]
    return sorted(variants, key=lambda variant: len(variant.nodes), reverse=True)


def _pause_image_variants(nodes: Nodes) -> list[_Variant]:
    image_by_node = {}
    for name, node in nodes.items():
        if "pause_image" not in node or not node["pause_image"]:
            continue
        image_by_node[name] = node["pause_image"]
    return _variants(image_by_node)


def _registry_variants(nodes: Nodes) -> dict[str, list[_Variant]]:
    """Return the ways in which each registry is reached, the most widely used registry first."""
    routes_by_node = {}
    node_counts: Counter[str] = Counter()
    for name, node in nodes.items():
        # A node that was never read says nothing of its registries, unlike one that has none.
        if "registries" in node and (node["registries"] or node["runtime"]):
            routes_by_node[name] = node["registries"]
            node_counts.update(node["registries"].keys())

    variants = {}
    for registry in sorted(node_counts, key=lambda registry: (-node_counts[registry], registry)):
        route_by_node = {
            name: routes.get(registry, _NOT_SET) for name, routes in routes_by_node.items()
        }
        variants[registry] = _variants(route_by_node)
    return variants


def _causes_from_findings(nodes: Nodes) -> list[Cause]:
    causes: dict[tuple[str, str], Cause] = {}
    for name, node in nodes.items():
        for finding in findings_of(node):
            key = (finding["code"], finding["message"])
            if key not in causes:
                causes[key] = {
                    "code": finding["code"],
                    "severity": finding["severity"],
                    "message": finding["message"],
                    "fix": finding["fix"],
                    "nodes": [],
                }
            causes[key]["nodes"].append(name)
    return list(causes.values())


def _cause_card(cause: Cause, nodes: Nodes, command_fixes: Collection[str]) -> _CauseCard:
    names = sorted(set(cause["nodes"]), key=_natural_order)
    names_by_evidence: dict[str, list[str]] = {}
    for name in names:
        for evidence in _distinct_evidence(nodes[name], cause):
            names_by_evidence.setdefault(evidence, []).append(name)
    return _CauseCard(
        code=cause["code"],
        severity=cause["severity"],
        message=cause["message"],
        fix=cause["fix"],
        fix_is_command=cause["fix"] in command_fixes,
        is_accepted="accepted" in cause,
        nodes=names,
        evidence=names_by_evidence,
    )


def _distinct_evidence(node: NodeEntry, cause: Cause) -> list[str]:
    pieces = []
    for finding in findings_of(node):
        is_of_cause = finding["code"] == cause["code"] and finding["message"] == cause["message"]
        if is_of_cause and finding["evidence"]:
            pieces.append(finding["evidence"])
    return list(dict.fromkeys(pieces))


def _weight(card: _CauseCard) -> tuple[bool, int, int]:
    return not card.is_accepted, SEVERITIES.index(card.severity), len(card.nodes)
