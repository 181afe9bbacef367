"""Planning a fix on the snapshot before it is shown, to learn what it would disrupt or refuse."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .._core.catalogue import Code
from .._core.disruptions import Disruption, describe_all
from .._core.findings import Finding, Refusal
from .._core.fixes import Fix, RunPlaybook
from .._features.proposals import changes_for
from .._flow.planner import fill_plan
from .._guards.pause_image import LacksPauseImage
from .._guards.running_images import CutsOffImage
from .._planning.plan import Plan
from .._planning.requests import Change
from .._planning.snapshot import NeedMore
from .._planning.units.disruptions import NeedsDrain
from .._runtimes.interface.unread_setting import UnreadSetting


@dataclass(frozen=True)
class Remedy:
    """A fix that works as printed, with what else it would do."""

    fix: Fix
    disruptions: tuple[Disruption, ...] = ()

    @property
    def is_command(self) -> bool:
        return isinstance(self.fix, RunPlaybook)

    def given_to(self, finding: Finding) -> Finding:
        if not self.disruptions:
            return replace(finding, fix=self.fix)
        message = f"{finding.message} The fix does more than mend this: read the evidence first."
        evidence = f"With this fix, {describe_all(self.disruptions)}."
        if finding.evidence:
            evidence = f"{finding.evidence}\n{evidence}"
        return replace(finding, message=message, fix=self.fix, evidence=evidence)


def rehearse(plan: Plan, changes: Sequence[Change], *, prove: bool = False) -> Plan:
    """Return what these changes would do to the node. `plan` stays as it is."""
    settings = replace(plan.settings, prove=prove, allow_disruption=True, check_mode=True)
    rehearsal = Plan(plan.snapshot, settings)
    fill_plan(rehearsal, changes)
    return rehearsal


def as_command(plan: Plan, run: RunPlaybook, disruptions: Sequence[Disruption]) -> Remedy:
    """Return the run with the runtime that was diagnosed, and with any consent that it needs."""
    variables = dict(run.variables)
    if plan.settings.runtime != "auto":
        variables["runtime"] = plan.settings.runtime
    variables |= consent_to(plan, disruptions)
    return Remedy(replace(run, variables=variables), tuple(dict.fromkeys(disruptions)))


def consent_to(plan: Plan, disruptions: Sequence[Disruption]) -> dict[str, object]:
    """Return the variables with which a command goes ahead, and stops no pod that it can move."""
    cluster = plan.settings.cluster
    can_drain = cluster is not None and cluster.node_name is not None
    consent: dict[str, object] = {}
    for disruption in disruptions:
        is_drained = can_drain and isinstance(disruption, NeedsDrain)
        consent["drain" if is_drained else "allow_disruption"] = True
    return consent


def rehearsed(plan: Plan, run: RunPlaybook, changes: Sequence[Change]) -> Remedy:
    """Return the remedy for a run of a playbook that makes these changes."""
    try:
        disruptions = rehearse(plan, changes).disruptions
    except Refusal as refusal:
        return Remedy(f"First mend this by hand, then diagnose again: {refusal.finding.message}")
    except NeedMore:
        disruptions = []  # the playbook looks for itself, and refuses what would disrupt
    return as_command(plan, run, real_disruptions(disruptions))


def real_disruptions(disruptions: Sequence[Disruption]) -> list[Disruption]:
    # A rehearsal has no proofs, and so takes these for granted. The playbook looks for itself.
    return [each for each in disruptions if not isinstance(each, (LacksPauseImage, CutsOffImage))]


def with_rehearsed_fix(plan: Plan, finding: Finding) -> Finding:
    """Return an audit's finding with its command as it would work on this node."""
    # What a later upgrade needs is not to be run on the node as it is now.
    if not isinstance(finding.fix, RunPlaybook) or finding.code == Code.UPGRADE:
        return finding
    return _rehearsed_once(plan, finding.fix).given_to(finding)


def with_rehearsed_setting_fix(plan: Plan, setting: UnreadSetting) -> UnreadSetting:
    if not isinstance(setting.fix, RunPlaybook):
        return setting
    remedy = _rehearsed_once(plan, setting.fix)
    return replace(setting, fix=remedy.fix, disruptions=remedy.disruptions)


def if_it_works(plan: Plan, run: RunPlaybook) -> Remedy | None:
    """Return the run as a remedy, unless this node would refuse it, or be left as it is."""

    def try_out() -> Remedy | None:
        try:
            rehearsal = rehearse(plan, changes_for(run))
        except Refusal:
            return None
        except NeedMore:
            return as_command(plan, run, ())
        if not (rehearsal.files.has_changes() or rehearsal.work.activations):
            return None
        return as_command(plan, run, real_disruptions(rehearsal.disruptions))

    return plan.before.remember(("tried out", run), try_out)


def _rehearsed_once(plan: Plan, run: RunPlaybook) -> Remedy:
    return plan.before.remember(("rehearsed", run), lambda: rehearsed(plan, run, changes_for(run)))
