"""A change that is about something else, or a rollback, may give a node a pause image that it cannot get."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from .._core import names
from .._core.disruptions import Disruption
from .._core.findings import Refusal
from .._core.names import is_same_image
from .._core.route import endpoints_for, probe_specs
from .._runtimes.interface.runtime import Runtime


@dataclass(frozen=True)
class LacksPauseImage(Disruption):
    image: names.Image

    def describe(self) -> str:
        return f"the node lacks {self.image}, and no new pod starts until it can be pulled"


@dataclass(frozen=True)
class UnknownPauseImage(Disruption):
    runtime: str

    def describe(self) -> str:
        return f"the pause image becomes this {self.runtime} release's default, and the node may not be able to get it"


def missing_pause_image(runtime: Runtime) -> Disruption | None:
    """The plan changes the pause image, and the node is not seen to have the new one or to be able to pull it."""
    plan = runtime.plan
    if runtime.proves_pause_image:
        return None
    # A change may mend, or bring back, a file that cannot be read.
    with suppress(Refusal):
        old, new = runtime.sandbox_image(plan.before), runtime.sandbox_image(plan.files)
        if old and not new:
            return UnknownPauseImage(runtime.name)
        if new and not is_same_image(old, new):
            image = names.image(new)
            has_copy = plan.snapshot.ask({"type": "image", "image": new}).get(runtime.daemon.id)
            if not (has_copy or _can_pull(runtime, image)):
                return LacksPauseImage(image)
    return None


def _can_pull(runtime: Runtime, image: names.Image) -> bool:
    plan = runtime.plan
    if not plan.settings.prove:
        return False
    route = runtime.sandbox_route(plan.files, image.registry)
    specs = probe_specs(endpoints_for(route, image), image.registry, image)
    return any(
        not result["code"] for result in plan.snapshot.probe(specs, runtime.network_environment)
    )
