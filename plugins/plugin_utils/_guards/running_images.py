"""A change must not take away the node's way to pull an image that is in use."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...module_utils._protocol.probes import ProbeResult, ProbeSpec
from .._core import names
from .._core.catalogue import Code
from .._core.disruptions import Disruption
from .._core.findings import BadInput, Refusal
from .._core.route import Route, endpoints_for, probe_specs
from .._core.wording import some_of
from .._planning.questions import running_images_question
from .._runtimes.interface.runtime import Runtime
from .kubelet_logins import pull_route
from .narrowing import is_narrowed
from .pause_image import missing_pause_image
from .probes import OUTAGES, run_probes

Users = tuple[str, ...]  # the pods or containers that run an image

_SANDBOXES: Users = ("every pod's sandbox",)

# How far a pull gets, by a probe's code. Any other failure counts as 0.
_PROGRESS: dict[str | None, int] = {
    None: 3,
    Code.UNAUTHORIZED: 2,  # a pod's own secret may open a registry that refuses the node
    Code.RATE_LIMITED: 2,
    Code.IMAGE_NOT_FOUND: 1,
    Code.WRONG_PLATFORM: 1,
}


@dataclass(frozen=True)
class CutsOffImage(Disruption):
    image: names.Image
    users: Users

    def describe(self) -> str:
        return (
            f"the node would lose its way to pull {self.image}, the image of {some_of(self.users)}"
        )

    def way_out(self) -> str:
        return "Move what is listed to an image that the node can still pull."


@dataclass(frozen=True)
class HidesItsImages(Disruption):
    unit: str

    def describe(self) -> str:
        return (
            f"{self.unit} did not list its containers, "
            "so it is not known whether they need what is taken away"
        )

    def way_out(self) -> str:
        return "If it is only busy, run again later."


@dataclass(frozen=True)
class _ImageAtRisk:
    """An image in use, whose route the plan narrows."""

    image: names.Image
    users: Users
    before: Route
    after: Route

    def probes(self, route: Route) -> list[ProbeSpec]:
        return probe_specs(endpoints_for(route, self.image), self.image.registry, self.image)


def guard_images(runtime: Runtime) -> None:
    """List as a disruption each running image, and the pause image, that the plan cuts off."""
    if _may_lose_images(runtime):
        _guard_running_images(runtime, since=0)
        _guard_pause_image(runtime)


def guard_images_of_undo(runtime: Runtime, since: float = 0) -> None:
    """Guard only the containers made after `since`, as going back costs the older ones nothing."""
    if not _may_lose_images(runtime):
        return
    _guard_running_images(runtime, since)
    if _has_pods(runtime, since):
        _guard_pause_image(runtime)
        return

    disruption = missing_pause_image(runtime)
    if disruption:
        message = f"Once this change is undone, {disruption.describe()}."
        fix = "Run playbooks/fix_pause_image.yml with a copy that the node can reach."
        runtime.plan.warn(Code.PAUSE_IMAGE, message, fix)


def images_in_use(runtime: Runtime, since: float) -> Iterator[tuple[names.Image, Users, Route]]:
    """Yield each image with its users and its route. The pause image counts while others run."""
    files = runtime.plan.files
    running = _running_images(runtime, since)
    for image, users in running:
        yield image, users, pull_route(runtime, files, image.registry)

    if not running or not runtime.kubelet:
        return
    pause_name = runtime.sandbox_image(files)
    if pause_name:
        pause_image = names.image(pause_name)
        yield pause_image, _SANDBOXES, runtime.sandbox_route(files, pause_image.registry)


def _may_lose_images(runtime: Runtime) -> bool:
    plan = runtime.plan
    return plan.files.has_changes() and plan.settings.activate and runtime.daemon.is_ready


def _has_pods(runtime: Runtime, since: float) -> bool:
    if not runtime.kubelet or not runtime.daemon.containers:
        return False
    images_by_runtime = runtime.plan.snapshot.ask(running_images_question(since))
    return bool(images_by_runtime.get(runtime.daemon.id))


def _guard_running_images(runtime: Runtime, since: float) -> None:
    try:
        at_risk = _running_images_at_risk(runtime, since)
    except Refusal:
        return  # a change may mend, or bring back, a file that cannot be read

    cut_off = {risk.image for risk in _find_cut_off(runtime, at_risk)}
    for risk in at_risk:
        if risk.image in cut_off:
            runtime.plan.disruptions.append(CutsOffImage(risk.image, risk.users))
        else:
            message = (
                f"Running images come from {risk.image.registry}. "
                "Their pulls get as far as they did."
            )
            runtime.plan.note(Code.IN_USE, message, evidence=f"{risk.image}: {some_of(risk.users)}")


def _guard_pause_image(runtime: Runtime) -> None:
    if not runtime.kubelet:
        return
    try:
        at_risk = _pause_image_at_risk(runtime)
    except Refusal:
        pass  # a change may mend, or bring back, a file that cannot be read
    else:
        for risk in _find_cut_off(runtime, at_risk):
            runtime.plan.disruptions.append(CutsOffImage(risk.image, risk.users))

    disruption = missing_pause_image(runtime)
    if disruption:
        runtime.plan.disruptions.append(disruption)


def _running_images_at_risk(runtime: Runtime, since: float) -> list[_ImageAtRisk]:
    if not _narrows_any_route(runtime):
        return []
    at_risk = []
    for image, users in _running_images(runtime, since):
        before, after = _pull_routes(runtime, image.registry)
        if is_narrowed(before, after):
            at_risk.append(_ImageAtRisk(image, users, before, after))
    return at_risk


def _pause_image_at_risk(runtime: Runtime) -> list[_ImageAtRisk]:
    plan = runtime.plan
    name = runtime.sandbox_image(plan.files)
    if not name or name != runtime.sandbox_image(plan.before):
        return []
    image = names.image(name)
    before = runtime.sandbox_route(plan.before, image.registry)
    after = runtime.sandbox_route(plan.files, image.registry)
    if not is_narrowed(before, after):
        return []
    return [_ImageAtRisk(image, _SANDBOXES, before, after)]


def _narrows_any_route(runtime: Runtime) -> bool:
    plan = runtime.plan
    registries = {*runtime.configured(plan.before), *runtime.configured(plan.files), *runtime.named}
    registries |= {names.EVERY_OTHER, "localhost"}  # these have a route even with no settings
    for name in registries:
        if "/" in name:
            continue  # a setting whose name has a path or a scheme matches no image
        before, after = _pull_routes(runtime, name)
        if is_narrowed(before, after):
            return True
    return False


def _pull_routes(runtime: Runtime, name: str) -> tuple[Route, Route]:
    before = pull_route(runtime, runtime.plan.before, name)
    after = pull_route(runtime, runtime.plan.files, name)
    return before, after


def _running_images(runtime: Runtime, since: float) -> list[tuple[names.Image, Users]]:
    """Return each running image with its users. A runtime that does not tell is a disruption."""
    plan = runtime.plan
    question = running_images_question(since)
    # A rehearsal for a diagnosis has proofs off, and is not worth another look.
    if not plan.settings.prove and not plan.snapshot.has_answer(question):
        return []
    users_by_image = plan.snapshot.ask(question).get(runtime.daemon.id, {})
    if users_by_image is None:
        plan.disruptions.append(HidesItsImages(runtime.daemon.id))
        return []

    running = []
    for name, users in sorted(users_by_image.items()):
        try:
            image = names.image(name)
        except BadInput:
            continue
        running.append((image, tuple(sorted(set(users)))))
    return running


def _find_cut_off(runtime: Runtime, at_risk: list[_ImageAtRisk]) -> list[_ImageAtRisk]:
    if not runtime.plan.settings.prove:
        return at_risk  # nothing can show that they are safe

    # Ask for all the probes at once, so that they cost one look.
    specs = []
    for risk in at_risk:
        specs += risk.probes(risk.before) + risk.probes(risk.after)
    run_probes(runtime, specs)

    return [risk for risk in at_risk if _is_cut_off(runtime, risk)]


def _is_cut_off(runtime: Runtime, risk: _ImageAtRisk) -> bool:
    before = run_probes(runtime, risk.probes(risk.before))
    after = run_probes(runtime, risk.probes(risk.after))
    is_down = any(result["code"] in OUTAGES for result in before)
    if is_down and progress(after) == 0:
        return True  # a registry that is down cannot show that the node can do without
    return progress(after) < progress(before)


def progress(results: list[ProbeResult]) -> int:
    return max((_PROGRESS.get(result["code"], 0) for result in results), default=0)
