"""The images that a runtime can no longer pull once a CA of the host, or its own, is taken away."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

from ....module_utils._protocol.probes import ProbeSpec
from ..._core import names
from ..._core.catalogue import Code
from ..._core.certificates import Certificate
from ..._core.findings import Refusal
from ..._core.route import probe_specs
from ..._guards.running_images import CutsOffImage, images_in_use
from ..._runtimes.interface.runtime import Runtime
from .anchors import digests_of, removes_an_anchor
from .host_layouts import find_layout, layout_paths, layout_questions, trusted_by_host
from .host_store import HostStore
from .service import Service
from .service_store import ServiceStore, usual_paths

# A probe that ends in one of these got past the handshake, which is all that a CA decides.
_ANSWERED = (None, Code.UNAUTHORIZED, Code.RATE_LIMITED)


@dataclass(frozen=True)
class _TrustChange:
    lost_digests: list[str]  # the CAs that the runtime loses
    kept: list[Certificate]  # those of ours that it has afterwards

    def applied_to(self, spec: ProbeSpec) -> ProbeSpec:
        """Return the probe as it would be made after the change."""
        pem = "".join(certificate.pem for certificate in self.kept)
        if "ca" in spec:
            pem = f"{spec['ca']}\n{pem}"
        return {**spec, "ca": pem.strip(), "without_roots": self.lost_digests}


@dataclass(frozen=True)
class _ImageInUse:
    image: names.Image
    users: tuple[str, ...]
    probes_now: list[ProbeSpec]
    probes_after: list[ProbeSpec]


def guard_roots(runtime: Runtime, since: float = 0) -> None:
    """List as a disruption each running image whose registry would no longer be trusted."""
    # A runtime that is not restarted loses the CA at its next start, so it counts too.
    plan = runtime.plan
    can_probe = plan.settings.activate and plan.settings.prove and runtime.daemon.is_ready
    if can_probe and removes_an_anchor(plan.files):
        with suppress(Refusal):  # a CA can be removed though the runtime's files cannot be read
            _guard_images(runtime, since)


def _guard_images(runtime: Runtime, since: float) -> None:
    plan = runtime.plan
    read_ahead = layout_paths() + usual_paths(runtime.daemon.id)
    plan.snapshot.ask_together(layout_questions(), read_ahead)
    change = _trust_change(runtime)
    if not change.lost_digests:
        return

    images = []
    all_probes = []
    for image, users, route in images_in_use(runtime, since):
        # These ask for no image, so no registry counts them as a pull.
        probes_now = probe_specs(route, image.registry, None)
        probes_after = [change.applied_to(spec) for spec in probes_now]
        images.append(_ImageInUse(image, users, probes_now, probes_after))
        all_probes += probes_now + probes_after
    plan.snapshot.probe(all_probes, runtime.network_environment)  # one look serves for all

    for in_use in images:
        answers_now = _any_answers(runtime, in_use.probes_now)
        if answers_now and not _any_answers(runtime, in_use.probes_after):
            plan.disruptions.append(CutsOffImage(in_use.image, in_use.users))


def _trust_change(runtime: Runtime) -> _TrustChange:
    plan = runtime.plan
    service_store = ServiceStore(plan, Service(plan, runtime.daemon.id, runtime.daemon))
    kept = service_store.anchors(plan.files).certificates()
    lost = service_store.anchors(plan.before).digests()
    if find_layout(plan):
        host_store = HostStore(plan)
        lost -= trusted_by_host(plan)
        lost |= host_store.lost_digests()
        kept += host_store.anchors(plan.files).certificates()
    return _TrustChange(sorted(lost - digests_of(kept)), kept)


def _any_answers(runtime: Runtime, probes: list[ProbeSpec]) -> bool:
    results = runtime.plan.snapshot.probe(probes, runtime.network_environment)
    return any(result["code"] in _ANSWERED for result in results)
