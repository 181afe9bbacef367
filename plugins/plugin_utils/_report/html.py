"""A run's report as one page that loads nothing and runs no script."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from .._core.findings import SEVERITIES, Severity
from .report import standing

Nodes = Mapping[str, Mapping[str, Any]]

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
    "no_fault_found": "good",
    "skipped": "idle",
}
_NOT_SET = "not configured"


@dataclass(frozen=True)
class _Variant:
    value: str
    nodes: list[str]
    is_minority: bool


@dataclass(frozen=True)
class _Cause:
    code: str
    severity: Severity
    message: str
    fix: str
    nodes: list[str]
    evidence: dict[str, list[str]]
    """Each distinct piece of evidence, with the nodes that gave it."""


def render(report: Mapping[str, Any]) -> str:
    nodes = {
        name: report["nodes"][name] for name in sorted(report.get("nodes") or {}, key=_natural)
    }
    registries = _registries(nodes)
    pause_images = _variants(
        (name, node["pause_image"]) for name, node in nodes.items() if node.get("pause_image")
    )
    settings = [*registries.items(), ("Pause image", pause_images)]
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: "" if value is None else value,
    )
    return environment.get_template("report.html.j2").render(
        report=report,
        nodes=nodes,
        statuses=_by_status(nodes, report.get("playbook")),
        tones=_TONES,
        causes=_causes(report.get("causes"), nodes),
        registries=registries,
        pause_images=pause_images,
        drift=[(setting, variants) for setting, variants in settings if len(variants) > 1],
    )


def _natural(name: str) -> str:
    """Sort node-9 before node-10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _by_status(nodes: Nodes, playbook: str | None) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {status: [] for status in _TONES}
    for name, node in nodes.items():
        names.setdefault(standing(node, playbook), []).append(name)
    return {status: members for status, members in names.items() if members}


def _variants(values: Iterable[tuple[str, str]]) -> list[_Variant]:
    """Nodes by value, the commonest first. With a tie for commonest, no side of it is the minority."""
    names = defaultdict(list)
    for name, value in values:
        names[value].append(name)
    most = max(map(len, names.values()), default=0)
    variants = (_Variant(value, members, len(members) < most) for value, members in names.items())
    return sorted(variants, key=lambda variant: -len(variant.nodes))


def _registries(nodes: Nodes) -> dict[str, list[_Variant]]:
    # A node that was never read says nothing of its registries, which is not the same as having none.
    read = {
        name: node["registries"]
        for name, node in nodes.items()
        if node.get("registries") or (node.get("registries") is not None and node.get("runtime"))
    }
    uses = Counter(registry for registries in read.values() for registry in registries)
    return {
        registry: _variants(
            (name, registries.get(registry, _NOT_SET)) for name, registries in read.items()
        )
        for registry in sorted(uses, key=lambda registry: (-uses[registry], registry))
    }


def _causes(given: Iterable[Mapping[str, Any]] | None, nodes: Nodes) -> list[_Cause]:
    grouped: dict[tuple[str, str], dict[str, Any]] = {}
    evidence = defaultdict(list)
    for name, node in nodes.items():
        for finding in node.get("findings") or ():
            key = finding["code"], finding["message"]
            grouped.setdefault(key, {**finding, "nodes": []})["nodes"].append(name)
            if finding.get("evidence"):
                evidence[key, name].append(finding["evidence"])

    causes = []
    for cause in grouped.values() if given is None else given:
        key = cause["code"], cause["message"]
        names = sorted(set(cause["nodes"]), key=_natural)
        shown = defaultdict(list)
        for name in names:
            for text in dict.fromkeys(evidence[key, name]):
                shown[text].append(name)
        causes.append(
            _Cause(key[0], cause["severity"], key[1], cause.get("fix") or "", names, dict(shown))
        )
    return sorted(causes, key=lambda cause: (-SEVERITIES.index(cause.severity), -len(cause.nodes)))
