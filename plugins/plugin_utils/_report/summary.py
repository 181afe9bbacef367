"""The text at the end of a run, grouped by cause rather than by node."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import yaml

from ...module_utils._files import Json
from .._advice import command
from .report import Localiser, standing

_STATUSES = {
    "failed": "FAILED",
    "restored": "failed, and put back",
    "refused": "refused, and untouched",
    "unreachable": "unreachable",
    "not_attempted": "not attempted",
    "changed": "changed",
    "would_change": "would change",
    "pending": "written, in force at the next start",
    "with_errors": "with errors",
    "with_warnings": "with warnings",
    "no_fault_found": "no fault found",
    "ok": "unchanged",
    "skipped": "skipped",
}
_PROOFS = {"pulled": ", proven by a pull", "reached": ", proven by a connection", "none": ""}
_NAMES_SHOWN = 5
_CAUSES_SHOWN = 25
_ENTRIES_SHOWN = 10


def summary(report: Json, localised: Localiser) -> str:
    nodes = report["nodes"]
    mode = ", check mode" if report["check_mode"] else ""
    has_changes = any(node["files"] or node["actions"] for node in nodes.values()) and not report["check_mode"]
    change = f", change {report['change']}" if has_changes else ""
    blocks = [
        [f"nodemend {report['playbook']}: {_count(nodes)}{change}{mode}", *_statuses(report)],
        *(list(_cause(cause, nodes)) for cause in report["causes"][:_CAUSES_SHOWN] if cause["code"] != "not-attempted"),
        _more(report["causes"][_CAUSES_SHOWN:], "findings; nodemend_report_dir writes them all"),
        list(_recent_changes(report)),
        list(_next_steps(report, localised)),
        list(_inventory(nodes)) if has_changes else [],
    ]
    text = "\n\n".join("\n".join(block) for block in blocks if block)
    # What a node says must not steer the terminal.
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def _count(nodes: Sequence[str] | Json) -> str:
    return f"{len(nodes)} node{'' if len(nodes) == 1 else 's'}"


def _names(nodes: Sequence[str]) -> str:
    return ", ".join(nodes[:_NAMES_SHOWN]) + (f" and {len(nodes) - _NAMES_SHOWN} more" if nodes[_NAMES_SHOWN:] else "")


def _more(rest: Sequence[object], what: str) -> list[str]:
    return [f"  ... and {len(rest)} more {what}"] if rest else []


def _statuses(report: Json) -> Iterator[str]:
    groups = defaultdict(list)
    for name, node in report["nodes"].items():
        groups[standing(node, report["playbook"]), node["proof"], ", ".join(node["actions"][-2:])].append(name)
    for (status, proof, actions), names in sorted(groups.items(), key=lambda group: list(_STATUSES).index(group[0][0])):
        doing = f" ({actions})" if actions else ""
        yield f"  {_count(names)}: {_STATUSES[status]}{doing}{_PROOFS[proof]}: {_names(names)}"


def _cause(cause: Json, nodes: Json) -> Iterator[str]:
    yield f"{cause['severity'].upper()} [{cause['code']}] {_count(cause['nodes'])}: {cause['message']}"
    yield f"  nodes:    {_names(cause['nodes'])}"
    first = cause["nodes"][0]
    evidence = "\n".join(each["evidence"] for each in nodes[first]["findings"] if each["message"] == cause["message"])
    if evidence.strip():
        whose = f"({first}) " if cause["nodes"][1:] else ""
        yield f"  evidence: {whose}" + evidence.replace("\n", "\n            ")
    if cause["fix"]:
        yield f"  fix:      {cause['fix']}"


def _recent_changes(report: Json) -> Iterator[str]:
    if not report.get("lists_changes"):
        return
    found: dict[str, tuple[Json, dict[str, bool]]] = {}
    for name, node in report["nodes"].items():
        for entry in node.get("changes", ()):
            found.setdefault(entry["change"], (entry, {}))[1][name] = entry["undone"]
    yield "Recent changes, newest first:" if found else "No node has a change on record."
    for entry, undone in sorted(found.values(), key=lambda each: each[0]["time"], reverse=True):
        state = f" (undone on {sum(undone.values())})" if any(undone.values()) else ""
        yield f"  {entry['change']}  {entry['time']}  {_count(undone)}{state}  {entry['summary']}"


def _next_steps(report: Json, localised: Localiser) -> Iterator[str]:
    nodes = report["nodes"]
    if rest := [name for name, node in nodes.items() if node["status"] == "not_attempted"]:
        yield "The rollout stopped. To go on without the nodes that failed, run the same command with:"
        yield f"  --limit {','.join(rest)}"
    undoable = [name for name, node in nodes.items() if node.get("undoable")]
    if report.get("lists_changes"):
        yield "To undo one:"
        yield "  " + localised(command("rollback", change="ID"), [])
    elif undoable and report["playbook"] != "rollback":
        yield "To undo:"
        yield "  " + localised(command("rollback", change=nodes[undoable[0]]["change"]), [])


def _inventory(nodes: Json) -> Iterator[str]:
    variables = next((node["inventory"] for node in nodes.values() if node.get("inventory")), None)
    if not variables:
        return
    yield "To keep it, add this to the inventory, for playbooks/apply.yml:"
    for name, value in variables.items():
        shown = value[:_ENTRIES_SHOWN] if isinstance(value, list) else value
        yield from (f"  {line}" for line in yaml.safe_dump({name: shown}, sort_keys=False).splitlines())
        yield from _more(value[_ENTRIES_SHOWN:] if isinstance(value, list) else [], "like these")
