"""Showing a rollout's summary and writing its report, also when Ansible ends the run early."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ansible.utils.display import Display

from .._core.node_result import NodeResult
from .._report import report as reports
from .._report.clusters import ClusterReport, first_error
from .._report.commands import Commands
from .._report.pods import PodsReport
from .._report.summary import summary
from .processes import MAIN_PROCESS
from .rollout import Rollout
from .run_store import Table, generated_change


@dataclass(frozen=True)
class Heading:
    """All that a report needs besides the results."""

    playbook: str
    check_mode: bool
    change: str | None
    report_dir: str | None
    commands: Commands
    ignored: Sequence[str] = ()  # the codes that the operator accepts
    is_slice: bool = False  # AWX has given this run only a part of the inventory


@dataclass(frozen=True)
class Postscript:
    """What a playbook has done on the controller, to be told after the summary."""

    lines: Sequence[str] = ()
    failure: str | None = None
    changed: bool = False


_NO_POSTSCRIPT = Postscript()
_HEADING_BY_ROLLOUT: Table[Heading] = Table("headings")
_LAST_WORDS: Table[tuple[float, list[str]]] = Table("last-words")  # each summary, with its time


def publish(
    rollout: Rollout,
    heading: Heading,
    results: Mapping[str, NodeResult],
    postscript: Postscript = _NO_POSTSCRIPT,
) -> dict[str, object]:
    """Write the report and show the summary. Return the result for the task that reports.

    If the run fails, the summary waits until Ansible has printed its failures and its recap.
    """
    is_rollback = heading.playbook == "rollback"
    change = heading.change or generated_change()
    commands = heading.commands
    results = {name: commands.reworded(result) for name, result in results.items()}
    report = reports.build(
        heading.playbook,
        change,
        heading.check_mode,
        _sorted_by_inventory(results, commands),
        commands,
        lists_changes=is_rollback and not heading.change,
        clusters=_close_clusters(rollout, heading),
        pods=_stuck_pods(rollout, results),
    )
    report_file = heading.report_dir and f"{heading.report_dir.rstrip('/')}/report.json"
    text = summary(report, commands, verbose=Display().verbosity > 0, report_file=report_file)
    lines = ["", text, *postscript.lines]
    failure = postscript.failure
    if heading.report_dir:
        try:
            folder = reports.write(report, heading.report_dir)
            lines.append(f"Reports: {folder}/report.json and report.html")
        except OSError as error:
            variable = commands.sentence("nodemend_report_dir")
            failure = f"{variable} ({heading.report_dir}) cannot be written: {error.strerror}."
    if is_rollback and {result.status for result in results.values()} == {"skipped"}:
        listing = commands.list_changes()
        failure = f"No node has the change {change} on record. List them with: {listing}"

    if failure:
        lines.append(failure)
    if not any(result.fails_run for result in results.values()):
        failure = failure or first_error(report.document.get("clusters", []))
    pieces = commands.pieces("\n".join(lines) + "\n")
    if failure or any(result.fails_run for result in results.values()):
        _LAST_WORDS.put(rollout.name, (time.time(), pieces))
    else:
        _show(pieces)
    if failure:
        return {"failed": True, "msg": failure}

    statistics = {
        "data": {"nodemend_summary": reports.statistics(report.document)},
        "per_host": False,
        "aggregate": False,
    }
    return {"changed": postscript.changed, "ansible_stats": statistics}


def _close_clusters(rollout: Rollout, heading: Heading) -> list[ClusterReport]:
    if not rollout.has_cluster:
        return []
    from .cluster.closing import close_clusters

    clusters = close_clusters(rollout.name, heading.commands.all_hosts, is_slice=heading.is_slice)
    return [cluster.accepting(heading.ignored) for cluster in clusters]


def _stuck_pods(rollout: Rollout, results: Mapping[str, NodeResult]) -> PodsReport | None:
    if not rollout.has_cluster:
        return None
    from .cluster.pods import pods_report

    return pods_report(rollout.name, results)


def _sorted_by_inventory(
    results: Mapping[str, NodeResult], commands: Commands
) -> dict[str, NodeResult]:
    position = {name: index for index, name in enumerate(commands.all_hosts)}
    names = sorted(results, key=lambda name: position.get(name, 0))
    return {name: results[name] for name in names}


def expect_report(rollout: Rollout, heading: Heading) -> None:
    """Keep what `publish_the_rest` needs, in case the run ends before the task that reports."""
    _HEADING_BY_ROLLOUT.add(rollout.name, heading)


def publish_the_rest() -> None:
    """Report the rollouts that were cut short, as by Ctrl-C, and show the summaries that wait."""
    if os.getpid() != MAIN_PROCESS:
        return
    for name, heading in _HEADING_BY_ROLLOUT.read_all().items():
        rollout = Rollout(name)
        if rollout.awaits_report:
            publish(rollout, heading, rollout.results())
    for _time, pieces in sorted(_LAST_WORDS.read_all().values()):
        _show(pieces)


def _show(pieces: list[str]) -> None:
    for piece in pieces:
        Display().display(piece)
