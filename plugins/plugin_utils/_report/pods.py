"""The stuck pods of a diagnosis, by what holds them up."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from .._core.stuck_pods import PodVerdict, Verdict
from .._core.wording import some_of
from .phrases import counted, left_out_lines

_WHOSE = {"node": "the node's fault", "pod": "the pod's fault", "registry": "the registry's fault"}
_WITHOUT_A_CAUSE: dict[Verdict, str] = {
    "works": "nothing is in the way now, and the kubelet tries again within five minutes",
    "unknown": "no cause was found, so see what was not checked",
}
_HOLDUPS_SHOWN = 25
_NAMES_SHOWN = 5
_EVENTS_UNREAD = (
    "The credentials may not list events, so pods that wait for a sandbox were not looked for."
)


class PodsEntry(PodVerdict):
    """An item of report.json's `pods`."""

    node: str | None  # its name in the inventory
    kubernetes_name: str | None


def located(verdicts: Iterable[PodVerdict], host: str | None, node: str | None) -> list[PodsEntry]:
    """Return one Node's entries. Pods that differ only in their secrets' names share one."""
    entries: dict[object, PodsEntry] = {}
    for verdict in verdicts:
        key = (verdict["verdict"], verdict["reason"], verdict["image"], str(verdict["causes"]))
        if key not in entries:
            entries[key] = {"node": host, "kubernetes_name": node, **verdict}
            entries[key].update({"names": [], "secrets": []})
        entries[key]["names"] += verdict["names"]
        entries[key]["secrets"] += verdict["secrets"]
    for entry in entries.values():
        entry["secrets"] = [sys.intern(name) for name in dict.fromkeys(entry["secrets"])]
    return list(entries.values())


@dataclass(frozen=True)
class PodsReport:
    scopes: list[str]
    pod_count: int
    events_are_unread: bool
    entries: list[PodsEntry]


@dataclass
class Holdup:
    """One cause, with all the pods that it holds up."""

    why: str
    code: str = ""
    message: str = ""
    names: dict[str, None] = field(default_factory=dict)
    nodes: dict[str, None] = field(default_factory=dict)


def holdups(entries: Sequence[PodsEntry]) -> list[Holdup]:
    """Return the causes first, and of those the one that holds up the most pods."""
    by_cause: dict[tuple[str, ...], Holdup] = {}
    for entry in entries:
        for cause in _causes(entry):
            holdup = by_cause.setdefault(cause, Holdup(*cause))
            holdup.names.update(dict.fromkeys(entry["names"]))
            place = entry["node"] or entry["kubernetes_name"]
            if place:
                holdup.nodes[place] = None
    return sorted(by_cause.values(), key=lambda each: (not each.code, -len(each.names)))


def _causes(entry: PodsEntry) -> Iterator[tuple[str, str, str]]:
    for cause in entry["causes"]:
        yield _WHOSE[cause["blame"]], cause["code"], cause["message"]
    if not entry["causes"]:
        yield _why(entry), "", ""


def _why(entry: PodsEntry) -> str:
    if entry["verdict"] == "other":
        return f"waiting for something other than a pull or a sandbox ({entry['reason']})"
    if entry["verdict"] != "not_examined":
        return _WITHOUT_A_CAUSE[entry["verdict"]]
    if entry["node"]:
        return "not examined, for the reason that is given for the node"
    return "not examined, since the Node is in no inventory, or its host was not reached"


def pod_lines(report: PodsReport, *, verbose: bool) -> list[str]:
    scope = " and ".join(report.scopes)
    of_stuck = [entry for entry in report.entries if entry["verdict"] != "other"]
    stuck = len({name for entry in of_stuck for name in entry["names"]})
    lines = [f"Stuck pods of {scope}: {stuck} of {report.pod_count}"]
    if not report.pod_count:
        lines = [f"There are no stuck pods, since {scope} has no unfinished pod at all."]
    elif not stuck:
        among = counted(report.pod_count, "pod")
        lines = [f"There are no stuck pods among the {among} of {scope}."]
    if report.events_are_unread:
        lines.append(f"  {_EVENTS_UNREAD}")

    all_holdups = holdups(report.entries)
    shown = all_holdups if verbose else all_holdups[:_HOLDUPS_SHOWN]
    for holdup in shown:
        cause = f" [{holdup.code}] {holdup.message}" if holdup.code else ""
        lines.append(f"  {counted(len(holdup.names), 'pod')}: {holdup.why}{cause}")
        lines.append(f"    pods:   {some_of(list(holdup.names), _NAMES_SHOWN)}")
        if holdup.nodes:
            lines.append(f"    nodes:  {some_of(list(holdup.nodes), _NAMES_SHOWN)}")
    return lines + left_out_lines(all_holdups[len(shown) :], "causes, which the report has")
