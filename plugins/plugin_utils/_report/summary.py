"""The text at the end of a run, grouped by cause rather than by node."""

from __future__ import annotations

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import yaml

from ...module_utils._files import Json
from .._core.catalogue import Code
from .._core.fixes import RunPlaybook
from .host_patterns import limit_argument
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
_AFTER_RECOVERY = {"refused": "refused", "ok": "as wanted"}
_PROOFS = {"pulled": ", proven by a pull", "reached": ", proven by a connection", "none": ""}
_NAMES_SHOWN = 5
_ACTIONS_SHOWN = 3
_LONGEST_ACTION = 60
_CAUSES_SHOWN = 25
_ENTRIES_SHOWN = 10


def summary(report: Json, localised: Localiser) -> str:
    nodes = report["nodes"]
    mode = ", check mode" if report["check_mode"] else ""
    has_changes = (
        any(node["files"] or node["actions"] for node in nodes.values())
        and not report["check_mode"]
    )
    change = f", change {report['change']}" if has_changes or _undoable(nodes) else ""
    blocks = [
        [f"nodemend {report['playbook']}: {_count(nodes)}{change}{mode}", *_statuses(report)],
        *(
            list(_cause(cause, nodes))
            for cause in report["causes"][:_CAUSES_SHOWN]
            if not _is_told_by_status(cause)
        ),
        _more(report["causes"][_CAUSES_SHOWN:], "findings; nodemend_report_dir writes them all"),
        list(_recent_changes(report)),
        list(_next_steps(report, localised)),
        list(_inventory(nodes)) if has_changes else [],
    ]
    text = "\n\n".join("\n".join(block) for block in blocks if block)
    # What a node says must not steer the terminal.
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def _is_told_by_status(cause: Json) -> bool:
    return (cause["code"], cause["severity"]) == (Code.NOT_ATTEMPTED, "note")


def _count(nodes: Sequence[str] | Json) -> str:
    return f"{len(nodes)} node{'' if len(nodes) == 1 else 's'}"


def _names(nodes: Sequence[str]) -> str:
    return ", ".join(nodes[:_NAMES_SHOWN]) + (
        f" and {len(nodes) - _NAMES_SHOWN} more" if nodes[_NAMES_SHOWN:] else ""
    )


def _more(rest: Sequence[object], what: str) -> list[str]:
    return [f"  ... and {len(rest)} more {what}"] if rest else []


def _statuses(report: Json) -> Iterator[str]:
    groups = defaultdict(list)
    for name, node in report["nodes"].items():
        status = standing(node, report["playbook"])
        groups[status, _outcome(status, node)].append(name)
    for (_status, outcome), names in sorted(
        groups.items(), key=lambda group: list(_STATUSES).index(group[0][0])
    ):
        yield f"  {_count(names)}: {outcome}: {_names(names)}"


def _outcome(status: str, node: Json) -> str:
    words = _STATUSES[status]
    if any(finding["code"] == Code.RECOVERED for finding in node["findings"]):
        words = f"{_AFTER_RECOVERY.get(status, words)}, after an interrupted change was undone"
    if node["actions"]:
        words += f" ({_actions(node['actions'])})"
    return words + _PROOFS[node["proof"]]


def _actions(actions: Sequence[str]) -> str:
    """A program with a long command has its commands counted. The last are shown, since restarts come last."""
    counted = {action.split()[0] for action in actions if len(action) > _LONGEST_ACTION}
    programs = [action.split()[0] for action in actions]
    counts = Counter(
        program if program in counted else action
        for program, action in zip(programs, actions, strict=True)
    )
    shown = list(counts.items())[-_ACTIONS_SHOWN:]
    labels = [
        f"{count} {name} command{'' if count == 1 else 's'}" if name in counted else name
        for name, count in shown
    ]
    hidden = len(actions) - sum(count for _name, count in shown)
    return ", ".join(labels) + (f" and {hidden} more" if hidden else "")


def _cause(cause: Json, nodes: Json) -> Iterator[str]:
    yield f"{cause['severity'].upper()} [{cause['code']}] {_count(cause['nodes'])}: {cause['message']}"
    yield f"  nodes:    {_names(cause['nodes'])}"
    first = cause["nodes"][0]
    evidence = "\n".join(
        each["evidence"] for each in nodes[first]["findings"] if each["message"] == cause["message"]
    )
    if evidence.strip():
        whose = f"({first}) " if cause["nodes"][1:] else ""
        yield f"  evidence: {whose}" + evidence.replace("\n", "\n            ")
    if cause["fix"]:
        yield f"  fix:      {cause['fix']}"


def _recent_changes(report: Json) -> Iterator[str]:
    if not report.get("lists_changes"):
        return
    changes: dict[str, dict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
    times: dict[str, str] = {}
    for name, node in report["nodes"].items():
        for entry in reversed(node.get("changes", ())):
            changes[entry["change"]][name].append(entry)
            times[entry["change"]] = max(entry["time"], times.get(entry["change"], ""))
    yield "Recent changes, newest first:" if changes else "No node has a change on record."
    oldest_first = sorted(times, key=times.__getitem__)
    for change in reversed(oldest_first):
        yield from _change(f"{change}  {times[change]}", changes[change])


def _change(title: str, entries_by_node: dict[str, list[Json]]) -> Iterator[str]:
    """One change may have done different things on different nodes."""
    nodes_by_summary = defaultdict(list)
    undone = 0
    for name, entries in entries_by_node.items():
        nodes_by_summary["; ".join(dict.fromkeys(entry["summary"] for entry in entries))].append(
            name
        )
        undone += all(entry["undone"] for entry in entries)
    line = f"  {title}  {_count(entries_by_node)}" + (f" (undone on {undone})" if undone else "")
    summaries = sorted(nodes_by_summary, key=lambda text: -len(nodes_by_summary[text]))
    if len(summaries) == 1:
        yield f"{line}  {summaries[0]}"
        return
    yield line
    for text in summaries[:_ENTRIES_SHOWN]:
        yield f"    {_names(nodes_by_summary[text])}: {text}"
    yield from _more(summaries[_ENTRIES_SHOWN:], "variants; nodemend_report_dir writes them all")


def _undoable(nodes: Json) -> list[str]:
    """A node that was lost during its change may well have finished it."""
    return [
        name for name, node in nodes.items() if node.get("undoable") or node["status"] == "failed"
    ]


def _next_steps(report: Json, localised: Localiser) -> Iterator[str]:
    nodes = report["nodes"]
    if rest := [name for name, node in nodes.items() if node["status"] == "not_attempted"]:
        yield "The rollout stopped. To go on without the nodes that failed, run the same command with:"
        yield f"  --limit {shlex.quote(limit_argument(rest))}"
    undoable = _undoable(nodes)
    if report.get("lists_changes"):
        yield "To undo one:"
        yield "  " + localised(str(RunPlaybook("rollback", {"change": "ID"})), [])
    elif undoable and report["playbook"] != "rollback":
        yield "To undo:"
        yield "  " + localised(
            str(RunPlaybook("rollback", {"change": nodes[undoable[0]]["change"]})), []
        )


def _inventory(nodes: Json) -> Iterator[str]:
    variables = next((node["inventory"] for node in nodes.values() if node.get("inventory")), None)
    if not variables:
        return
    yield "To keep it, add this to the inventory, for playbooks/apply.yml:"
    for name, value in variables.items():
        shown = value[:_ENTRIES_SHOWN] if isinstance(value, list) else value
        yield from (
            f"  {line}" for line in yaml.safe_dump({name: shown}, sort_keys=False).splitlines()
        )
        yield from _more(value[_ENTRIES_SHOWN:] if isinstance(value, list) else [], "like these")
