"""The proofs in which the runtime itself asks a registry.

It pulls an image if one is named. Otherwise it asks for an image that cannot exist, and a "not
found" shows that it reaches the registry. `module_utils/_transaction/pulls.py` carries both out.
"""

from __future__ import annotations

from ...module_utils._protocol.checks import PullCheck, ReachCheck
from ...module_utils._protocol.questions import Reach
from ...module_utils._protocol.transaction import Outcome
from .._core import names
from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.registry import Login
from .._core.route import Route, endpoints_for, probe_specs
from .._planning.questions import reach_question
from .._runtimes.interface.runtime import Runtime


def why_reach_shows_nothing(runtime: Runtime, name: str, route: Route) -> str | None:
    """Return why asking for a missing image would prove nothing about this route, if that is so."""
    has_mirrors = any(not endpoint.serves(name) for endpoint in route)
    if name == names.EVERY_OTHER or has_mirrors:
        return "any endpoint may be the one that answers"

    over_https = [endpoint for endpoint in route if not endpoint.is_http]
    if over_https and any(endpoint.is_http for endpoint in route):
        return (
            "a missing image is asked for over both HTTP and HTTPS, and only one error comes back"
        )

    tls_settings = {(endpoint.verify, endpoint.ca, endpoint.client) for endpoint in over_https}
    if len(tls_settings) > 1:
        return (
            "a missing image is asked for with each of its TLS settings, "
            "and only one error comes back"
        )
    return runtime.cannot_show_reach()


def observed_reach(runtime: Runtime, name: str) -> Reach | None:
    """Return what the runtime said of a registry at the first look, if it was asked."""
    snapshot = runtime.plan.snapshot
    question = reach_question(name)
    if not snapshot.has_answer(question):
        return None
    return snapshot.ask(question).get(runtime.daemon.id)


def prove_by_reach(runtime: Runtime, name: str, *, is_observed: bool) -> None:
    plan = runtime.plan
    check: ReachCheck = {
        "type": "reach",
        **runtime.address,
        "timeout": plan.settings.timeout,
        "registry": name,
        "observed": is_observed,
    }
    plan.work.proofs.append(check)
    plan.work.proof_levels.append("reached")


def prove_by_pull(
    runtime: Runtime,
    image: names.Image,
    route: Route,
    login: Login | None,
    *,
    is_pause_image: bool = False,
    pins: bool = False,
) -> None:
    """Have the runtime pull an image, with `login` or else with one that it finds by itself.

    With `pins`, containerd is told to pin a copy that it has already.
    """
    plan = runtime.plan
    check: PullCheck = {
        "type": "pull",
        "api": runtime.address["api"],
        "socket": runtime.address["socket"],
        "unit": runtime.daemon.id if runtime.daemon.unit else None,
        "timeout": plan.settings.timeout,
        "image": str(image),
        "repository": f"{image.registry}/{image.repository}",
        "digest": image.digest,
        "is_pause_image": is_pause_image,
        "pins": pins,
        "resolvers": probe_specs(endpoints_for(route, image), image.registry, image),
        "env": runtime.network_environment,
        "missing_image_tells": not why_reach_shows_nothing(runtime, image.registry, route),
    }
    if login:
        check["login"] = {"username": login.username, "password": login.password}
    plan.work.proofs.append(check)
    plan.work.proof_levels.append("pulled")


def left_images(outcome: Outcome) -> list[Finding]:
    """Return a warning if the node says that it could not clean up after a proof."""
    if "left_images" not in outcome or not outcome["left_images"]:
        return []
    message = (
        "The runtime did not answer, so an image that a proof brought in may still be on the node."
    )
    fix = "The next run that changes or proves anything there removes it."
    return [Finding(Code.NOT_CHECKED, "warning", message, fix, ", ".join(outcome["left_images"]))]
