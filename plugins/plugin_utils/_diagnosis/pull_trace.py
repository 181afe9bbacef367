"""One pull, walked endpoint by endpoint as the runtime's files say that it would go."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...module_utils._files import Json
from .._core import certificates, names
from .._core.catalogue import Code
from .._core.route import Endpoint, Route, own_url, short_url, with_scheme
from .._guards.probes import got_through
from .._planning.snapshot import NeedMore
from .._runtimes.interface.runtime import Runtime
from .audits import audit_of
from .pull_targets import PullTarget

NEEDS_A_SETTING = (
    Code.HTTP_REGISTRY,
    Code.HTTPS_REGISTRY,
    Code.UNTRUSTED_CA,
    Code.CLIENT_CERTIFICATE,
)
_STEP_NAMES = {"dns": "DNS", "tcp": "TCP", "tls": "TLS", "http": "HTTP"}


@dataclass(frozen=True)
class Attempt:
    endpoint: Endpoint
    is_mirror: bool
    result: Json
    over_http: Json | None = None  # what plain HTTP gives, where HTTPS fails
    without_proxy: Json | None = None

    @property
    def code(self) -> str | None:
        """Nothing on port 443 and a registry on port 80 is an HTTP registry too."""
        is_http = self.over_http is not None and got_through(self.over_http)
        return (
            Code.HTTP_REGISTRY
            if is_http and self.result["code"] == Code.UNREACHABLE
            else self.result["code"]
        )

    @property
    def got_through(self) -> bool:
        return got_through(self.result)

    @property
    def was_sent_on(self) -> bool:
        """The endpoint answered, and the failure is that of its token service or of a redirect."""
        return bool(self.result["status"]) and self.result["step"] in ("dns", "tcp", "tls")

    @property
    def detail(self) -> str:
        return (
            certificates.explain(self.result)
            if self.result["step"] == "tls"
            else str(self.result["detail"])
        )

    def __str__(self) -> str:
        step = _STEP_NAMES.get(self.result["step"], self.result["step"])
        outcome = f"fails at the {step} step" if self.code else "works"
        proxy = f", through {self.result['proxy']}" if self.result["proxy"] else ""
        place = f"{'mirror ' if self.is_mirror else ''}{short_url(self.result['url'])}"
        return f"{place} ({self.endpoint.describe()}{proxy}) {outcome}: {self.detail}"


@dataclass(frozen=True)
class PullTrace:
    runtime: Runtime
    lead: PullTarget
    attempts: tuple[Attempt, ...]
    reach: Json | None  # the running daemon's own try, for an image that cannot exist
    copy: Json | None  # the image, if the node has it and was asked
    layer_store: Json | None = None  # the probe of the server that the error names for layers

    @property
    def tried(self) -> tuple[Attempt, ...]:
        """Up to the first endpoint that has the image. The runtime goes no further, even for another platform."""
        ends = (
            index
            for index, each in enumerate(self.attempts)
            if each.code in (None, Code.WRONG_PLATFORM)
        )
        return self.attempts[: next(ends, len(self.attempts)) + 1]

    @property
    def works(self) -> bool:
        return bool(self.attempts) and self.tried[-1].code is None

    @property
    def culprit(self) -> Attempt:
        """Of a walk that fails: the registry itself, unless it is out of reach, as in a closed network."""

        def rank(each: Attempt) -> tuple[bool, ...]:
            has_answered = each.got_through or each.was_sent_on
            is_telling = (
                has_answered or each.code in NEEDS_A_SETTING or each.result["step"] == "tls"
            )
            return (
                each.code == Code.WRONG_PLATFORM,
                is_telling,
                each.is_mirror != is_telling,
                each.got_through,
            )

        return max(self.tried, key=rank)

    @property
    def evidence(self) -> str:
        return "\n".join(dict.fromkeys(map(str, self.tried)))

    def as_dict(self) -> Json:
        endpoints = [
            {
                "url": each.result["url"],
                "code": each.code,
                "step": each.result["step"],
                "detail": each.detail,
            }
            for each in self.tried
        ]
        image = str(self.lead.image) if self.lead.image else None
        named = {"runtime": self.runtime.name, "registry": self.lead.registry, "image": image}
        return {**named, "works": self.works, "endpoints": endpoints}


def likely_questions(lead: PullTarget) -> list[Json]:
    """All that a walk needs, unless the node has a mirror, a CA, a login or a proxy for the registry."""
    return [_reach(lead), _probe(Endpoint(own_url(lead.registry)), lead)]


def walk(runtime: Runtime, lead: PullTarget, *, ask_daemon: bool = True) -> PullTrace:
    """Raises one NeedMore for everything that the walk lacks."""
    snapshot, env = runtime.plan.snapshot, runtime.network_environment
    of_daemon = [_reach(lead)] if ask_daemon and not runtime.cannot_show_reach() else []
    of_daemon += (
        [_image(lead)] if lead.image and (lead.source == "journal" or lead.is_sandbox) else []
    )
    missing = [each for each in of_daemon if not snapshot.has_answer(each)]
    try:
        route = audit_of(runtime).route_as_taken(lead.registry, lead.image, _route(runtime, lead))
    except NeedMore as more:
        raise NeedMore(more.paths, [*more.questions, *missing, *likely_questions(lead)]) from None
    attempts = []
    for endpoint in route:
        try:
            attempts.append(_attempt(runtime, lead, endpoint, env))
        except NeedMore as more:
            missing += more.questions
    store = _layer_store(lead, route)
    missing += (
        [{"type": "probe", "spec": store, "env": env}]
        if store and not snapshot.probed(store, env)
        else []
    )
    if missing:
        raise NeedMore(questions=missing)
    answers = {each["type"]: snapshot.ask(each).get(runtime.daemon.id) for each in of_daemon}
    layers = snapshot.probed(store, env) if store else None
    return PullTrace(
        runtime, lead, tuple(attempts), answers.get("reach"), answers.get("image"), layers
    )


def _layer_store(lead: PullTarget, route: Route) -> Json | None:
    """A runtime follows a redirect with the registry's trust, and without its login."""
    origin = lead.late_fault.layer_store if lead.late_fault else None
    if not (origin and route):
        return None
    trust = Endpoint(
        f"{origin}/v2", all(each.verify for each in route), ca="\n".join(each.ca for each in route)
    )
    return {**trust.probe_spec(lead.registry, None), "handshake_only": not trust.is_http}


def _reach(lead: PullTarget) -> Json:
    return {"type": "reach", "registry": lead.registry}


def _image(lead: PullTarget) -> Json:
    return {"type": "image", "image": str(lead.image)}


def _route(runtime: Runtime, lead: PullTarget) -> Route:
    """A login that the kubelet finds is sent in place of the runtime's, but never for the pause image."""
    files, name = runtime.plan.before, lead.registry
    if lead.is_sandbox:
        return runtime.sandbox_route(files, name)
    login = runtime.kubelet_logins.get(files, name) if runtime.kubelet_logins else None
    return tuple(
        replace(each, login=login) if login and each.serves(name) else each
        for each in runtime.route(files, name)
    )


def _bare(endpoint: Endpoint, lead: PullTarget, scheme: str) -> Json:
    """For a way that the runtime does not take, so with no login, header or client certificate."""
    return Endpoint(with_scheme(endpoint.url, scheme), verify=False).probe_spec(
        lead.registry, lead.image
    )


def _probe(endpoint: Endpoint, lead: PullTarget) -> Json:
    question = {"type": "probe", "spec": endpoint.probe_spec(lead.registry, lead.image)}
    if endpoint.is_http:
        return question
    if endpoint.then_http:
        plain = endpoint.as_http().probe_spec(lead.registry, lead.image)
        return {
            **question,
            "then": dict.fromkeys((Code.HTTP_REGISTRY, Code.UNREACHABLE, Code.PROXY), plain),
        }
    may_use_port_80 = not names.split_port(endpoint.host)[1] and lead.registry != names.DOCKER_HUB
    codes = (Code.HTTP_REGISTRY, Code.UNREACHABLE)[: 1 + may_use_port_80]
    return {**question, "then": dict.fromkeys(codes, _bare(endpoint, lead, "http"))}


def _attempt(
    runtime: Runtime, lead: PullTarget, endpoint: Endpoint, env: dict[str, str]
) -> Attempt:
    snapshot = runtime.plan.snapshot
    question = _probe(endpoint, lead)
    result = snapshot.probed(question["spec"], env)
    follow_up = question.get("then", {}).get(result["code"]) if result else None
    over_http = snapshot.probed(follow_up, env) if follow_up else None
    missing = (
        [{**question, "env": env}] if result is None or (follow_up and over_http is None) else []
    )

    without_proxy = None
    direct_env = {name: value for name, value in env.items() if not name.lower().endswith("_proxy")}
    if direct_env != env and (result is None or result["code"] == Code.PROXY):
        direct = _bare(endpoint, lead, "http" if endpoint.is_http else "https")
        without_proxy = snapshot.probed(direct, direct_env)
        missing += [] if without_proxy else [{"type": "probe", "spec": direct, "env": direct_env}]
    if missing or result is None:
        raise NeedMore(questions=missing)

    is_mirror = not endpoint.serves(lead.registry)
    if (
        endpoint.then_http
        and over_http
        and (result["code"] == Code.HTTP_REGISTRY or got_through(over_http))
    ):
        return Attempt(endpoint.as_http(), is_mirror, over_http)
    return Attempt(endpoint, is_mirror, result, over_http, without_proxy)
