"""Asking a registry for the pause image on behalf of a node that has no login for it."""

from __future__ import annotations

from dataclasses import replace

from ....module_utils._protocol.probes import ProbeResult
from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal
from ..._core.names import Image
from ..._core.route import Route, endpoints_for, probe_specs
from ..._guards.probes import all_failed, most_telling, probe_finding, results_in_hand, run_probes
from ..._runtimes.interface.runtime import Runtime
from .copies import is_seen_to_lack_copy
from .first_look import anonymous_probes
from .wanted import WantedPauseImage


def anonymous_pull_error(
    runtime: Runtime, wanted: WantedPauseImage, image: Image, route: Route
) -> Finding | None:
    """Return an error if the route has no login, and none of its endpoints serves the image."""
    stores_login = wanted.stored_access.login is not None
    can_only_refuse = not stores_login and is_seen_to_lack_copy(runtime, image)
    if any(endpoint.login or endpoint.headers for endpoint in route):
        return None
    failure = _find_failure(runtime, image, route, may_wait=can_only_refuse)
    if failure is None:
        return None

    error = probe_finding(image.registry, failure)
    if error.code != Code.UNAUTHORIZED:
        return error
    if stores_login:
        message = (
            f"{runtime.name} {runtime.daemon.version} "
            "does not use a stored login for the pause image."
        )
        fix = "Upgrade it, or pre-pull with `-e nodemend_store_login=false` (`store_login`)."
        raise Refusal(Code.UNSUPPORTED, message, fix)

    message = (
        f"{image} is private, and the node has no login for it: imagePullSecrets never apply to it."
    )
    fix = (
        "Give the node a login with nodemend_username and nodemend_password (`-e @login.yml`); "
        "or add `-e nodemend_store_login=false` to pre-pull with that login and not store it; "
        "or make the image public."
    )
    return replace(error, message=message, fix=fix)


def _find_failure(
    runtime: Runtime, image: Image, route: Route, *, may_wait: bool
) -> ProbeResult | None:
    """Return why no endpoint serves the image, if none does.

    With `may_wait`, probes that would cost another look are left to the check that the node makes
    before it writes. A private image is worth that look, since its refusal has options to name.
    """
    endpoints = endpoints_for(route, image)
    if not endpoints or any(endpoint.missing_files for endpoint in route):
        return None  # the route's own check refuses these

    specs = probe_specs(endpoints, image.registry, image)
    if not all_failed(results_in_hand(runtime, specs)):
        return None

    if may_wait and not runtime.plan.settings.check_mode:
        hints = results_in_hand(runtime, specs + anonymous_probes(image))
        seems_private = any(result["code"] == Code.UNAUTHORIZED for result in hints)
        if not seems_private:
            return None

    results = run_probes(runtime, specs)
    if all_failed(results):
        return most_telling(results)
    return None
