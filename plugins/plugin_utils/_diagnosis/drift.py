"""Drift: whatever `apply` would change on the node."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...module_utils._protocol.questions import Question
from .._core.catalogue import Code
from .._core.findings import Finding, NotApplicable, Refusal
from .._core.fixes import RunPlaybook
from .._core.names import in_words, valid_image
from .._core.settings import Settings
from .._core.wording import some_of
from .._features.pause_image.change import PauseImage
from .._features.registries.change import Registries, without_exclusive
from .._flow.actions import describe_commands
from .._guards.kubelet_logins import pull_route
from .._planning.plan import Plan
from .._planning.requests import Change
from .._planning.snapshot import NeedMore
from .._runtimes.interface.runtime import Runtime
from .._runtimes.selection import runtime_for
from .pull_targets import PullTarget
from .rehearsal import as_command, rehearse

_MOST_SHOWN = 12


def questions(wanted: Sequence[Change], settings: Settings) -> list[Question]:
    settings = replace(settings, prove=_needs_probes(wanted), check_mode=True)
    asked: list[Question] = []
    for change in wanted:
        asked += change.questions(settings)
    return asked


def drift(plan: Plan, wanted: Sequence[Change]) -> Iterator[Finding]:
    try:
        rehearsal = _rehearsal(plan, wanted)
    except NotApplicable:
        return
    except Refusal as refusal:
        for cause in refusal.findings:
            message = f"The inventory's wanted state cannot be applied to the node. {cause.message}"
            yield Finding(Code.DRIFT, "warning", message, cause.fix, cause.evidence)
        return

    unlisted = [each for each in rehearsal.findings if each.code == Code.UNLISTED and each.entry]
    run = RunPlaybook("apply", {"exclusive": True} if unlisted else {})
    remedy = as_command(plan, run, rehearsal.disruptions)
    for removal in unlisted:
        name = in_words(str(removal.entry))
        message = f"The node has settings for {name}, which the inventory does not list."
        yield remedy.given_to(Finding(Code.DRIFT, "warning", message, evidence=removal.evidence))

    actions = describe_work(rehearsal)
    if actions and (not unlisted or _differs_in_what_is_listed(plan, wanted)):
        message = "The node differs from the inventory's wanted state."
        evidence = f"apply would: {some_of(actions, _MOST_SHOWN)}"
        yield remedy.given_to(Finding(Code.DRIFT, "warning", message, evidence=evidence))


def _differs_in_what_is_listed(plan: Plan, wanted: Sequence[Change]) -> bool:
    try:
        listed = [without_exclusive(change) for change in wanted]
        return bool(describe_work(rehearse(plan, listed, prove=_needs_probes(wanted))))
    except NotApplicable:
        return False
    except Refusal:
        return True


def pull_targets(runtime: Runtime, wanted: Sequence[Change]) -> Iterator[PullTarget]:
    yield from _registries_in_place(runtime, wanted)
    if any(isinstance(change, PauseImage) for change in wanted):
        yield from _new_pause_image(runtime, wanted)


def _new_pause_image(runtime: Runtime, wanted: Sequence[Change]) -> Iterator[PullTarget]:
    """Yield one that `apply` must pull with the settings that the node has for its registry."""
    before = runtime.plan.before
    try:
        rehearsal = _rehearsal(runtime.plan, wanted)
    except Refusal:
        return
    as_wanted = runtime_for(rehearsal, runtime.daemon)
    image = valid_image(as_wanted.sandbox_image(rehearsal.files))
    if image is None or image == valid_image(runtime.sandbox_image(before)):
        return
    name = image.registry
    is_rerouted = as_wanted.route(rehearsal.files, name) != runtime.route(before, name)
    if not (is_rerouted or str(image) in as_wanted.preloaded):
        yield PullTarget(name, image, "suspect")


def _registries_in_place(runtime: Runtime, wanted: Sequence[Change]) -> Iterator[PullTarget]:
    """Yield the inventory's registries that the node has as wanted. The others are drift."""
    plan = runtime.plan
    registries = []
    for change in wanted:
        if isinstance(change, Registries):
            registries += change.present_for(runtime)
    if not registries:
        return
    try:
        wanted_files = _rehearsal(plan, wanted).files
    except NeedMore:
        wanted_files = plan.before  # so that their traces share the second look
    except Refusal:
        return
    for registry in registries:
        name = registry.proven_name
        if pull_route(runtime, wanted_files, name) == pull_route(runtime, plan.before, name):
            yield PullTarget(name, registry.image, "inventory")


def _rehearsal(plan: Plan, wanted: Sequence[Change]) -> Plan:
    return plan.before.remember(
        "wanted state", lambda: rehearse(plan, wanted, prove=_needs_probes(wanted))
    )


def _needs_probes(wanted: Sequence[Change]) -> bool:
    """Only a registry can say what the transport `detect` stands for."""
    for change in wanted:
        if isinstance(change, Registries):
            transports = [registry.access.transport for registry in change.registries]
            if "detect" in transports:
                return True
    return False


def describe_work(rehearsal: Plan) -> list[str]:
    actions = []
    for path, old, new in rehearsal.files.changes():
        if old is None:
            actions.append(f"create {path}")
        elif new is None:
            actions.append(f"remove {path}")
        else:
            actions.append(f"edit {path}")
    for step in rehearsal.work.steps:
        actions += describe_commands([step]) if "images" in step else [" ".join(step["run"])]
    for activation in rehearsal.work.activations:
        if activation["action"] == "command":
            actions.append(" ".join(activation["argv"]))
        else:
            actions.append(f"{activation['action']} {activation['name']}")
    return actions
