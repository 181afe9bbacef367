"""The request that a host, or one of its services, trust some CAs. It needs no runtime."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ....module_utils._protocol.questions import Question
from ..._core.catalogue import Code
from ..._core.certificates import Certificate, hex_digits
from ..._core.findings import NotApplicable, Refusal
from ..._core.settings import Settings
from ..._planning.plan import Plan
from ..._planning.requests import Change
from ..._runtimes.selection import every_runtime
from ..._runtimes.units import find_daemon, service_question
from . import service as services
from . import stores
from .anchors import any_is_removed
from .endpoints import Endpoints
from .lost_roots import guard_roots
from .service import Service
from .stores import HostStore
from .wanted import TrustedCa


@dataclass
class _Entry:
    """A wanted CA on one node. `store` is None for one that only checks its endpoints."""

    wanted: TrustedCa
    service: Service | None
    store: HostStore | Service | None
    certificates: list[Certificate] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)


class CaTrust(Change):
    def __init__(self, wanted: Sequence[TrustedCa], optional: bool = False) -> None:
        """With `optional`, a node need not have the services that are named."""
        self.wanted = wanted
        self.optional = optional
        self._entries: list[_Entry] = []

    def questions(self, settings: Settings) -> list[Question]:
        questions = [
            *stores.QUESTIONS,
            *(service_question(name, settings) for name in self._service_names()),
        ]
        for wanted in (each for each in self.wanted if settings.prove and not each.absent):
            questions += Endpoints(wanted, {}).questions()
            if wanted.service and not wanted.for_host:
                questions += Endpoints(
                    wanted, services.usual_environment(wanted.service)
                ).questions()
        return [
            question
            for index, question in enumerate(questions)
            if question not in questions[:index]
        ]

    def paths(self) -> list[str]:
        return [
            *stores.PATHS,
            *(path for name in self._service_names() for path in services.usual_paths(name)),
        ]

    def _service_names(self) -> list[str]:
        return list(dict.fromkeys(each.service for each in self.wanted if each.service))

    def edit(self, plan: Plan) -> None:
        self._entries = entries = self._applicable(plan)
        for entry in sorted(entries, key=lambda each: not each.wanted.absent):
            if not entry.wanted.absent:
                _install(plan, entry)
            elif entry.store:
                entry.store.anchors(plan.files).remove(entry.wanted)
        for store in dict.fromkeys(entry.store for entry in entries):
            if isinstance(store, HostStore):
                own = [entry for entry in entries if entry.store is store]
                installed = list(
                    dict.fromkeys(each for entry in own for each in entry.certificates)
                )
                removed = {
                    each
                    for entry in own
                    if entry.wanted.absent
                    for each in entry.wanted.fingerprints
                }
                removed |= {each.fingerprint for each in _going(plan, store)}
                store.settle(installed, removed - {each.fingerprint for each in installed})
            elif store:
                store.settle(stores.find_layout(plan))

    def verify(self, plan: Plan) -> None:
        for entry in (each for each in self._entries if not each.wanted.absent):
            _prove(plan, entry)
        for runtime in every_runtime(plan) if any_is_removed(plan.files) else ():
            guard_roots(runtime)
        for service in dict.fromkeys(entry.service for entry in self._entries):
            entries = [entry for entry in self._entries if entry.service is service and entry.store]
            is_changed = any(entry.store.is_changed for entry in entries if entry.store)
            anchors = [path for entry in entries for path in entry.paths]
            if service and (is_changed or (anchors and service.is_behind(anchors))):
                service.restart(must_work=bool(anchors))
            elif is_changed and plan.settings.activate:
                message = "Programs that are running now keep the roots that they started with, and need a restart."
                plan.note(
                    Code.RESTART_NEEDED,
                    message,
                    "Name a unit as `service` (`-e nodemend_ca_service=NAME`).",
                )

    def _applicable(self, plan: Plan) -> list[_Entry]:
        host = (
            HostStore(plan)
            if any(each.for_host and _has_subject(each) for each in self.wanted)
            else None
        )
        found: dict[str, Service] = {}
        entries, missing = [], []
        for wanted in self.wanted:
            service = None
            if wanted.service and (daemon := find_daemon(plan, wanted.service)):
                service = found.setdefault(daemon.id, Service(plan, daemon.id, daemon))
            elif wanted.service and wanted.absent and not wanted.for_host:
                service = found.setdefault(wanted.service, Service(plan, wanted.service, None))
            elif wanted.service:
                missing.append(wanted.service)
            if service or wanted.for_host:
                store = host if wanted.for_host else service
                entries.append(_Entry(wanted, service, store if _has_subject(wanted) else None))
        if missing and not (self.optional and entries):
            fix = "Check its name with `systemctl list-units`. For a program run from a shell, name no service."
            error = NotApplicable if self.optional else Refusal
            raise error(
                Code.NO_SERVICE, f"This node has no {', '.join(dict.fromkeys(missing))}.", fix
            )
        return entries


def _has_subject(wanted: TrustedCa) -> bool:
    return wanted.absent or bool(wanted.fingerprints)


def _going(plan: Plan, store: HostStore | Service | None) -> list[Certificate]:
    if store is None:
        return []
    staying = store.anchors(plan.files).certificates()
    return [each for each in store.anchors(plan.before).certificates() if each not in staying]


def _endpoints_now(plan: Plan, entry: _Entry) -> Endpoints:
    return Endpoints(entry.wanted, entry.service.environment(plan.before) if entry.service else {})


def _install(plan: Plan, entry: _Entry) -> None:
    wanted, store = entry.wanted, entry.store
    known = store.anchors(plan.before).certificates() if store else []
    entry.certificates = (
        list(wanted.certificates)
        or [each for each in known if each.fingerprint == wanted.fingerprint]
        or _endpoints_now(plan, entry).fetch(plan)
    )
    if store is None:
        plan.note(Code.ALREADY_TRUSTED, "The endpoints are trusted already, so no CA is needed.")
        return
    entry.paths = store.anchors(plan.files).install(wanted.name, entry.certificates)
    bundled = set() if wanted.for_host else stores.trusted_by_host(plan, stores.find_layout(plan))
    for each in entry.certificates:
        if each.not_after < wanted.asked_at:
            plan.warn(
                Code.CERTIFICATE_DATES,
                f"The CA {each.subject} has expired.",
                "Take it out of the file.",
            )
        elif not (each.is_ca or each.self_signed):
            message = f"{each.subject} is a server's own certificate, so this trust ends when it is renewed."
            plan.warn(Code.NOT_A_CA, message, f"Give its issuer, {each.issuer}, instead.")
        if hex_digits(each.fingerprint) in bundled:
            plan.note(
                Code.ALREADY_TRUSTED,
                f"The whole host trusts {each.subject} as well, not only {wanted.service}.",
            )


def _prove(plan: Plan, entry: _Entry) -> None:
    service = entry.service
    if service and isinstance(entry.store, HostStore):
        service.require_host_trust()
    if plan.settings.prove:
        _endpoints_now(plan, entry).foresee(plan, entry.certificates, _going(plan, entry.store))
        after = Endpoints(entry.wanted, service.environment(plan.files) if service else {})
        after.prove(plan, bool(plan.files.changes()))
