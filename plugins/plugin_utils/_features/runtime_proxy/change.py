"""The request for a runtime's proxy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from ....module_utils._protocol.questions import Question
from ..._core.catalogue import Code
from ..._core.findings import NotApplicable
from ..._core.proxy_settings import (
    URL_NAMES,
    Name,
    is_covered,
    with_entries,
    without_entries,
)
from ..._core.proxy_urls import ProxyUrl, is_readable
from ..._core.secrets import MASK
from ..._core.settings import Settings
from ..._planning.plan import Plan
from ..._planning.questions import running_images_question
from ..._planning.requests import Change
from ..._runtimes.interface.proxy_source import MANAGER_ENVIRONMENT, ProxySource
from ..._runtimes.interface.runtime import Runtime
from ..pod_network.checks import PATHS
from ..pod_network.host import network_question
from .cluster import Cluster, servers_question
from .elsewhere import search_question
from .logins import with_kept_login
from .proof import ProxyProof, prove_named
from .sources import select_sources
from .wanted import WantedProxy


def first_questions(settings: Settings) -> list[Question]:
    questions: list[Question] = [servers_question(), search_question()]
    if settings.activate:
        questions += [MANAGER_ENVIRONMENT, network_question(), running_images_question()]
    return questions


class RuntimeProxy(Change):
    def __init__(self, wanted: WantedProxy) -> None:
        self.wanted = wanted
        self._sources: list[ProxySource] = []

    def questions(self, settings: Settings) -> list[Question]:
        return first_questions(settings)

    def paths(self) -> list[str]:
        return list(PATHS)

    def edit(self, plan: Plan) -> None:
        self._sources = select_sources(plan)
        for source in self._sources:
            edits_before = plan.files.changes()
            if self.wanted.absent:
                self._remove(source)
            else:
                self._set(source)
            _put_in_force(source, is_edited=plan.files.changes() != edits_before)

    def _set(self, source: ProxySource) -> None:
        plan = source.plan
        references = dict(self.wanted.unfilled)
        urls = {
            name: with_kept_login(source, url, references.get(url.server))
            for name, url in zip(URL_NAMES, (self.wanted.https, self.wanted.http), strict=True)
            if url
        }
        if self.wanted.only_if_different and _has(source, urls, self.wanted.no_proxy):
            return
        for name, url in urls.items():
            source.edit(name, partial(_spelling_of, url))

        written = source.written(plan.files)
        if not written.has_proxy:
            message = f"{source.daemon.id} has no proxy, so NO_PROXY would have no effect."
            fix = "To give it one, add `-e nodemend_proxy=URL` (`http` and `https`)."
            raise NotApplicable(Code.PROXY, message, fix)

        cluster = Cluster(plan)
        present = set(written.entries)
        ranges = [entry for entry in (*present, *self.wanted.no_proxy) if "/" in entry]
        own = [entry for entry in cluster.entries if not is_covered(entry, ranges)]
        missing = [entry for entry in (*self.wanted.no_proxy, *own) if entry not in present]
        if missing:
            source.edit("NO_PROXY", lambda old: with_entries(old, missing))
        if missing and cluster.runs_kubernetes and not (cluster.service_ranges or ranges):
            message = "The node does not show the cluster's service range, so NO_PROXY lacks it."
            fix = "Add it with `-e nodemend_no_proxy=RANGE` (`no_proxy`)."
            plan.note(Code.PROXY, message, fix)

    def _remove(self, source: ProxySource) -> None:
        wanted = self.wanted
        had_proxy = source.written(source.plan.files).has_proxy
        for name, url in zip(URL_NAMES, (wanted.https, wanted.http), strict=True):
            if url or not (wanted.urls or wanted.no_proxy):
                source.edit(name, partial(_unless_it_names, url))
        if had_proxy and not source.written(source.plan.files).has_proxy:
            source.edit("NO_PROXY", lambda _old: "")
        elif wanted.no_proxy:
            source.edit("NO_PROXY", lambda old: without_entries(old, wanted.no_proxy))

    def verify(self, plan: Plan) -> None:
        for source in self._sources:
            unit = source.unit
            is_restarted = any(wish.daemon is source.daemon for wish in plan.restarts)
            is_usable = plan.settings.activate and not unit.why_left_alone()
            if is_restarted and is_usable:
                plan.work.proofs += [
                    check for check in source.proofs() if check not in plan.work.proofs
                ]
            if plan.settings.prove and plan.settings.activate:
                self._prove(source, is_usable)

    def _prove(self, source: ProxySource, is_usable: bool) -> None:
        unit = source.unit
        is_named = isinstance(unit, Runtime) and (self.wanted.image or self.wanted.registries)
        if not source.current().is_like(source.written(source.plan.files)):
            proof = ProxyProof(source, self.wanted)
            proof.refuse_what_cannot_work()
            if is_usable and not is_named:
                proof.prove_through_runtime()
        if isinstance(unit, Runtime):
            prove_named(unit, self.wanted)


class RememberedProxy(RuntimeProxy):
    """A change of the proxy, whose result shows its inventory variables."""

    def as_inventory(self) -> dict[str, object]:
        wanted = self.wanted
        options: dict[str, object] = {}
        for key, url in (("http", wanted.http), ("https", wanted.https)):
            if url:
                is_given = url.login not in ("", MASK)
                options[key] = (
                    replace(url, login="{{ vault_proxy_login }}") if is_given else url
                ).with_login
        if wanted.no_proxy:
            options["no_proxy"] = list(wanted.no_proxy)
        if wanted.absent:
            options["state"] = "absent"
        return {"nodemend_runtime_proxy": options}


def _has(source: ProxySource, urls: Mapping[Name, ProxyUrl], entries: Sequence[str]) -> bool:
    written = source.written(source.plan.files)
    has_urls = all(_spelling_of(url, written[name]) == written[name] for name, url in urls.items())
    return written.has_proxy and has_urls and set(entries) <= set(written.entries)


def _put_in_force(source: ProxySource, *, is_edited: bool) -> None:
    """Every runtime reads its proxy only as it starts."""
    written = source.written(source.plan.files)
    running = source.running()
    if is_edited or (running is not None and not running.is_like(written)):
        source.plan.restarts.want(source.daemon, "restart")
        source.unit.requested_variables.update(source.variable_names)
        if isinstance(source.unit, Runtime):
            source.unit.next_proxy = written


def _spelling_of(url: ProxyUrl, old: str) -> str:
    return old if is_readable(old) and ProxyUrl.parse(old) == url else url.with_login


def _unless_it_names(url: ProxyUrl | None, old: str) -> str:
    """Return no text if the old value is this proxy, or if any proxy is meant."""
    written = ProxyUrl.parse(old)
    return "" if url is None or (written and written.server == url.server) else old
