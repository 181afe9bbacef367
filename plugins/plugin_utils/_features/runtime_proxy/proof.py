"""Checking a proxy: by probes before any write, and through the runtime afterwards."""

from __future__ import annotations

from http import HTTPStatus

from ....module_utils._protocol.probes import ProbeResult, ProbeSpec
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.proxy_settings import ProxySettings
from ..._core.proxy_urls import ProxyUrl
from ..._core.registry import Access, Registry
from ..._core.route import Route
from ..._core.wording import some_of
from ..._guards.runtime_proofs import can_show_reach, prove_by_reach
from ..._runtimes.interface.proxy_source import ProxySource
from ..._runtimes.interface.runtime import Runtime
from ..registries.lending import require_use_for_secret
from ..registries.proofs import prove_registries
from .cluster import host_of
from .reach import (
    DIRECT,
    Probes,
    Progress,
    is_dead,
    is_login_refused,
    progress_of,
    registries_in_use,
    spec_of_proxy,
    specs_for,
)
from .wanted import WantedProxy

_MOST_WITNESSES = 3
_TO_GO_AHEAD = "To go ahead without probes, add `-e nodemend_prove=false` (`prove`)."


def prove_named(runtime: Runtime, wanted: WantedProxy) -> None:
    registries = {name: Registry(name, Access()) for name in wanted.registries}
    if wanted.image:
        name = wanted.image.registry
        registries[name] = Registry(name, Access(), image=wanted.image)
    if wanted.image:
        require_use_for_secret(runtime.plan, [registries[wanted.image.registry]])
    if registries:
        prove_registries(runtime, list(registries.values()))


def _is_answer_of_proxy(result: ProbeResult) -> bool:
    """A SOCKS proxy may tell an HTTP client that it is in the wrong place, with the status 501."""
    has_status = result.get("proxy_status") not in (None, HTTPStatus.NOT_IMPLEMENTED)
    return has_status or progress_of(result) > Progress.NOWHERE


def _wrong_scheme(url: ProxyUrl, right: str, result: ProbeResult) -> Refusal:
    message = f"The proxy {url.server} does not speak {url.scheme}."
    fix = f"Start its URL with {right}://, for HTTPS registries too."
    return Refusal(Code.PROXY, message, fix, result["detail"])


class ProxyProof:
    """For a plan that gives the daemon other proxy settings than it has now."""

    def __init__(self, source: ProxySource, wanted: WantedProxy) -> None:
        self._plan = source.plan
        self._wanted = wanted
        self._runtime = source.unit if isinstance(source.unit, Runtime) else None
        self._old = source.current()
        self._new = source.written(self._plan.files)
        environment = self._runtime.network_environment if self._runtime else {}
        self._probes = Probes(self._plan.snapshot, environment)
        self._routes: dict[str, Route] = {}
        self._old_specs: dict[str, list[ProbeSpec]] = {}
        if self._runtime:
            self._routes = registries_in_use(self._runtime, self._plan.files)
            for name in self._routes:
                self._old_specs[name] = specs_for(
                    self._runtime.route(self._plan.before, name), name
                )
        self._specs = {name: specs_for(route, name) for name, route in self._routes.items()}

    def refuse_what_cannot_work(self) -> None:
        new_urls = [url for url in self._new.urls if url not in self._old.urls]
        for url in new_urls:
            if url.login:  # it is not sent before the scheme is known to be right
                self._require_proxy(url)
        needed = [(spec_of_proxy(url), DIRECT) for url in new_urls]
        for name, specs in self._specs.items():
            needed += [(spec, self._new) for spec in specs]
            needed += [(spec, self._old) for spec in self._old_specs[name]]
        self._probes.need(needed)

        for url in new_urls:
            self._require_proxy(url)
            self._require_admission(url)
            self._require_protocol(url)
        self._refuse_to_cut_off()

    def _require_proxy(self, url: ProxyUrl) -> None:
        result = self._probes.result(spec_of_proxy(url), DIRECT)
        if is_dead(result):
            message = f"The proxy {url.server} does not answer this node."
            fix = f"Check its name and port. {_TO_GO_AHEAD}"
            raise Refusal(Code.PROXY, message, fix, result["detail"])
        if result["code"] in (Code.HTTP_REGISTRY, Code.HTTPS_REGISTRY) and "http" in url.scheme:
            raise _wrong_scheme(url, "http" if url.scheme == "https" else "https", result)

    def _require_protocol(self, url: ProxyUrl) -> None:
        """A proxy that gives no usable answer is asked in the other protocol, without a login."""
        results = self._results_through(url)
        if not results or url.scheme == "https" or any(map(_is_answer_of_proxy, results)):
            return
        other = "socks5" if url.scheme == "http" else "http"
        address = f"{other}://{url.server}"
        settings = ProxySettings(address, address, self._new.no_proxy)
        specs = [spec for specs in self._specs.values() for spec in specs]
        specs = [spec for spec in specs if settings.proxies(spec["url"])]
        self._probes.need((spec, settings) for spec in specs)
        if any(_is_answer_of_proxy(self._probes.result(spec, settings)) for spec in specs):
            raise _wrong_scheme(url, other, results[0])

    def _require_admission(self, url: ProxyUrl) -> None:
        for refused in self._results_through(url):
            if is_login_refused(refused):
                message = f"The proxy {url.server} does not let this node in."
                fix = "Give it a login that it accepts, as in http://USER:PASSWORD@HOST:PORT."
                raise Refusal(Code.PROXY, message, fix, refused["detail"])

    def _results_through(self, url: ProxyUrl) -> list[ProbeResult]:
        specs = [spec for specs in self._specs.values() for spec in specs]
        results = [self._probes.result(spec, self._new) for spec in specs]
        return [result for result in results if ProxyUrl.parse(result["proxy"] or "") == url.public]

    def _refuse_to_cut_off(self) -> None:
        lost = [
            name
            for name, specs in self._specs.items()
            if self._probes.progress(self._old_specs[name], self._old) == Progress.REGISTRY
            and specs
            and self._probes.progress(specs, self._new) < Progress.REGISTRY
        ]
        if not lost:
            return
        worked = [self._probes.best(self._old_specs[name], self._old) for name in lost]
        direct = dict.fromkeys(host_of(result["url"]) for result in worked if not result["proxy"])
        fix = f"Keep a proxy that reaches them. {_TO_GO_AHEAD}"
        if direct:
            fix = f"Keep them from the proxy: add `-e nodemend_no_proxy={','.join(direct)}`."
        details = [self._probes.best(self._specs[name], self._new)["detail"] for name in lost]
        message = f"With these proxy settings the node would no longer reach {some_of(lost)}."
        raise Refusal(Code.PROXY, message, fix, " ".join(dict.fromkeys(details)))

    def prove_through_runtime(self) -> None:
        """Have the runtime ask a few of the registries that our probes reach."""
        runtime = self._runtime
        if runtime is None:
            self._say_not_proven("Nothing was pulled with them.", "Start a pod with a new image.")
            return
        reached = self._reached()
        witnesses = [
            name
            for name in reached
            if can_show_reach(runtime, name, self._routes[name])
            and not runtime.is_unsafe_to_ask(self._plan.files, name)
        ][:_MOST_WITNESSES]
        for name in witnesses:
            prove_by_reach(runtime, name, self._routes[name], is_observed=False)

        fix = "To prove a pull, name an image with `-e nodemend_image=IMAGE` (`image`)."
        if witnesses:
            message = "No image was pulled with the new proxy settings: registries were only asked."
            self._plan.note(Code.NOT_PROVEN, message, fix, some_of(witnesses))
        elif reached:
            self._say_not_proven("Only nodemend's own probe shows that they work.", fix)
        else:
            self._say_not_proven("No registry that it is known to use shows that they work.", fix)

    def _reached(self) -> list[str]:
        """A registry that is reached directly shows nothing about a new proxy."""
        needs_proxy = self._wanted.urls and not self._wanted.absent
        return [
            name
            for name, specs in self._specs.items()
            if self._probes.progress(specs, self._new) == Progress.REGISTRY
            and (self._probes.best(specs, self._new)["proxy"] or not needs_proxy)
        ]

    def _say_not_proven(self, reason: str, fix: str) -> None:
        self._plan.work.proof_levels.append("none")
        message = f"The daemon's process is checked for the new proxy settings. {reason}"
        self._plan.note(Code.NOT_PROVEN, message, fix)
