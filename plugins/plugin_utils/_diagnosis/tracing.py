"""Tracing a pull: probing each endpoint as the runtime's files say that it would."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...module_utils._protocol.probes import ProbeSpec
from ...module_utils._protocol.questions import ProbeQuestion, PullQuestion, Question, ReachQuestion
from .._core import names
from .._core.catalogue import Code
from .._core.registry import Login
from .._core.route import Endpoint, Route, own_login, own_url, with_scheme
from .._guards.credential_providers import with_kubelet_logins
from .._guards.kubelet_logins import kubelet_login
from .._guards.lent_logins import with_lent_logins
from .._guards.probes import got_through
from .._guards.runtime_proofs import logged_hosts, pull_check, sent_logins
from .._planning.questions import image_question, probe_question, reach_question
from .._planning.snapshot import NeedMore, Snapshot
from .._runtimes.interface.runtime import Runtime
from .._runtimes.interface.unread_setting import UnreadSetting
from . import endpoint_paths
from .attempt import Attempt
from .audits import audit_of
from .endpoint_paths import PathSearch
from .ineffective_settings import sibling_questions
from .pull_targets import PullTarget
from .pull_trace import PullTrace
from .unread_settings import lacking_mirrors


def likely_questions(target: PullTarget) -> list[Question]:
    """Return the probe for a node with no settings for the registry.

    The daemon is asked only once its files have been read, since some of them crash it.
    """
    if target.registry == names.EVERY_OTHER:
        return []
    return [_question_for(Endpoint(own_url(target.registry)), target)]


def trace_pull(
    runtime: Runtime, target: PullTarget, unread: Sequence[UnreadSetting] = ()
) -> PullTrace:
    """Raise one NeedMore for everything that the trace lacks."""
    snapshot = runtime.plan.snapshot
    env = runtime.network_environment
    for_copy = image_question(str(target.image)) if target.image else None
    unanswered: list[Question] = []
    if for_copy and not snapshot.has_answer(for_copy):
        unanswered.append(for_copy)

    try:
        route = _route(runtime, target)
        covering = [setting for setting in unread if setting.covers(target.registry)]
        meant = lacking_mirrors(runtime, target.registry, covering)
    except NeedMore as more:
        raise NeedMore(more.paths, [*more.questions, *unanswered]) from None

    for_reach = None
    for_pull = None
    if not runtime.is_unsafe_to_ask(runtime.plan.before, target.registry):
        for_reach = _question_for_daemon(runtime, target, route)
        for_pull = _pull_question(runtime, target, route)
    for question in (for_reach, for_pull, *sibling_questions(runtime, target.registry).values()):
        if question and not snapshot.has_answer(question):
            unanswered.append(question)
    attempts = []
    for endpoint in (*route, *meant):
        try:
            attempts.append(_attempt(snapshot, target, endpoint, env))
        except NeedMore as more:
            unanswered += more.questions
    layer_store = None
    store_spec = _layer_store_spec(target, route)
    if store_spec:
        layer_store = snapshot.probed(store_spec, env)
        if layer_store is None:
            unanswered.append(probe_question(store_spec, env=env))
    if unanswered:
        raise NeedMore(questions=unanswered)

    daemon_id = runtime.daemon.id
    reach = snapshot.ask(for_reach).get(daemon_id) if for_reach else None
    copy = snapshot.ask(for_copy).get(daemon_id) if for_copy else None
    pulled = snapshot.ask(for_pull) if for_pull else None
    in_force, of_meant = tuple(attempts[: len(route)]), tuple(attempts[len(route) :])
    return PullTrace(runtime, target, in_force, reach, copy, layer_store, pulled, of_meant)


def _reach_question(target: PullTarget) -> ReachQuestion:
    question = reach_question(target.registry)
    if target.image:
        question["repository"] = f"{target.registry}/{target.image.repository}"
        question["image"] = str(target.image)
    if target.is_sandbox:
        question["unless_stored"] = str(target.image)
    return question


def _question_for_daemon(
    runtime: Runtime, target: PullTarget, route: Route
) -> ReachQuestion | None:
    if runtime.cannot_show_reach() or target.registry == names.EVERY_OTHER:
        return None
    question = _reach_question(target)
    hosts = logged_hosts(runtime, target.registry, route)
    if hosts:
        question["hosts"] = hosts
    sent = sent_logins(route, _sent_login(runtime, target, route))
    if "login" in sent:
        question["login"] = sent["login"]
    if "more_logins" in sent:
        question["more_logins"] = sent["more_logins"]
    return question


def _pull_question(runtime: Runtime, target: PullTarget, route: Route) -> PullQuestion | None:
    may_pull = target.may_pull and not runtime.plan.settings.check_mode
    if not (may_pull and target.image and runtime.daemon.is_ready):
        return None
    check = pull_check(runtime, target.image, route, _sent_login(runtime, target, route))
    return {"type": "pull", "check": check}


def _sent_login(runtime: Runtime, target: PullTarget, route: Route) -> Login | None:
    """Return the login that comes with the pull, as opposed to one that the runtime keeps."""
    if target.has_lent_login or not runtime.engine.keeps_logins:
        return own_login(route, target.registry)
    if target.is_sandbox:
        return None
    return kubelet_login(runtime, runtime.plan.before, target.registry)


def _route(runtime: Runtime, target: PullTarget) -> Route:
    files = runtime.plan.before
    name = target.registry
    if target.is_sandbox:
        route = runtime.sandbox_route(files, name)
    else:
        route = with_kubelet_logins(runtime, files, target.image, _route_of_a_pod(runtime, name))
    if target.keyring and target.keyring.logins:
        node_login = _sent_login(runtime, replace(target, keyring=None), route)
        # `pull_secret` is to be judged alone, so no other login may stand in for it.
        route = with_lent_logins(
            route,
            name,
            target.keyring.logins,
            then_those_of_node=target.source == "pod",
            node_login=node_login,
        )
    return audit_of(runtime).route_as_taken(name, target.image, route)


def _route_of_a_pod(runtime: Runtime, name: str) -> Route:
    """A login that the kubelet finds is sent in place of the runtime's."""
    files = runtime.plan.before
    login = kubelet_login(runtime, files, name)
    endpoints = []
    for endpoint in runtime.route(files, name):
        if login and endpoint.serves(name):
            endpoint = replace(endpoint, login=login)
        endpoints.append(endpoint)
    return tuple(endpoints)


def _attempt(
    snapshot: Snapshot, target: PullTarget, endpoint: Endpoint, env: dict[str, str]
) -> Attempt:
    question = _question_for(endpoint, target)
    unanswered: list[Question] = []

    follow_up = None
    result = snapshot.probed(question["spec"], env)
    is_probed = result is not None
    if result and "then" in question and result["code"] and result["code"] in question["then"]:
        follow_up = snapshot.probed(question["then"][result["code"]], env)
        is_probed = follow_up is not None
    if not is_probed:
        question["env"] = env
        unanswered.append(question)

    without_proxy = None
    direct_env = {name: value for name, value in env.items() if not name.lower().endswith("_proxy")}
    if direct_env != env and (result is None or result["code"] == Code.PROXY):
        direct = _bare_spec(endpoint, target, "http" if endpoint.is_http else "https")
        without_proxy = snapshot.probed(direct, direct_env)
        if without_proxy is None:
            unanswered.append(probe_question(direct, env=direct_env))
    search = None
    try:
        search = _path_search(snapshot, target, endpoint, env)
    except NeedMore as more:
        unanswered += more.questions
    if unanswered or result is None:
        raise NeedMore(questions=unanswered)

    is_mirror = not endpoint.serves(target.registry)
    if endpoint.is_http:
        return Attempt(endpoint, is_mirror, result, None, without_proxy, follow_up, search)
    over_http = follow_up
    if endpoint.then_http and over_http:
        speaks_http = result["code"] == Code.HTTP_REGISTRY or got_through(over_http)
        if speaks_http:
            return Attempt(endpoint.as_http(), is_mirror, over_http)
    return Attempt(endpoint, is_mirror, result, over_http, without_proxy, search=search)


def _path_search(
    snapshot: Snapshot, target: PullTarget, endpoint: Endpoint, env: dict[str, str]
) -> PathSearch | None:
    specs = endpoint_paths.probes(endpoint, target.registry, target.image)
    if not specs:
        return None
    results = snapshot.probe(list(specs.values()), env)
    return PathSearch(endpoint.url, dict(zip(specs, results, strict=True)))


def _question_for(endpoint: Endpoint, target: PullTarget) -> ProbeQuestion:
    """Return an endpoint's probe, with one by the other scheme to follow some of its failures."""
    spec = endpoint.probe_spec(target.registry, target.image)
    if endpoint.is_http:
        secure = Endpoint(with_scheme(endpoint.url, "https"))
        follow_up = secure.probe_spec(target.registry, target.image)
        return probe_question(spec, then={Code.HTTPS_REGISTRY.value: follow_up})

    failures = [Code.HTTP_REGISTRY]
    if endpoint.then_http:
        plain = endpoint.as_http().probe_spec(target.registry, target.image)
        failures += [Code.UNREACHABLE, Code.PROXY]
    else:
        plain = _bare_spec(endpoint, target, "http")
        _host, port = names.split_port(endpoint.host)
        if target.registry != names.DOCKER_HUB:
            failures.append(Code.PROXY)  # a proxy may open tunnels to port 443 alone
            if not port:
                failures.append(Code.UNREACHABLE)  # it may listen on port 80
    return probe_question(spec, then={code.value: plain for code in failures})


def _bare_spec(endpoint: Endpoint, target: PullTarget, scheme: str) -> ProbeSpec:
    """A way that the runtime does not take gets no login, header or client certificate."""
    bare = Endpoint(with_scheme(endpoint.url, scheme), verify=False)
    return bare.probe_spec(target.registry, target.image)


def _layer_store_spec(target: PullTarget, route: Route) -> ProbeSpec | None:
    """A runtime follows a redirect with the registry's trust, and without its login."""
    if not (route and target.late_fault and target.late_fault.layer_store):
        return None
    store = Endpoint(
        f"{target.late_fault.layer_store}/v2",
        verify=all(endpoint.verify for endpoint in route),
        ca="\n".join(endpoint.ca for endpoint in route),
    )
    spec = store.probe_spec(target.registry, None)
    spec["handshake_only"] = not store.is_http
    return spec
