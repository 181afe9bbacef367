"""The request for a list of registries, on whichever runtime the node has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...module_utils._files import Json
from .. import _names as names
from .._plan import NotApplicable, Plan, Request
from .._runtimes import insecure_ranges
from .._runtimes.base import Runtime
from .._runtimes.route import Endpoint, Route, own_url
from .._runtimes.selection import select
from .._wanted.registries import Access, Registry
from .._wanted.settings import Settings
from . import detection
from .bystanders import guard_other_registries
from .probes import check_route, warn_of_unused_certificates
from .stranding import warn_if_pause_registry_goes

# When the runtime fails like this and our own probe does not, it has not read its files.
TRANSPORT_FAULTS = (
    "http-registry",
    "https-registry",
    "untrusted-ca",
    "certificate-name",
    "certificate-dates",
    "client-certificate",
)


class Registries(Request):
    def __init__(self, registries: Sequence[Registry], runtime: str | None = None) -> None:
        self.registries = sorted(registries, key=lambda registry: not registry.absent)
        self._runtime = runtime
        self._planned: list[tuple[Runtime, list[Registry]]] = []
        self.transports: dict[str, str | None] = {}  # as asked for, or as detected
        listed = [f"{'no ' if each.absent else ''}{each.name}" for each in registries]
        self.summary = f"registries: {', '.join(listed[:3])}" + (f" and {len(listed) - 3} more" if listed[3:] else "")

    def questions(self, settings: Settings) -> list[Json]:
        present = [each for each in self.registries if not each.absent] if settings.prove else []
        direct = [each for each in present if each.name != names.EVERY_OTHER and not each.mirrors]
        reaches = [{"type": "reach", "registry": each.name} for each in direct]
        reaches += insecure_ranges.likely_questions(self.registries) if settings.activate else []
        return reaches + [question for each in present for question in _likely_probes(each)]

    def edit(self, plan: Plan) -> None:
        self._planned = []
        for runtime in select(plan, self._runtime):
            kinds = {runtime.name, runtime.engine}
            wanted = [each for each in self.registries if not each.runtimes or kinds & set(each.runtimes)]
            if wanted:
                wanted = [self._with_detected_transport(runtime, each) for each in wanted]
                self._edit(runtime, wanted)
                self._planned.append((runtime, wanted))
        if not self._planned:
            raise NotApplicable("no-runtime", "No entry is for this node's runtime.", "Check the `runtimes` lists.")
        plan.record["registries"] += [each.name for each in self.registries]

    def _with_detected_transport(self, runtime: Runtime, registry: Registry) -> Registry:
        self.transports[registry.name] = registry.access.transport
        if registry.access.transport != "detect":
            return registry
        transport, is_in_place = detection.detect(runtime, registry)
        self.transports[registry.name] = transport
        return replace(registry, access=replace(registry.access, transport=None if is_in_place else transport))

    def _edit(self, runtime: Runtime, registries: list[Registry]) -> None:
        plan = runtime.plan
        runtime.must_serve |= any(not each.absent for each in registries)
        runtime.named |= {name for each in registries for name in (each.name, *each.hosts)}
        runtime.set_registries(registries)
        for registry in registries:
            _update_kubelet_logins(runtime, registry)
        if any(access.login for each in registries for access in each.hosts.values()):
            plan.note("node-login", "A node's login serves every pod on that node, whatever its namespace.")

    def prove(self, plan: Plan) -> None:
        for runtime, registries in self._planned:
            guard_other_registries(runtime)
            for registry in registries:
                warn_of_unused_certificates(runtime, registry)
                if registry.absent or registry.access.remove:
                    warn_if_pause_registry_goes(runtime, registry.name)
                if plan.settings.prove and not registry.absent:
                    _prove(runtime, registry)


def _update_kubelet_logins(runtime: Runtime, registry: Registry) -> None:
    """The kubelet sends the login that it finds in place of the runtime's, so its copy must not fall behind."""
    logins = runtime.kubelet_logins
    for host, access in registry.hosts.items():
        if logins and access.login:
            logins.rotate(runtime.plan.files, host, access.login)
        elif logins and (registry.absent or "login" in access.remove):
            logins.remove(runtime.plan.files, host)


def _likely_probes(registry: Registry) -> list[Json]:
    """The probes that the plan will want if the node has nothing for this registry that we are not told."""
    name, access = registry.name, registry.access
    endpoints = [_endpoint(mirror.url, mirror.access) for mirror in registry.mirrors or ()]
    specs = [each.probe_spec(name, registry.image) for each in endpoints]
    questions: list[Json] = [{"type": "probe", "spec": spec} for spec in specs]
    if name == names.EVERY_OTHER or registry.fallback is False:
        return questions
    if access.transport == "detect" and not (access.ca or access.client):
        first, then = detection.attempts(registry)
        return [*questions, {"type": "probe", "spec": first, "then": then}]
    own = _endpoint(own_url(name, "http" if access.transport == "http" else "https"), access)
    return [*questions, {"type": "probe", "spec": own.probe_spec(name, registry.image)}]


def _endpoint(url: str, access: Access) -> Endpoint:
    return Endpoint(
        url,
        verify=access.transport != "unverified",
        ca=access.ca or "",
        client=access.client.pem if access.client else "",
        login=access.login if access.login and access.login.username else None,
    )


def why_reach_shows_nothing(runtime: Runtime, name: str, route: Route) -> str | None:
    if name == names.EVERY_OTHER or not all(each.serves(name) for each in route):
        return "any endpoint may be the one that answers"
    if len({each.is_http for each in route}) > 1:
        return "a missing image is asked for over both HTTP and HTTPS, and only one error comes back"
    return runtime.cannot_show_reach()


def _prove(runtime: Runtime, registry: Registry) -> None:
    plan, image = runtime.plan, registry.image
    name = image.registry if image else registry.name
    route = runtime.route(plan.files, name)
    reached = (plan.snapshot.answer_if_asked({"type": "reach", "registry": name}) or {}).get(runtime.daemon.id)
    is_as_before = route == runtime.route(plan.before, name)
    is_observed = bool(reached and is_as_before and reached["answered"] and not image)
    earlier = len(plan.preflight)
    check_route(runtime, name, route, image, {host for host, access in registry.hosts.items() if access.login})
    for check in plan.preflight[earlier:]:
        check["observed"] = is_observed
    if any(each.login and (each.is_http or not each.verify) for each in route):
        plan.warn("weak-login", f"The login for {name} travels where others on the network can read or take it.")
    if not runtime.is_usable:
        return
    obstacle = why_reach_shows_nothing(runtime, name, route)
    if reached and is_as_before and not obstacle and reached.get("code") in TRANSPORT_FAULTS:
        runtime.is_contradicted = True
    if image:
        login = runtime.pull_login(plan.files, name)
        sent = {"login": {"username": login.username, "password": login.password}} if login else {}
        plan.proofs.append({"type": "pull", **runtime.api, "image": str(image), **sent})
        plan.proof_levels.append("pulled")
    elif obstacle:
        plan.note(
            "not-proven", f"{name} is not proven through the runtime: {obstacle}.", "Name an `image` to prove with."
        )
        plan.proof_levels.append("none")
    else:
        plan.proofs.append({"type": "reach", **runtime.api, "registry": name, "observed": is_observed})
        plan.proof_levels.append("reached")
