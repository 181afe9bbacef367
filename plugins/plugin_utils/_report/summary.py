"""The text at the end of a run, grouped by cause rather than by node."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import yaml

from .._core.catalogue import Code
from .clusters import cluster_lines
from .commands import Commands
from .document import Document, NodeEntry, shown_status
from .finding_lines import finding_blocks
from .phrases import counted, left_out_lines, node_count, node_names
from .pods import pod_lines
from .recent_changes import recent_changes
from .report import Report
from .upgrade_lines import upgrade_lines

Nodes = Mapping[str, NodeEntry]

# In the order in which they are listed.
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
    "not_all_checked": "nothing found, but not all was checked",
    "no_fault_found": "no fault found",
    "ok": "unchanged",
    "skipped": "skipped",
}
_STATUSES_AFTER_RECOVERY = {"refused": "refused", "ok": "as wanted"}
_PROOFS = {
    "pulled": ", proven by a pull",
    "reached": ", proven by a connection",
    "stored": ", proven by the runtime's list of images",
    "none": "",
}
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # all but the line feed
_ACTIONS_SHOWN = 3
_LONGEST_ACTION = 60
_INVENTORY_ENTRIES_SHOWN = 10


def summary(
    built: Report, commands: Commands, *, verbose: bool = False, report_file: str | None = None
) -> str:
    report = built.document
    nodes = report["nodes"]
    blocks = [[_title(report), *_status_lines(report)], upgrade_lines(nodes)]
    blocks += finding_blocks(built.results, commands, verbose=verbose)
    if built.pods:
        blocks.append(pod_lines(built.pods, verbose=verbose))
    blocks += [cluster_lines(cluster) for cluster in report.get("clusters", [])]
    if report["lists_changes"]:
        blocks.append(recent_changes(nodes, commands))
    blocks.append(_how_to_mend(report, commands, report_file))
    blocks.append(_how_to_go_on(nodes, commands) + _how_to_undo(report, commands))
    if _has_made_changes(report):
        blocks.append(_how_to_keep(nodes, commands))

    text = "\n\n".join("\n".join(block) for block in blocks if block)
    # What a node says must not steer the terminal.
    return _CONTROL_CHARACTERS.sub(" ", text)


def _title(report: Document) -> str:
    title = f"nodemend {report['playbook']}: {node_count(report['nodes'])}"
    if _has_made_changes(report) or _change_to_undo(report["nodes"]):
        title += f", change {report['change']}"
    if report["check_mode"]:
        title += ", check mode"
    return title


def _has_made_changes(report: Document) -> bool:
    if report["check_mode"]:
        return False
    return any(node["files"] or node["actions"] for node in report["nodes"].values())


def _status_lines(report: Document) -> list[str]:
    names_by_status: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for name, node in report["nodes"].items():
        status = shown_status(node, report["playbook"])
        names_by_status[status].setdefault(_describe_outcome(status, node), []).append(name)

    lines = []
    for status in _STATUSES:
        for outcome, names in names_by_status[status].items():
            lines.append(f"  {node_count(names)}: {outcome}: {node_names(names)}")
    return lines


def _describe_outcome(status: str, node: NodeEntry) -> str:
    words = _STATUSES[status]
    if any(finding["code"] == Code.RECOVERED for finding in node["findings"]):
        words = _STATUSES_AFTER_RECOVERY.get(status, words)
        words += ", after an interrupted change was undone"
    if node["actions"]:
        words += f" ({_describe_actions(node['actions'])})"
    words += _PROOFS[node["proof"]]
    if node.get("partly_proven"):
        words += ", proven but for what is noted"
    # Beside errors it would read as reassurance, though the pods that matter may not start.
    if node.get("pods_start") and status != "with_errors":
        words += ", pods start"
    if node.get("left_to_do"):
        words += ", with something left to do"
    return words


def _describe_actions(actions: Sequence[str]) -> str:
    """Return the last few actions, since restarts come last.

    The commands of a program that has a long one are only counted.
    """
    wordy_programs = {_program(action) for action in actions if len(action) > _LONGEST_ACTION}
    counts: Counter[str] = Counter()
    for action in actions:
        if _program(action) in wordy_programs:
            counts[_program(action)] += 1
        else:
            counts[action] += 1

    labels = []
    left_out = len(actions)
    for name in list(counts)[-_ACTIONS_SHOWN:]:
        left_out -= counts[name]
        if name in wordy_programs:
            labels.append(counted(counts[name], f"{name} command"))
        else:
            labels.append(name)
    described = ", ".join(labels)
    if left_out:
        described += f" and {left_out} more"
    return described


def _program(action: str) -> str:
    return action.split()[0]


def _how_to_mend(report: Document, commands: Commands, report_file: str | None) -> list[str]:
    if report["playbook"] != "diagnose":
        return []
    remedies = [
        cause["remedy"]
        for cause in report["causes"]
        if "remedy" in cause and cause["severity"] != "note" and "accepted" not in cause
    ]
    lines = commands.how_to_mend(report_file) if remedies else []
    if lines and any("drain" in remedy["variables"] for remedy in remedies):
        lines.append(commands.sentence("To let it drain as they do, add `-e nodemend_drain=true`."))
    return lines


def _how_to_go_on(nodes: Nodes, commands: Commands) -> list[str]:
    not_attempted = [name for name, node in nodes.items() if node["status"] == "not_attempted"]
    if not not_attempted:
        return []
    repeat = commands.repeat_on(not_attempted)
    return [f"The rollout stopped. To go on without the nodes that failed, {repeat}"]


def _how_to_undo(report: Document, commands: Commands) -> list[str]:
    if report["lists_changes"]:
        return ["To undo one:", f"  {commands.undo('ID')}"]
    change = _change_to_undo(report["nodes"])
    if change and report["playbook"] != "rollback":
        return ["To undo:", f"  {commands.undo(change)}"]
    return []


def _change_to_undo(nodes: Nodes) -> str | None:
    for node in nodes.values():
        is_undoable = "undoable" in node and node["undoable"]
        # A node that was lost during its change may well have finished it.
        if is_undoable or node["status"] == "failed":
            return node["change"]
    return None


def _how_to_keep(nodes: Nodes, commands: Commands) -> list[str]:
    for node in nodes.values():
        if "inventory" in node:
            return _inventory_lines(node["inventory"], commands)
    return []


def _inventory_lines(variables: Mapping[str, object], commands: Commands) -> list[str]:
    lines = [commands.sentence("To keep it, add this to the inventory, for playbooks/apply.yml:")]
    for name, value in variables.items():
        shown = value
        left_out = []
        if isinstance(value, list):
            lines.append("  # If the inventory has this list, add to it. A second one replaces it.")
            shown = value[:_INVENTORY_ENTRIES_SHOWN]
            left_out = value[_INVENTORY_ENTRIES_SHOWN:]
        text = commands.inventory_text(yaml.safe_dump({name: shown}, sort_keys=False))
        lines += [f"  {line}" for line in text.splitlines()]
        lines += left_out_lines(left_out, "like these")
    return lines
