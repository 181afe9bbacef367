"""Showing a rollout's summary and writing its report, also when Ansible ends the run early."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass

from ansible.utils.display import Display

from .._core.node_result import NodeResult
from .._report import report as reports
from .._report.commands import Commands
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


_HEADING_BY_ROLLOUT: Table[Heading] = Table("headings")


def publish(heading: Heading, results: Mapping[str, NodeResult]) -> dict[str, object]:
    """Show the summary and write the report. Return the result for the task that reports."""
    is_rollback = heading.playbook == "rollback"
    change = heading.change or generated_change()
    report = reports.build(
        heading.playbook,
        change,
        heading.check_mode,
        _sorted_by_inventory(results, heading.commands),
        heading.commands,
        lists_changes=is_rollback and not heading.change,
    )
    Display().display(f"\n{summary(report.document, heading.commands)}\n")

    if heading.report_dir:
        try:
            folder = reports.write(report, heading.report_dir)
        except OSError as error:
            message = (
                f"nodemend_report_dir ({heading.report_dir}) cannot be written: {error.strerror}."
            )
            return {"failed": True, "msg": message}
        Display().display(f"\nReports: {folder}/report.json and report.html")

    statuses = {result.status for result in results.values()}
    if is_rollback and statuses == {"skipped"}:
        listing = heading.commands.list_changes()
        message = f"No node has the change {change} on record. List them with: {listing}"
        return {"failed": True, "msg": message}

    statistics = {
        "data": {"nodemend_summary": reports.statistics(report.document)},
        "per_host": False,
        "aggregate": False,
    }
    return {"changed": False, "ansible_stats": statistics}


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
    """Report the rollouts that were cut short, as by Ctrl-C or the death of an Ansible worker."""
    if os.getpid() != MAIN_PROCESS:
        return
    for name, heading in _HEADING_BY_ROLLOUT.read_all().items():
        rollout = Rollout(name)
        if rollout.awaits_report:
            publish(heading, rollout.results())
