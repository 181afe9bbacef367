"""The request for a list of registries, on whichever runtime the node has."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from ....module_utils._files import Json
from ....module_utils._protocol.questions import Question
from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Finding, NotApplicable, Refusal
from ..._core.registry import Access, Registry
from ..._core.route import Endpoint, own_url
from ..._core.settings import Settings
from ..._guards.kubelet_logins import guard_new_login, part_for_the_runtime, pull_route, sent_login, update_kubelet_logins
from ..._guards.other_registries import guard_other_registries
from ..._guards.outages import outage, warn_of_outage
from ..._guards.probes import OUTAGES, TRANSPORT_FAULTS, check_route, warn_of_unused_certificates
from ..._guards.running_images import RUNNING_IMAGES, guard_images, name_mirrored_registries
from ..._guards.runtime_proofs import observed_reach, prove_by_pull, prove_by_reach, why_reach_shows_nothing
from ..._planning.plan import Plan
from ..._planning.requests import Change
from ..._planning.snapshot import NeedMore
from ..._runtimes.interface.runtime import Runtime
from ..._runtimes.selection import select
from ..._runtimes.shared import insecure_ranges
from . import detection, pinning

Result = TypeVar("Result")


class Registries(Change):
    def __init__(
        self,
        registries: Sequence[Registry],
        runtime: str | None = None,
        pause_image: str | None = None,
    ) -> None:
        """`pause_image` is set if the registries are named only for its sake."""
        self._pause_image = pause_image
        self.registries = sorted(registries, key=lambda registry: not registry.absent)
        self._runtime = runtime
        self._planned: list[tuple[Runtime, list[Registry]]] = []
        self.transports: dict[str, str | None] = {}  # as asked for, or as detected

    def questions(self, settings: Settings) -> list[Question]:
        present = [each for each in self.registries if not each.absent] if settings.prove else []
        direct = [each for each in present if each.name != names.EVERY_OTHER and not each.mirrors]
        reaches = [{"type": "reach", "registry": each.name} for each in direct]
        probes = [question for each in present for question in _likely_probes(each)]
        if not settings.activate:
            return []
        return [
            *reaches,
            *insecure_ranges.likely_questions(self.registries),
            *probes,
            RUNNING_IMAGES,
        ]

    def edit(self, plan: Plan) -> None:
        self._planned = []
        for runtime in select(plan, self._runtime):
            kinds = {runtime.name, runtime.engine.name}
            wanted = [
                each for each in self.registries if not each.runtimes or kinds & set(each.runtimes)
            ]
            if wanted:
                wanted = _for_all(self._completed, runtime, wanted)
                self._edit(runtime, wanted)
                self._planned.append((runtime, wanted))
        if not self._planned:
            raise NotApplicable(
                Code.NO_RUNTIME,
                "No entry is for this node's runtime.",
                "Check the `runtimes` lists.",
            )
        plan.work.record["registries"] += [each.name for each in self.registries]

    def _completed(self, runtime: Runtime, registry: Registry) -> Registry:
        """The entry with what only the registry can tell: a pinned certificate, and a detected transport."""
        registry = pinning.with_pinned_ca(runtime, registry)
        self.transports[registry.name] = registry.access.transport
        if registry.access.transport != "detect":
            return registry
        transport, is_in_place = detection.detect(runtime, registry, self._pause_image)
        self.transports[registry.name] = transport
        return replace(
            registry, access=replace(registry.access, transport=None if is_in_place else transport)
        )

    def _edit(self, runtime: Runtime, registries: list[Registry]) -> None:
        plan = runtime.plan
        runtime.must_serve |= any(not each.absent for each in registries)
        runtime.named |= {name for each in registries for name in (each.name, *each.hosts)}
        runtime.set_registries([part_for_the_runtime(runtime, registry) for registry in registries])
        for registry in registries:
            update_kubelet_logins(runtime, registry)
        if any(access.login for each in registries for access in each.hosts.values()):
            plan.note(
                Code.NODE_LOGIN,
                "A node's login serves every pod on that node, whatever its namespace.",
            )

    def verify(self, plan: Plan) -> None:
        for runtime, registries in self._planned:
            guard_other_registries(runtime)
            guard_images(runtime)
            removed = {
                registry.name
                for registry in registries
                if registry.absent or registry.access.remove
            }
            name_mirrored_registries(runtime, removed)
            for registry in registries:
                warn_of_unused_certificates(runtime, registry)
                guard_new_login(runtime, registry)
            if plan.settings.prove:
                _prove_all(runtime, registries)


def _for_all(
    function: Callable[[Runtime, Registry], Result], runtime: Runtime, entries: list[Registry]
) -> list[Result]:
    """Call `function` for each entry, and gather all that they need into one more look at the node."""
    results, needs = [], []
    for entry in entries:
        try:
            results.append(function(runtime, entry))
        except NeedMore as need:
            needs.append(need)
    if needs:
        paths = [path for need in needs for path in need.paths]
        raise NeedMore(
            dict.fromkeys(paths), [question for need in needs for question in need.questions]
        )
    return results


def _likely_probes(registry: Registry) -> list[Json]:
    """The probes that the plan will want if the node has nothing for this registry that we are not told."""
    name, access = registry.name, registry.access
    endpoints = [_endpoint(mirror.url, mirror.access) for mirror in registry.mirrors or ()]
    specs = [each.probe_spec(name, registry.image) for each in endpoints]
    questions: list[Json] = [{"type": "probe", "spec": spec} for spec in specs]
    if name == names.EVERY_OTHER or registry.fallback is False:
        return questions
    if access.ca_fingerprint and not access.ca:
        return [*questions, {"type": "probe", "spec": pinning.fetching_probe(registry)}]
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


def _prove_all(runtime: Runtime, registries: list[Registry]) -> None:
    plan = runtime.plan
    present = [registry for registry in registries if not registry.absent]
    if len(registries) == 1 and not plan.files.changes():
        _for_all(_prove, runtime, present)
        return
    outages = _for_all(_outage_of_unchanged, runtime, present)
    errors = [error for error in outages if error]
    if len(errors) == len(registries) and not plan.files.changes():
        raise Refusal.of(errors[0])
    for error in errors:
        warn_of_outage(plan, error)
    _for_all(
        _prove,
        runtime,
        [registry for registry, error in zip(present, outages, strict=True) if not error],
    )


def _outage_of_unchanged(runtime: Runtime, registry: Registry) -> Finding | None:
    plan, name = runtime.plan, registry.proven_name
    route = pull_route(runtime, plan.files, name)
    if (
        name == names.EVERY_OTHER
        or route != pull_route(runtime, plan.before, name)
        or _seems_up(runtime, registry)
    ):
        return None
    return outage(runtime, name, route, registry.image)


def _seems_up(runtime: Runtime, registry: Registry) -> bool:
    """By the first look alone, so that a usual run needs no second."""
    reached = observed_reach(runtime, registry.proven_name)
    if reached:
        return bool(reached["answered"]) and reached.get("code") not in OUTAGES
    snapshot, env = runtime.plan.snapshot, runtime.network_environment
    results = [snapshot.probed(question["spec"], env) for question in _likely_probes(registry)]
    return any(result and result["code"] not in OUTAGES for result in results)


def _prove(runtime: Runtime, registry: Registry) -> None:
    plan, image, name = runtime.plan, registry.image, registry.proven_name
    route = pull_route(runtime, plan.files, name)
    reached = observed_reach(runtime, name)
    is_as_before = route == pull_route(runtime, plan.before, name)
    is_observed = bool(reached and is_as_before and reached["answered"] and not image)
    earlier = len(plan.work.preflight)
    check_route(
        runtime,
        name,
        route,
        image,
        {host for host, access in registry.hosts.items() if access.login},
    )
    for check in plan.work.preflight[earlier:]:
        check["observed"] = is_observed
    if any(each.login and (each.is_http or not each.verify) for each in route):
        plan.warn(
            Code.WEAK_LOGIN,
            f"The login for {name} travels where others on the network can read or take it.",
        )
    if not runtime.is_usable:
        return
    obstacle = why_reach_shows_nothing(runtime, name, route)
    if reached and is_as_before and not obstacle and reached.get("code") in TRANSPORT_FAULTS:
        runtime.is_stale = True
    if image:
        prove_by_pull(runtime, image, route, sent_login(runtime, plan.files, name))
    elif obstacle:
        plan.note(
            Code.NOT_PROVEN,
            f"{name} is not proven through the runtime: {obstacle}.",
            "Name an `image` to prove with.",
        )
        plan.work.proof_levels.append("none")
    else:
        prove_by_reach(runtime, name, is_observed=is_observed)
