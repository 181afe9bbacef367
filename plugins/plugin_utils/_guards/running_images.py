"""What depends on the way to a registry that a change takes away: running images, and registries that it mirrors."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...module_utils._files import Json
from ...module_utils._probe.x509 import pem_certificates
from .._core import names
from .._core.catalogue import Code
from .._core.disruptions import Disruption
from .._core.findings import BadInput, Refusal
from .._core.route import Endpoint, Route, endpoints_for, probe_specs
from .._core.wording import some_of
from .._runtimes.interface.runtime import Runtime
from .kubelet_logins import pull_route
from .pause_image import missing_pause_image
from .probes import OUTAGES

RUNNING_IMAGES: Json = {"type": "running_images", "since": 0}
_SANDBOXES = ("every pod's sandbox",)

# How far a pull gets, by a probe's code. A pod's own secret may open a registry that refuses the node.
_PROGRESS = {
    None: 3,
    Code.UNAUTHORIZED: 2,
    Code.RATE_LIMITED: 2,
    Code.IMAGE_NOT_FOUND: 1,
    Code.WRONG_PLATFORM: 1,
}


@dataclass(frozen=True)
class CutsOffImage(Disruption):
    image: names.Image
    users: tuple[str, ...]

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
        return f"{self.unit} did not list its containers, so it is not known whether they need what is taken away"

    def way_out(self) -> str:
        return "If it is only busy, run again later."


@dataclass(frozen=True)
class _Dependent:
    image: names.Image
    users: tuple[str, ...]
    before: Route
    after: Route

    def specs(self, route: Route) -> list[Json]:
        return probe_specs(endpoints_for(route, self.image), self.image.registry, self.image)


def guard_images(runtime: Runtime) -> None:
    """List as a disruption each running image, and the pause image, that the node could no longer pull."""
    if _may_lose_images(runtime):
        _guard_running_images(runtime, RUNNING_IMAGES)
        _guard_pause_image(runtime)


def guard_images_of_undo(runtime: Runtime, since: float = 0) -> None:
    """Going back costs nothing to a node with no containers, or to those that were made before `since`."""
    if not _may_lose_images(runtime):
        return
    question = {**RUNNING_IMAGES, "since": since}
    _guard_running_images(runtime, question)
    if (
        runtime.kubelet
        and runtime.daemon.containers
        and runtime.plan.snapshot.ask(question).get(runtime.daemon.id)
    ):
        _guard_pause_image(runtime)
    elif missing := missing_pause_image(runtime):
        fix = "Run playbooks/fix_pause_image.yml with a copy that the node can reach."
        runtime.plan.warn(
            Code.PAUSE_IMAGE, f"Once this change is undone, {missing.describe()}.", fix
        )


def images_in_use(
    runtime: Runtime, since: float
) -> Iterator[tuple[names.Image, tuple[str, ...], Route]]:
    """Each image with those that use it, and its route. The pause image counts while any container does."""
    plan = runtime.plan
    running = list(_running_images(runtime, {**RUNNING_IMAGES, "since": since}))
    for image, users in running:
        yield image, users, pull_route(runtime, plan.files, image.registry)
    if running and runtime.kubelet and (name := runtime.sandbox_image(plan.files)):
        image = names.image(name)
        yield image, _SANDBOXES, runtime.sandbox_route(plan.files, image.registry)


def _may_lose_images(runtime: Runtime) -> bool:
    plan = runtime.plan
    return bool(plan.files.changes() and plan.settings.activate and runtime.daemon.is_ready)


def _guard_running_images(runtime: Runtime, question: Json) -> None:
    for dependent in _guard(runtime, _running(runtime, question)):
        message = f"Running images come from {dependent.image.registry}. Their pulls get as far as they did."
        runtime.plan.note(
            Code.IN_USE, message, evidence=f"{dependent.image}: {some_of(dependent.users)}"
        )


def _guard_pause_image(runtime: Runtime) -> None:
    if not runtime.kubelet:
        return
    _guard(runtime, _pause_image(runtime))
    if missing := missing_pause_image(runtime):
        runtime.plan.disruptions.append(missing)


def _guard(runtime: Runtime, candidates: Iterator[_Dependent]) -> list[_Dependent]:
    """Return those that are not cut off. With proofs off, nothing can show that."""
    plan = runtime.plan
    try:
        dependents = list(candidates)
    except Refusal:
        return []  # a change may mend, or bring back, a file that cannot be read
    if plan.settings.prove:
        specs = [
            spec
            for found in dependents
            for spec in found.specs(found.before) + found.specs(found.after)
        ]
        plan.snapshot.probe(specs, runtime.network_environment)
    unharmed = []
    for dependent in dependents:
        if plan.settings.prove and not _is_cut_off(runtime, dependent):
            unharmed.append(dependent)
        else:
            plan.disruptions.append(CutsOffImage(dependent.image, dependent.users))
    return unharmed


def name_mirrored_registries(runtime: Runtime, removed: set[str]) -> None:
    """Warn of the registries that still have one of the `removed` as their mirror."""
    plan = runtime.plan
    if not (removed and plan.files.changes()):
        return
    mirrored: dict[str, list[str]] = {}
    for name in sorted(runtime.configured(plan.files)):
        hosts = {
            endpoint.host
            for endpoint in runtime.route(plan.files, name)
            if not endpoint.serves(name)
        }
        for host in sorted(hosts & removed):
            mirrored.setdefault(host, []).append(name)
    for host, registries in mirrored.items():
        message = (
            f"Settings of {host} are taken away, and other registries have it as their mirror."
        )
        plan.warn(
            Code.IN_USE,
            message,
            "Check that they can do without, or give them other `mirrors`.",
            some_of(registries),
        )


def _running(runtime: Runtime, question: Json) -> Iterator[_Dependent]:
    plan = runtime.plan
    known = {*runtime.configured(plan.before), *runtime.configured(plan.files), *runtime.named}
    known |= {names.EVERY_OTHER, "localhost"}  # these have a route with no settings of their own
    if not any(_is_narrowed(*_routes(runtime, name)) for name in known if "/" not in name):
        return
    for image, users in _running_images(runtime, question):
        before, after = _routes(runtime, image.registry)
        if _is_narrowed(before, after):
            yield _Dependent(image, users, before, after)


def _running_images(
    runtime: Runtime, question: Json
) -> Iterator[tuple[names.Image, tuple[str, ...]]]:
    plan = runtime.plan
    # A rehearsal for a diagnosis has proofs off, and is not worth another look.
    if not (plan.settings.prove or plan.snapshot.has_answer(question)):
        return
    running = plan.snapshot.ask(question).get(runtime.daemon.id, {})
    if running is None:
        plan.disruptions.append(HidesItsImages(runtime.daemon.id))
        return
    for name, users in sorted(running.items()):
        try:
            image = names.image(name)
        except BadInput:
            continue
        yield image, tuple(sorted(set(users)))


def _pause_image(runtime: Runtime) -> Iterator[_Dependent]:
    plan = runtime.plan
    name = runtime.sandbox_image(plan.files)
    if name and name == runtime.sandbox_image(plan.before):
        image = names.image(name)
        before, after = (
            runtime.sandbox_route(files, image.registry) for files in (plan.before, plan.files)
        )
        if _is_narrowed(before, after):
            yield _Dependent(image, _SANDBOXES, before, after)


def _routes(runtime: Runtime, name: str) -> tuple[Route, Route]:
    return pull_route(runtime, runtime.plan.before, name), pull_route(
        runtime, runtime.plan.files, name
    )


def _is_narrowed(before: Route, after: Route) -> bool:
    return before != after and not all(any(_covers(new, old) for new in after) for old in before)


def _covers(new: Endpoint, old: Endpoint) -> bool:
    """Whether `new` is the same place, and has all that got the node in at `old`. A password may be renewed."""
    if new.url.partition("://")[2] != old.url.partition("://")[2]:
        return False
    if old.login and (not new.login or new.login.username != old.login.username):
        return False
    if (old.headers and not new.headers) or (old.resolves and not new.resolves):
        return False
    if new.is_http or new.then_http:
        return True
    if old.is_http or old.then_http or (old.client and not new.client):
        return False
    return not new.verify or (
        old.verify and set(pem_certificates(new.ca)) >= set(pem_certificates(old.ca))
    )


def _is_cut_off(runtime: Runtime, dependent: _Dependent) -> bool:
    snapshot, env = runtime.plan.snapshot, runtime.network_environment
    before, after = (
        [result["code"] for result in snapshot.probe(dependent.specs(route), env)]
        for route in (dependent.before, dependent.after)
    )
    if _progress(after) == 0 and set(before) & set(OUTAGES):
        return True  # a registry that is down cannot show that the node can do without
    return _progress(after) < _progress(before)


def _progress(codes: list[str | None]) -> int:
    return max((_PROGRESS.get(code, 0) for code in codes), default=0)
