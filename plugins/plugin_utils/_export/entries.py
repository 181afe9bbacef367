"""A runtime's registries as entries of `nodemend_registries` that would suit any version of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...module_utils._protocol.probes import ProbeSpec
from .._core import names
from .._core.catalogue import Code
from .._core.certificates import certificates_in
from .._core.findings import BadInput, Finding
from .._core.registry import ClientPair, Login
from .._core.route import Endpoint, Route, own_url, short_url, with_scheme
from .._core.wording import some_of
from .._diagnosis.audits import audit_of
from .._guards.kubelet_logins import registries_with_settings, sent_login
from .._guards.probes import got_through, run_probes
from .._runtimes.interface.runtime import Runtime
from .._runtimes.shared.logins import in_header
from . import refusals
from .omissions import inexpressible, not_in_force, subject, without_effect, without_mirrors
from .state import PemFile, Secret, Variables, slug

_UNNAMED = "unnamed.invalid"  # stands for any registry that has no settings of its own


def unmanaged(name: str) -> Variables:
    return {"name": name, "state": "unmanaged"}


class Entries:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._files = runtime.plan.before
        self._tell = runtime.plan.add
        self._audit = audit_of(runtime)
        self._of_unnamed = runtime.route(self._files, _UNNAMED)
        self._speaks_http: dict[str, bool | None] = {}  # by URL

    def read(self) -> list[Variables]:
        runtime = self._runtime
        on_node = registries_with_settings(runtime, self._files)
        keys = [key for key in sorted(on_node) if not runtime.is_as_shipped(self._files, key)]
        unread = {name for edit in runtime.pending_edits() for name in edit.registries}
        routes = {key: runtime.route(self._files, key) for key in keys if _name_for(key) == key}
        self._ask_for_schemes(each for route in routes.values() for each in route)

        entries = {
            name: unmanaged(name) if name in unread else self._entry(name, route)
            for name, route in routes.items()
        }
        mirror_hosts = {endpoint.host for route in routes.values() for endpoint in route}
        for key in keys:
            name = _name_for(key)
            if key in routes or key in mirror_hosts:
                continue
            self._tell(
                inexpressible(f"the way in which the node spells {subject(key)}", _shown(key))
            )
            if name:
                entries.setdefault(name, unmanaged(name))
        if any(_is_special(each) for each in self._of_unnamed if each.serves(_UNNAMED)):
            self._tell(inexpressible("TLS settings or headers for every other registry"))
        self._foresee_refusals(entries, routes)
        return [entries[name] for name in sorted(entries)]

    def _foresee_refusals(self, entries: dict[str, Variables], routes: dict[str, Route]) -> None:
        on_new_node = {
            name: self._route_on_new_node(entry, routes[name])
            for name, entry in entries.items()
            if entry != unmanaged(name) and name != names.EVERY_OTHER
        }
        findings = list(refusals.of_broken_routes(self._runtime, on_new_node))
        for name, route in on_new_node.items():
            if entries[name].get("login_store") == "kubelet":
                findings += refusals.of_kubelet_login(self._runtime, name, route)
        for finding in findings:
            self._tell(finding)

    def _route_on_new_node(self, entry: Variables, route: Route) -> Route:
        if "mirrors" in entry:
            return route
        name = entry["name"]
        inherited = [each for each in self._of_unnamed if not each.serves(_UNNAMED)]
        own = [each for each in route if each.serves(name)]
        return (*inherited, *(own or [Endpoint(own_url(name))]))

    def _entry(self, name: str, written: Route) -> Variables:
        written = tuple(self._with_login_of_header(name, each) for each in written)
        if not self._is_usable(name, written):
            return unmanaged(name)
        route = self._audit.route_as_taken(name, None, written)
        own = [endpoint for endpoint in route if endpoint.serves(name)]
        mirrors = self._mirrors(name, written, route)
        has_fallback = bool(own)
        if name == names.EVERY_OTHER:
            has_fallback = any(endpoint.serves(_UNNAMED) for endpoint in self._of_unnamed)
        if not (mirrors or has_fallback):
            return unmanaged(name)

        entry: Variables = {"name": name}
        if own:
            entry |= self._own_access(name, own)
        needs_own_route = name == names.EVERY_OTHER or bool(entry.keys() - {"name"})
        entry |= self._own_login(name, own)
        differs = _mirror_urls(name, route) != _mirror_urls(_UNNAMED, self._of_unnamed)
        if mirrors is not None and (needs_own_route or differs):
            entry["mirrors"] = mirrors
        has_default_mirrors = name != names.EVERY_OTHER and _mirror_urls(_UNNAMED, self._of_unnamed)
        if not (mirrors or has_default_mirrors):
            entry.pop("mirrors", None)
        if not has_fallback and "mirrors" in entry:
            entry["fallback"] = False
        if len(entry) > 1:
            return entry
        if not names.is_loopback(name) and all(each == Endpoint(each.url) for each in written):
            self._tell(without_effect(name))
        return unmanaged(name)

    def _with_login_of_header(self, name: str, endpoint: Endpoint) -> Endpoint:
        """A header's login is sent first, so it counts before one in the runtime's own store."""
        others = tuple(each for each in endpoint.headers if each[0].lower() != "authorization")
        if others == endpoint.headers:
            return endpoint
        login = in_header(endpoint)
        if login is None:
            what = f"a login by token in a header, which {subject(name)} has"
            self._tell(inexpressible(what, endpoint.public_url))
        elif endpoint.login not in (None, login):
            what = f"a second login for {subject(endpoint.host)}, beside the one in its header"
            self._tell(inexpressible(what))
        return replace(endpoint, headers=others, login=login or endpoint.login)

    def _is_usable(self, name: str, route: Route) -> bool:
        words = subject(name)
        for endpoint in route:
            for what in endpoint.beyond_an_entry:
                self._tell(inexpressible(f"{what}, which {words} has", endpoint.public_url))
        missing = sorted({path for endpoint in route for path in endpoint.missing_files})
        if missing:
            what = f"the settings for {words}, which name files that are missing or unusable."
            self._tell(not_in_force(what, some_of(missing)))
        if not route and name != names.EVERY_OTHER:
            self._tell(inexpressible(f"that no pull from {words} is allowed"))
        return bool(route) and not missing

    # The registry itself

    def _own_access(self, name: str, attempts: list[Endpoint]) -> Variables:
        first = attempts[0]
        if first.public_url.split("/", 3)[3:] != ["v2"]:
            self._tell(inexpressible(f"the path at which {name} is asked", first.public_url))
        if names.is_loopback(name) and first.then_http:
            return {}  # every runtime tries both schemes there
        if not first.is_http and any(each.is_http for each in attempts):
            first = replace(first, then_http=True)
            self._ask_for_schemes([first])
        access = self._access(self._as_spoken(first))
        if names.is_loopback(name):
            return {"transport": "https"} | access
        return access

    def _own_login(self, name: str, attempts: list[Endpoint]) -> Variables:
        if name == names.EVERY_OTHER:
            return {}
        kept = next((each.login for each in attempts if each.login), None)
        sent = sent_login(self._runtime, self._files, name)
        keys = self._login(name, kept or sent)
        if keys and not kept and self._runtime.kubelet_logins:
            keys["login_store"] = "kubelet"
        return keys

    # Its mirrors

    def _mirrors(self, name: str, written: Route, route: Route) -> list[Variables] | None:
        """Return all of them or None, since a shorter list would tell a node to drop the rest."""
        mirrors: dict[str, Variables] = {}
        is_whole = all(each.resolves for each in written)
        is_past_registry = False
        for endpoint in route:
            if endpoint.serves(name):
                is_past_registry = True
            elif is_past_registry:
                what = f"a mirror that is asked only after {subject(name)} itself"
                self._tell(inexpressible(what, endpoint.public_url))
                is_whole = False
            elif not self._is_portable(name, endpoint):
                is_whole = False
            else:
                spoken = self._as_spoken(endpoint)
                url = short_url(spoken.url)
                access = {} if spoken.is_http else self._access(spoken)
                login = self._login(names.canonical(endpoint.host), endpoint.login)
                mirrors.setdefault(url, {"url": url} | access | login)
        if is_whole:
            return list(mirrors.values())
        self._tell(without_mirrors(name, list(mirrors)))
        return None

    def _is_portable(self, name: str, mirror: Endpoint) -> bool:
        """Without its headers a mirror only fails. Without the rest it may serve other images."""
        if replace(mirror, headers=()).beyond_an_entry:
            return False
        try:
            if names.mirror_url(mirror.url) == mirror.url:
                return True
        except BadInput:
            pass
        what = f"the URL of a mirror of {subject(name)}"
        self._tell(inexpressible(what, _shown(mirror.public_url)))
        return False

    # One host

    def _ask_for_schemes(self, endpoints: Iterable[Endpoint]) -> None:
        """Where the node tries both schemes, only the server can say which another node needs."""
        specs: dict[str, ProbeSpec] = {
            each.url: {"url": with_scheme(each.public_url, "https"), "verify": False}
            for each in endpoints
            if (each.then_http or each.or_https) and _is_askable(each)
        }
        if not self._runtime.plan.settings.prove:
            return
        for url, result in zip(specs, run_probes(self._runtime, list(specs.values())), strict=True):
            if result["code"] == Code.HTTP_REGISTRY:
                self._speaks_http[url] = True
            elif got_through(result) or result["code"] == Code.CLIENT_CERTIFICATE:
                self._speaks_http[url] = False

    def _as_spoken(self, endpoint: Endpoint) -> Endpoint:
        speaks_http = self._speaks_http.get(endpoint.url)
        if endpoint.or_https and speaks_http is False:
            return replace(endpoint.or_https, url=with_scheme(endpoint.url, "https"))
        if endpoint.then_http and speaks_http is None:
            message = (
                f"The node tries {subject(endpoint.host)} over HTTPS and then over plain HTTP, "
                "and it is not known which it speaks. It is exported with HTTPS."
            )
            fix = "Export again while it answers, with proofs on."
            self._tell(Finding(Code.NOT_EXPORTED, "warning", message, fix))
        return endpoint.as_http() if endpoint.then_http and speaks_http else endpoint

    def _access(self, endpoint: Endpoint) -> Variables:
        if endpoint.is_http:
            return {"transport": "http"}
        access: Variables = {}
        host = subject(endpoint.host)
        if not endpoint.verify:
            access["transport"] = "unverified"
        elif endpoint.ca:
            cas = sorted(set(self._files_of(endpoint.ca, host)), key=lambda file: file.stem)
            if cas:
                access["ca"] = _one_or_all(cas)
        pair = ClientPair.in_text(endpoint.client)
        if pair:
            chain = list(self._files_of(pair.certificate, host))
            purpose = f"The private key of {chain[0].path}, as PEM text or the path of a file"
            access["client_cert"] = _one_or_all(chain)
            access["client_key"] = Secret(purpose, f"key_{chain[0].stem}", pair.key, is_key=True)
        elif endpoint.client:
            self._tell(not_in_force(f"the client certificate for {host}, which cannot be read."))
        return access

    def _files_of(self, pem: str, host: str) -> Iterator[PemFile]:
        try:
            yield from map(PemFile.of, certificates_in(pem.encode()))
        except BadInput:
            self._tell(inexpressible(f"a certificate for {host} that nodemend cannot read"))

    def _login(self, host: str, login: Login | None) -> Variables:
        if login is None:
            return {}
        username = login.username
        is_plain = username.isprintable() and username == username.strip() and ":" not in username
        if not (username and login.password and is_plain):
            self._tell(inexpressible(f"the form that the login for {subject(host)} has"))
            return {}
        purpose = f"The password of {username} at {host}"
        stem = f"{slug(host)}_{slug(username)}"
        return {"username": username, "password": Secret(purpose, stem, login.password)}


def _name_for(key: str) -> str | None:
    return key if key == names.EVERY_OTHER else names.valid_registry(key)


def _shown(key: str) -> str:
    return Endpoint(key if "://" in key else f"://{key}").public_url.removeprefix("://")[:200]


def _is_askable(endpoint: Endpoint) -> bool:
    try:
        names.mirror_url(endpoint.url)
    except BadInput:
        return False
    return not names.is_loopback(endpoint.host) or endpoint.url != own_url(endpoint.host)


def _is_special(endpoint: Endpoint) -> bool:
    return endpoint.is_secured or endpoint.transport != "https"


def _mirror_urls(name: str, route: Route) -> list[str]:
    return [endpoint.url for endpoint in route if not endpoint.serves(name)]


def _one_or_all(files: list[PemFile]) -> PemFile | list[PemFile]:
    return files[0] if len(files) == 1 else files
