"""Fixes that work as printed. Each is first planned on the snapshot, to learn what it would disrupt or refuse."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from .._core import names
from .._core.catalogue import Code
from .._core.disruptions import Disruption, describe_all
from .._core.findings import Finding, Refusal
from .._core.fixes import Fix, RunPlaybook
from .._core.registry import Access, Login, Registry
from .._features.pause_image.change import PauseImage
from .._features.pause_image.name import PauseName
from .._features.proposals import changes_for
from .._features.registries.change import Registries
from .._flow.planner import fill_plan
from .._flow.restart_effects import stopped_containers
from .._guards.pause_image import LacksPauseImage
from .._guards.runtime_proofs import why_reach_shows_nothing
from .._planning.daemon import Daemon
from .._planning.plan import Plan
from .._planning.requests import Change, Request
from .._planning.snapshot import NeedMore
from .._runtimes.interface.runtime import Runtime
from .._runtimes.interface.unread_setting import UnreadSetting
from .._runtimes.selection import runtime_for

# Stands for the login that the operator will add to a command.
_SOME_LOGIN = Login("user", "password")


@dataclass(frozen=True)
class Remedy:
    fix: Fix
    disruptions: tuple[Disruption, ...] = ()

    @property
    def is_command(self) -> bool:
        return isinstance(self.fix, RunPlaybook)

    def given_to(self, finding: Finding) -> Finding:
        if not self.disruptions:
            return replace(finding, fix=self.fix)
        evidence = "\n".join(
            filter(None, [finding.evidence, f"With this fix, {describe_all(self.disruptions)}."])
        )
        message = f"{finding.message} The fix does more than mend this: read the evidence first."
        return replace(finding, message=message, fix=self.fix, evidence=evidence)


def rehearse(plan: Plan, requests: Sequence[Request], *, prove: bool = False) -> Plan:
    """What these requests would do to the node. `plan` stays as it is."""
    settings = replace(plan.settings, prove=prove, allow_disruption=True, check_mode=True)
    rehearsal = Plan(plan.snapshot, settings)
    fill_plan(rehearsal, requests)
    return rehearsal


def as_command(
    plan: Plan, disruptions: Sequence[Disruption], playbook: str, **variables: Any
) -> Remedy:
    if plan.settings.runtime != "auto":
        variables["runtime"] = plan.settings.runtime
    if disruptions:
        variables["allow_disruption"] = True
    return Remedy(RunPlaybook(playbook, variables), tuple(dict.fromkeys(disruptions)))


def _rehearsed(plan: Plan, requests: Sequence[Request], playbook: str, **variables: Any) -> Remedy:
    try:
        # The playbook pulls a missing pause image as its proof, which a rehearsal leaves out.
        disruptions = [
            each
            for each in rehearse(plan, requests).disruptions
            if not isinstance(each, LacksPauseImage)
        ]
    except Refusal as refusal:
        return Remedy(f"First mend this by hand, then diagnose again: {refusal.finding.message}")
    except NeedMore:
        disruptions = []  # the playbook looks for itself, and refuses what would disrupt
    return as_command(plan, disruptions, playbook, **variables)


def set_transport(
    runtime: Runtime, registry: str, transport: str, image: names.Image | None = None
) -> Remedy:
    """`image` is one that the fix can prove with."""
    variables = {"registry": registry, "image": image and str(image), "transport": transport}
    request = Registries([Registry(registry, Access(transport))])
    given = {name: value for name, value in variables.items() if value}
    return _rehearsed(runtime.plan, [request], "fix_insecure_registry", **given)


def add_login(runtime: Runtime, image: names.Image) -> Remedy:
    request = Registries([Registry(image.registry, Access(login=_SOME_LOGIN))])
    return _rehearsed(runtime.plan, [request], "fix_insecure_registry", image=str(image))


def set_pause_image(
    runtime: Runtime, image: names.Image, transport: str | None = None, *, login: bool = False
) -> Remedy:
    request = PauseImage(
        PauseName.parse(str(image)), Access(transport, login=_SOME_LOGIN if login else None)
    )
    variables = {"pause_image": str(image), **({"transport": transport} if transport else {})}
    return _rehearsed(runtime.plan, [request], "fix_pause_image", **variables)


class _Contradiction(Change):
    """Stands for the failed pull that makes `fix_insecure_registry` refresh a daemon whose files are right."""

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon

    def edit(self, plan: Plan) -> None:
        runtime_for(plan, self._daemon).is_stale = True


def refresh(runtime: Runtime, registry: str, image: names.Image | None) -> Remedy:
    """The playbook must see the contradiction for itself: in the daemon's state, its reach, or a failed pull."""
    plan, request = runtime.plan, Registries([Registry(registry, Access())])
    contradicted = [request, _Contradiction(runtime.daemon)]
    if not why_reach_shows_nothing(runtime, registry, runtime.route(plan.before, registry)):
        return _rehearsed(plan, contradicted, "fix_insecure_registry", registry=registry)
    with suppress(Refusal):
        if rehearse(plan, [request]).work.activations:
            return _rehearsed(plan, [request], "fix_insecure_registry", registry=registry)
    if image and runtime.files_newer_than_daemon("touched"):
        return _rehearsed(plan, contradicted, "fix_insecure_registry", image=str(image))
    return restart_by_hand(runtime)


def restart_by_hand(runtime: Runtime) -> Remedy:
    daemon = runtime.daemon
    stopping = tuple(stopped_containers(runtime))
    if not daemon.unit:
        return Remedy(f"Restart {runtime.name} on the node.", disruptions=stopping)
    return Remedy(
        f"On the node, run `systemctl daemon-reload; systemctl restart {daemon.id}`.",
        disruptions=stopping,
    )


def _proposed(plan: Plan, fix: RunPlaybook) -> Remedy:
    return plan.before.remember(
        ("rehearsed", fix),
        lambda: _rehearsed(plan, changes_for(fix), fix.playbook, **fix.variables),
    )


def with_rehearsed_fix(plan: Plan, finding: Finding) -> Finding:
    """Return an audit's finding with its command as it would work on this node."""
    # What a later upgrade needs is not to be run on the node as it is now.
    if not isinstance(finding.fix, RunPlaybook) or finding.code == Code.UPGRADE:
        return finding
    return _proposed(plan, finding.fix).given_to(finding)


def with_rehearsed_setting_fix(plan: Plan, setting: UnreadSetting) -> UnreadSetting:
    if not isinstance(setting.fix, RunPlaybook):
        return setting
    remedy = _proposed(plan, setting.fix)
    return replace(setting, fix=remedy.fix, disruptions=remedy.disruptions)
