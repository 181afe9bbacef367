"""The images that a runtime can no longer pull once a CA of the host, or of its own service, is taken away."""

from __future__ import annotations

from contextlib import suppress

from ....module_utils._files import Json
from ..._core import names
from ..._core.catalogue import Code
from ..._core.certificates import hex_digits
from ..._core.findings import Refusal
from ..._core.route import Route, probe_specs
from ..._guards.running_images import CutsOffImage, images_in_use
from ..._runtimes.interface.runtime import Runtime
from . import stores
from .anchors import any_is_removed
from .service import Service, usual_paths
from .stores import HostStore

_ANSWERED = (None, Code.UNAUTHORIZED, Code.RATE_LIMITED)


def guard_roots(runtime: Runtime, since: float = 0) -> None:
    """A runtime that is not restarted loses the CA at its next start, so it counts too."""
    plan = runtime.plan
    if (
        any_is_removed(plan.files)
        and plan.settings.activate
        and plan.settings.prove
        and runtime.daemon.is_ready
    ):
        with suppress(Refusal):  # a CA can be removed though the runtime's files cannot be read
            _guard(runtime, since)


def _guard(runtime: Runtime, since: float) -> None:
    plan = runtime.plan
    plan.snapshot.ask_together(
        stores.QUESTIONS, read_ahead=[*stores.PATHS, *usual_paths(runtime.daemon.id)]
    )
    lost, kept = _trust_changes(runtime)
    if not lost:
        return
    in_use = list(images_in_use(runtime, since))
    specs = [_specs(image, route, lost, kept) for image, _users, route in in_use]
    env = runtime.network_environment
    plan.snapshot.probe([spec for now, then in specs for spec in (*now, *then)], env)
    for (image, users, _route), (now, then) in zip(in_use, specs, strict=True):
        before, after = (
            [result["code"] for result in plan.snapshot.probe(each, env)] for each in (now, then)
        )
        if any(code in _ANSWERED for code in before) and not any(
            code in _ANSWERED for code in after
        ):
            plan.disruptions.append(CutsOffImage(image, users))


def _trust_changes(runtime: Runtime) -> tuple[list[str], str]:
    """The SHA-256 of each CA that the runtime loses, and the PEM text of those of ours that it has afterwards."""
    plan = runtime.plan
    own = Service(plan, runtime.daemon.id, runtime.daemon)
    kept = own.anchors(plan.files).certificates()
    lost = {hex_digits(each.fingerprint) for each in own.anchors(plan.before).certificates()}
    if layout := stores.find_layout(plan):
        host = HostStore(plan)
        lost = (lost - stores.trusted_by_host(plan, layout)) | host.lost()
        kept += host.anchors(plan.files).certificates()
    return sorted(lost - {hex_digits(each.fingerprint) for each in kept}), "".join(
        each.pem for each in kept
    )


def _specs(
    image: names.Image, route: Route, lost: list[str], kept: str
) -> tuple[list[Json], list[Json]]:
    """Probes of the registry alone, which no registry counts as a pull: as the node is, and as it would be."""
    probes = probe_specs(route, image.registry, None)
    then = [
        {**spec, "ca": f"{spec.get('ca', '')}\n{kept}".strip(), "without_roots": lost}
        for spec in probes
    ]
    return probes, then
