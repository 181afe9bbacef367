"""The part of the summary that gives each node's verdict on an upgrade."""

from __future__ import annotations

from collections.abc import Mapping

from .._core.node_result import Verdict
from .document import NodeEntry
from .phrases import node_count, node_names

# In the order in which they are listed.
_VERDICTS: dict[Verdict, str] = {
    "will_break": "will break",
    "not_judged": "not judged",
    "ready": "ready",
}
_CAVEAT = (
    "This rests on nodemend's model of those versions, which were not run. Try one node first."
)
_NOT_SEEN = "The run did not get that far there."
_UNSEEN = ("refused", "unreachable", "failed", "not_attempted")


def upgrade_lines(nodes: Mapping[str, NodeEntry]) -> list[str]:
    groups: dict[str, dict[tuple[Verdict, str], list[str]]] = {}
    for name, node in nodes.items():
        if "upgrade" in node:
            upgrade = node["upgrade"]
            of_target = groups.setdefault(upgrade["to"], {})
            of_target.setdefault((upgrade["verdict"], upgrade["reason"]), []).append(name)

    lines = []
    for target, of_target in groups.items():
        lines.append(f"Upgrade to {target.replace('=', ' ').replace(',', ' and ')}:")
        for verdict, reason in sorted(of_target, key=lambda key: list(_VERDICTS).index(key[0])):
            names = of_target[verdict, reason]
            line = f"  {node_count(names)}: {_VERDICTS[verdict]}: {node_names(names)}"
            lines.append(f"{line}. {reason}" if reason else line)
    if not lines:
        return []
    unseen = [
        name for name, node in nodes.items() if node["status"] in _UNSEEN and "upgrade" not in node
    ]
    if unseen:
        lines.append(f"  {node_count(unseen)}: not judged: {node_names(unseen)}. {_NOT_SEEN}")
    return [*lines, f"  {_CAVEAT}"]
