"""The proofs in which the runtime itself asks a registry.

It pulls an image if one is named. Otherwise it asks for an image that cannot exist, and a "not
found" shows that it reaches the registry. `module_utils/_transaction/pulls.py` carries both out.
"""

from __future__ import annotations

from ...module_utils._protocol.pulls import (
    PullCheck,
    Reach,
    ReachCheck,
    RuntimeProof,
    SentLogins,
    Shortfall,
)
from ...module_utils._protocol.transaction import Outcome
from .._core import names
from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.registry import Login
from .._core.route import Route, endpoints_for, probe_specs
from .._planning.questions import early_reach_question
from .._runtimes.interface.runtime import Runtime

_SHORTFALLS = {
    "no-login": (
        "was not pulled: it needs a login, and the node has none. Pods must bring their own.",
        "Name a public image, or give the node a `username` and `password`.",
    ),
    "no-journal": (
        "is not proven through the runtime: its journal does not show which endpoint answered.",
        "Name an `image` to prove with.",
    ),
    "tag-in-use": (
        "was not pulled: only the runtime can look the tag up, which could move the node's own.",
        "Name an image that the node does not have, or name it by its digest.",
    ),
}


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


def logged_hosts(runtime: Runtime, name: str, route: Route) -> list[str]:
    """Return the hosts whose answers to look for in the journal, where one error will not do."""
    is_logged = runtime.engine.logs_each_host and runtime.daemon.unit and runtime.version >= (1, 5)
    if not is_logged or name == names.EVERY_OTHER:
        return []
    if not why_reach_shows_nothing(runtime, name, route):
        return []
    return list(dict.fromkeys(endpoint.host for endpoint in route))


def can_show_reach(runtime: Runtime, name: str, route: Route) -> bool:
    if why_reach_shows_nothing(runtime, name, route):
        return bool(logged_hosts(runtime, name, route))
    return True


def observed_reach(runtime: Runtime, name: str) -> Reach | None:
    """Return what the runtime said of a registry at the first look, if it was asked."""
    snapshot = runtime.plan.snapshot
    question = early_reach_question(name)
    if not snapshot.has_answer(question):
        return None
    return snapshot.ask(question).get(runtime.daemon.id)


def prove_by_reach(runtime: Runtime, name: str, route: Route, *, is_observed: bool) -> None:
    plan = runtime.plan
    check: ReachCheck = {
        "type": "reach",
        **_common_part(runtime, name, None, route),
        "observed": is_observed,
    }
    plan.work.proofs.append(check)
    plan.work.proof_levels.append("reached")


def prove_by_pull(runtime: Runtime, check: PullCheck) -> None:
    runtime.plan.work.proofs.append(check)
    runtime.plan.work.proof_levels.append("pulled")


def pull_check(
    runtime: Runtime, image: names.Image, route: Route, login: Login | None
) -> PullCheck:
    """Have the runtime pull an image, with `login` or else with one that it finds by itself."""
    return {
        "type": "pull",
        **_common_part(runtime, image.registry, image, route),
        **sent_logins(route, login),
        "image": str(image),
        "repository": f"{image.registry}/{image.repository}",
        "digest": image.digest,
        "is_pause_image": False,
        "pins": False,
        "login_is_optional": False,
    }


def sent_logins(route: Route, login: Login | None) -> SentLogins:
    sent: SentLogins = {}
    if login:
        sent["login"] = {"username": login.username, "password": login.password}
    for endpoint in route:
        if endpoint.more_logins:
            sent["more_logins"] = endpoint.more_logins
    return sent


def _common_part(
    runtime: Runtime, name: str, image: names.Image | None, route: Route
) -> RuntimeProof:
    return {
        **runtime.address,
        "unit": runtime.daemon.id if runtime.daemon.unit else None,
        "timeout": runtime.plan.settings.timeout,
        "registry": name,
        "resolvers": probe_specs(endpoints_for(route, image), name, image),
        "env": runtime.network_environment,
        "missing_image_tells": not why_reach_shows_nothing(runtime, name, route),
        "logged_hosts": logged_hosts(runtime, name, route),
    }


def shortfall_note(shortfall: Shortfall) -> Finding:
    message, fix = _SHORTFALLS[shortfall["reason"]]
    return Finding(Code.NOT_PROVEN, "note", f"{shortfall['subject']} {message}", fix)


def left_images(outcome: Outcome) -> list[Finding]:
    """Return a warning if the node says that it could not clean up after a proof."""
    if "left_images" not in outcome or not outcome["left_images"]:
        return []
    message = (
        "The runtime did not answer, so an image that a proof brought in may still be on the node."
    )
    fix = "The next run that changes or proves anything there removes it."
    return [Finding(Code.NOT_CHECKED, "warning", message, fix, ", ".join(outcome["left_images"]))]
