"""Showing a rollout's summary and writing its report, also when Ansible ends the run before the last task."""

from __future__ import annotations

import os
from dataclasses import dataclass

from ansible.utils.display import Display

from ...module_utils._files import Json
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


def expect_report(rollout: Rollout, heading: Heading) -> None:
    Table("headings").add(rollout.name, heading)


def publish(heading: Heading, found: dict[str, Json]) -> Json:
    """Return the result for the task that reports."""
    order = {name: index for index, name in enumerate(heading.commands.all_hosts)}
    found = dict(sorted(found.items(), key=lambda item: order.get(item[0], 0)))
    localised = heading.commands.localised
    change = heading.change or generated_change()
    report = reports.build(heading.playbook, change, heading.check_mode, found, localised)
    report["lists_changes"] = heading.playbook == "rollback" and not heading.change
    Display().display(f"\n{summary(report, localised)}\n")
    if heading.report_dir:
        try:
            Display().display(
                f"\nReports: {reports.write(report, heading.report_dir)}/report.json and report.html"
            )
        except OSError as error:
            message = (
                f"nodemend_report_dir ({heading.report_dir}) cannot be written: {error.strerror}."
            )
            return {"failed": True, "msg": message}
    if heading.playbook == "rollback" and set(report["counts"]) == {"skipped"}:
        listing = heading.commands.rollback()
        return {
            "failed": True,
            "msg": f"No node has the change {change} on record. List them with: {listing}",
        }
    statistics = {
        "data": {"nodemend_summary": reports.statistics(report)},
        "per_host": False,
        "aggregate": False,
    }
    return {"changed": False, "ansible_stats": statistics}


def publish_the_rest() -> None:
    """Report the rollouts that were cut short, as by Ctrl-C or by the death of one of Ansible's workers."""
    if os.getpid() != MAIN_PROCESS:
        return
    for name, heading in Table("headings").items():
        rollout = Rollout(name)
        if rollout.awaits_report:
            publish(heading, rollout.results())
