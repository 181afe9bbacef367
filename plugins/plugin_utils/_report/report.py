"""report.json: every node's result, and the findings grouped by cause. docs/formats.md describes it."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...module_utils._files import Json
from .._core.findings import SEVERITIES

FORMAT = 1
Localiser = Callable[[str, Sequence[str]], str]


def build(
    playbook: str, change: str, check_mode: bool, results: dict[str, Json], localised: Localiser
) -> Json:
    """`localised` fits the commands in a text to this run, and limits them to some nodes."""
    causes: dict[tuple[str, ...], Json] = {}
    nodes = {}
    for name, result in results.items():
        for finding in result["findings"]:
            cause = {key: finding[key] for key in ("code", "severity", "message", "fix")}
            causes.setdefault(tuple(cause.values()), {**cause, "nodes": {}})["nodes"][name] = None
        findings = [
            {**finding, "fix": localised(finding["fix"], [name])} for finding in result["findings"]
        ]
        nodes[name] = {key: value for key, value in result.items() if key != "changed"} | {
            "findings": findings
        }
    ranked = sorted(
        causes.values(),
        key=lambda cause: (-SEVERITIES.index(cause["severity"]), -len(cause["nodes"])),
    )
    return {
        "format": FORMAT,
        "change": change,
        "playbook": playbook,
        "check_mode": check_mode,
        "counts": dict(Counter(result["status"] for result in results.values())),
        "causes": [
            {
                **each,
                "nodes": list(each["nodes"]),
                "fix": localised(each["fix"], list(each["nodes"])),
            }
            for each in ranked
        ],
        "nodes": nodes,
    }


def standing(node: Mapping[str, Any], playbook: str | None) -> str:
    """What to show as a node's status. A diagnosis changes no node, so there the gravest finding says more."""
    status: str = node.get("status") or "unknown"
    if playbook != "diagnose" or status != "ok":
        return status
    severities = {finding["severity"] for finding in node.get("findings") or ()}
    return next(
        (f"with_{each}s" for each in ("error", "warning") if each in severities), "no_fault_found"
    )


def statistics(report: Json) -> Json:
    """For `set_stats`: the report without its bulk."""
    nodes = {
        name: {key: node[key] for key in ("runtime", "status", "proof")}
        for name, node in report["nodes"].items()
    }
    return {**report, "nodes": nodes}


def write(report: Json, directory: str) -> Path:
    from .html import render  # most runs write no report

    folder = Path(directory).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in (
        ("report.json", json.dumps(report, indent=2) + "\n"),
        ("report.html", render(report)),
    ):
        draft = folder / f".{name}.{os.getpid()}"
        draft.write_text(text, encoding="utf-8", errors="replace")
        draft.replace(folder / name)
    return folder
