"""The checks in which the runtime itself asks a registry. `module_utils/_transaction/pulls.py` carries them out."""

from __future__ import annotations

from ...module_utils._files import Json
from ...module_utils._protocol.questions import ReachQuestion
from .._core import names
from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.registry import Login
from .._core.route import Route, endpoints_for, probe_specs
from .._runtimes.interface.runtime import Runtime


def why_reach_shows_nothing(runtime: Runtime, name: str, route: Route) -> str | None:
    if name == names.EVERY_OTHER or not all(endpoint.serves(name) for endpoint in route):
        return "any endpoint may be the one that answers"
    if len({endpoint.is_http for endpoint in route}) > 1:
        return (
            "a missing image is asked for over both HTTP and HTTPS, and only one error comes back"
        )
    if (
        len(
            {
                (endpoint.verify, endpoint.ca, endpoint.client)
                for endpoint in route
                if not endpoint.is_http
            }
        )
        > 1
    ):
        return "a missing image is asked for with each of its TLS settings, and only one error comes back"
    return runtime.cannot_show_reach()


def observed_reach(runtime: Runtime, name: str) -> Json | None:
    """What the runtime said at the first look, if it was asked."""
    snapshot = runtime.plan.snapshot
    question: ReachQuestion = {"type": "reach", "registry": name}
    if not snapshot.has_answer(question):
        return None
    return snapshot.ask(question).get(runtime.daemon.id)


def prove_by_reach(runtime: Runtime, name: str, *, is_observed: bool) -> None:
    plan = runtime.plan
    check = {"type": "reach", **runtime.address, "timeout": plan.settings.timeout, "registry": name}
    plan.work.proofs.append({**check, "observed": is_observed})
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
    """`login` is sent with the pull. Without one, the runtime must find its own.

    With `pins`, containerd is told to pin a copy that it has already.
    """
    plan, name = runtime.plan, image.registry
    check = {
        "type": "pull",
        **runtime.address,
        "unit": runtime.daemon.id if runtime.daemon.unit else None,
        "timeout": plan.settings.timeout,
        "image": str(image),
        "repository": f"{name}/{image.repository}",
        "digest": image.digest,
        "is_pause_image": is_pause_image,
        "pins": pins,
        "resolvers": probe_specs(endpoints_for(route, image), name, image),
        "env": runtime.network_environment,
        "missing_image_tells": not why_reach_shows_nothing(runtime, name, route),
    }
    if login:
        check["login"] = {"username": login.username, "password": login.password}
    plan.work.proofs.append(check)
    plan.work.proof_levels.append("pulled")


def left_images(outcome: Json) -> list[Finding]:
    """A warning, if the node says that it could not clean up after a proof."""
    if not outcome.get("left_images"):
        return []
    message = (
        "The runtime did not answer, so an image that a proof brought in may still be on the node."
    )
    fix = "The next run that changes or proves anything there removes it."
    return [Finding(Code.NOT_CHECKED, "warning", message, fix, ", ".join(outcome["left_images"]))]
