"""Asking a registry for the pause image on behalf of a node that has no login for it."""

from __future__ import annotations

from ....module_utils._files import Json
from ..._core.catalogue import Code
from ..._core.names import Image
from ..._core.route import Endpoint, Route, endpoints_for, own_url, probe_specs
from ..._guards.probes import most_telling
from ..._runtimes.interface.runtime import Runtime


def follow_ups(image: Image) -> dict[str, Json]:
    """By the way in which plain HTTPS fails, the probe that shows whether the image is private. None has a login."""
    name = image.registry
    return {
        Code.HTTP_REGISTRY: Endpoint(own_url(name, "http")).probe_spec(name, image),
        Code.UNTRUSTED_CA: Endpoint(own_url(name), verify=False).probe_spec(name, image),
    }


def anonymous_failure(
    runtime: Runtime, image: Image, route: Route, *, may_wait: bool
) -> Json | None:
    """Why no endpoint serves the image, if none does.

    With `may_wait`, probes that would cost another look are left to the check that apply makes before it writes.
    A private image is worth that look, since its refusal has options to name.
    """
    if not endpoints_for(route, image) or any(each.missing_files for each in route):
        return None
    snapshot, env = runtime.plan.snapshot, runtime.network_environment

    def seen(specs: list[Json]) -> list[str | None]:
        return [result["code"] for spec in specs if (result := snapshot.probed(spec, env))]

    specs = probe_specs(endpoints_for(route, image), image.registry, image)
    if None in seen(specs):
        return None
    hints = [
        *specs,
        Endpoint(own_url(image.registry)).probe_spec(image.registry, image),
        *follow_ups(image).values(),
    ]
    if may_wait and not runtime.plan.settings.check_mode and Code.UNAUTHORIZED not in seen(hints):
        return None
    results = snapshot.probe(specs, env)
    return most_telling(results) if all(result["code"] for result in results) else None
