"""The part of the summary that lists the changes in the nodes' journals."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from .._core.node_result import RecordedChange
from .commands import Commands
from .document import NodeEntry
from .phrases import left_out_lines, node_count, node_names

_VARIANTS_SHOWN = 10


@dataclass
class _Change:
    """One change id, on all the nodes that have it."""

    id: str
    time: str = ""  # of its newest entry
    entries_by_node: dict[str, list[RecordedChange]] = field(default_factory=dict)


def recent_changes(nodes: Mapping[str, NodeEntry], commands: Commands) -> list[str]:
    changes = _gather(nodes)
    if not changes and all("changes" in node for node in nodes.values()):
        return ["No node has a change on record."]
    if not changes:
        return ["No change was found, but not every node's record could be read."]
    lines = ["Recent changes, newest first:"]
    oldest_first = sorted(changes, key=lambda change: change.time)
    for change in reversed(oldest_first):
        lines += _describe(change, commands)
    return lines


def _gather(nodes: Mapping[str, NodeEntry]) -> list[_Change]:
    changes: dict[str, _Change] = {}
    for name, node in nodes.items():
        if "changes" not in node:
            continue
        for entry in reversed(node["changes"]):
            change = changes.setdefault(entry["change"], _Change(entry["change"]))
            change.time = max(change.time, entry["time"])
            change.entries_by_node.setdefault(name, []).append(entry)
    return list(changes.values())


def _describe(change: _Change, commands: Commands) -> list[str]:
    # One change may have done different things on different nodes.
    nodes_by_summary = defaultdict(list)
    undone_nodes = 0
    for name, entries in change.entries_by_node.items():
        distinct_summaries = dict.fromkeys(entry["summary"] for entry in entries)
        nodes_by_summary["; ".join(distinct_summaries)].append(name)
        if all(entry["undone"] for entry in entries):
            undone_nodes += 1

    title = f"  {change.id}  {change.time}  {node_count(change.entries_by_node)}"
    if undone_nodes:
        title += f" (undone on {undone_nodes})"
    summaries = sorted(nodes_by_summary, key=lambda text: len(nodes_by_summary[text]), reverse=True)
    if len(summaries) == 1:
        return [f"{title}  {summaries[0]}"]

    lines = [title]
    for summary in summaries[:_VARIANTS_SHOWN]:
        lines.append(f"    {node_names(nodes_by_summary[summary])}: {summary}")
    left_out = summaries[_VARIANTS_SHOWN:]
    the_rest = commands.sentence("variants; nodemend_report_dir writes them all")
    return lines + left_out_lines(left_out, the_rest)
