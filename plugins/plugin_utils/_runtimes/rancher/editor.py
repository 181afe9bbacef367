"""Wanted registries, written into registries.yaml."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ..._core import names, tables
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.registry import Access, Login, Registry, by_host
from ..._core.route import short_url, with_scheme
from ..._formats.yaml import yaml_file
from ..interface.runtime import Runtime
from ..shared import logins
from ..shared.certs_directory import pem_text
from . import sharing
from .options import Options
from .registries_file import LOGIN_FIELDS, NO_FALLBACK, RegistriesFile, api_root, paths_in, stored_login


class Editor:
    def __init__(self, runtime: Runtime, options: Options) -> None:
        self._runtime = runtime
        self._files = runtime.plan.files
        self._options = options
        self._file = RegistriesFile(self._files, options)
        self._gains_secret = False

    def apply(self, registries: Sequence[Registry]) -> None:
        file = self._file
        for registry in registries:
            if registry.absent:
                self._remove(registry.name)
        present = sorted(
            (each for each in registries if not each.absent),
            key=lambda each: each.name != names.EVERY_OTHER,
        )
        earlier = dict(file.entry("mirrors", names.EVERY_OTHER))
        was_apart = {each.name: file.has_hosts_file(each.name) for each in present}
        had_fallback = {
            each.name: any(one.serves(each.name) for one in file.route(each.name))
            for each in present
        }
        for host, access in by_host(present).items():
            self._set_tls(host, access)
            self._set_login(host, access)
        for registry in present:
            # As on containerd: a login alone leaves a registry under "*", with whatever this run makes of that.
            inherited = (
                earlier if registry.access.changes_tls else file.entry("mirrors", names.EVERY_OTHER)
            )
            is_apart = was_apart[registry.name] or registry.name == names.EVERY_OTHER
            self._set_route(registry, None if is_apart else inherited, had_fallback[registry.name])
            self._keep_sharing(registry.name, was_apart[registry.name])
            self._warn_of_plain_loopback(registry)
        sharing.guard_sharing(self._runtime.plan, self._options, file)
        self._files.save(file.path, yaml_file, file.data, secret=self._gains_secret)

    @cached_property
    def _shares_images(self) -> bool:
        return sharing.is_on(self._runtime.plan.before, self._options)

    def _keep_sharing(self, name: str, was_apart: bool) -> None:
        """Its first setting takes a registry out from under "*", and so away from the embedded mirror."""
        mirrors = self._file.section("mirrors")
        leaves_every_other = (
            names.EVERY_OTHER in mirrors and not was_apart and self._file.has_hosts_file(name)
        )
        if (
            leaves_every_other
            and name not in mirrors
            and not names.is_loopback(name)
            and self._shares_images
        ):
            self._put(("mirrors", name), {})

    def _warn_of_plain_loopback(self, registry: Registry) -> None:
        name = registry.name
        if registry.access.transport != "https":
            return
        if any(endpoint.is_http and endpoint.serves(name) for endpoint in self._file.route(name)):
            message = f"{self._runtime.name} also accepts plain HTTP from {name}, as from any such port on loopback."
            self._runtime.plan.warn(
                Code.IGNORED_CONFIG, message, "Use port 443, or another address of the node."
            )

    def _remove(self, name: str) -> None:
        for host in names.spellings(name):
            for section in ("mirrors", "configs", "auths"):
                self._discard(section, host)
        self._delete_stored(names.api_host(name), "ca.crt", "client.cert", "client.key")

    def _discard(self, *key: str) -> None:
        """Remove a key, and the mappings that held nothing else."""
        parent = tables.get(self._file.data, key[:-1])
        if isinstance(parent, dict) and key[-1] in parent:
            del parent[key[-1]]
            if not parent and key[:-1]:
                self._discard(*key[:-1])

    def _set_route(
        self, registry: Registry, inherited: dict[str, Any] | None, had_fallback: bool
    ) -> None:
        """`inherited` is the entry "*", for a registry that has had no settings of its own to hide it."""
        file, name = self._file, registry.name
        if (
            name == names.DOCKER_HUB
            and file.tls(names.DOCKER_HUB_API)
            and not file.has_hosts_file(name)
        ):
            self._put(("mirrors", name), file.entry("mirrors", name))
        current = file.endpoints(name)
        is_routed = (
            registry.access.transport == "http"
            or registry.mirrors is not None
            or registry.fallback is not None
        )
        borrows = (
            inherited is not None
            and registry.mirrors is None
            and (is_routed or file.has_hosts_file(name))
        )
        borrowed = (
            [str(each) for each in (inherited or {}).get("endpoint") or ()] if borrows else []
        )
        wanted = self._wanted_endpoints(registry, borrowed + current, had_fallback)
        if wanted != current:
            self._set_endpoints(name, wanted)
            if borrowed and inherited and inherited.get("rewrite"):
                self._put(("mirrors", name, "rewrite"), dict(inherited["rewrite"]))
        if (
            registry.mirrors == ()
            and file.endpoints(names.EVERY_OTHER)
            and not file.has_hosts_file(name)
        ):
            # Any setting at all takes a registry out from under "*".
            self._put(("configs", name, "tls", "insecure_skip_verify"), False)
        if registry.fallback is False:
            self._require_no_fallback(name)
        if registry.mirrors and file.entry("mirrors", name).get("rewrite"):
            message = (
                f"{name} has `rewrite` rules on this node, which apply to each of its mirrors."
            )
            self._runtime.plan.note(
                Code.REWRITE, message, f"They were left as they are, in {file.path}."
            )

    def _wanted_endpoints(
        self, registry: Registry, current: list[str], had_fallback: bool
    ) -> list[str]:
        name, transport = registry.name, registry.access.transport
        own = [each for each in current if names.host_of(each) in names.spellings(name)]
        wanted = list(current)
        if registry.mirrors is not None:
            written = {api_root(each): each for each in current}
            wanted = [
                written.get(mirror.url, short_url(mirror.url)) for mirror in registry.mirrors
            ] + own
        if registry.fallback is False:
            return [each for each in wanted if each not in own]
        has_fallback = bool(registry.fallback or had_fallback or registry.mirrors == ())
        if name == names.EVERY_OTHER:
            if registry.fallback and self._file.cuts_fallback:
                raise self._runtime.unsupported(
                    'fall back from "*" to each registry', f"Turn `{NO_FALLBACK}` off."
                )
            return wanted
        if not has_fallback:
            if transport == "http" or registry.access.needs_tls_settings:
                message = f"{self._file.path} sends every pull from {name} elsewhere, so its settings would not count."
                raise Refusal(
                    Code.IGNORED_CONFIG,
                    message,
                    "Add `fallback: true`, or give the settings to the mirror.",
                )
            return wanted
        scheme = {"http": "http", "https": "https", "unverified": "https"}.get(transport or "")
        if scheme:
            wanted = [_spoken_as(each, scheme) if each in own else each for each in wanted]
        default = api_root(name)
        is_cut = wanted and self._file.cuts_fallback and name not in self._file.section("configs")
        if not own and (is_cut or _spoken_as(default, scheme) != default):
            wanted.append(short_url(_spoken_as(default, scheme)))
        return wanted

    def _set_endpoints(self, name: str, endpoints: list[str]) -> None:
        if endpoints:
            self._put(("mirrors", name, "endpoint"), endpoints)
        elif name == names.DOCKER_HUB and self._file.tls(names.DOCKER_HUB_API):
            # An empty entry ties Docker Hub to its settings.
            self._file.entry("mirrors", name).pop("endpoint", None)
        elif self._shares_images or not self._options.is_server:
            # An empty entry still shares the registry's images. An agent learns of that option only when it starts.
            self._file.entry("mirrors", name).pop("endpoint", None)
        else:
            self._discard("mirrors", name, "endpoint")

    def _require_no_fallback(self, name: str) -> None:
        if not self._file.endpoints(name):
            message = f"{name} has no mirror on this node, so `fallback: false` would leave nothing to pull from."
            raise Refusal(Code.BAD_INPUT, message, "Give its `mirrors` too.")
        if not self._file.cuts_fallback:
            way_out = f"To cut off every registry that has mirrors, set `{NO_FALLBACK}: true` in {self._options.config}."
            raise self._runtime.unsupported("express `fallback: false` for one registry", way_out)
        if not self._file.lacks_fallback(name):
            way_out = f"Take {name} out of `configs` in {self._file.path}, or its own settings out of the entry."
            raise self._runtime.unsupported(
                "cut off a registry that has TLS settings or a login of its own", way_out
            )

    def _put(self, key: tables.Key, value: Any) -> None:
        tables.put(self._file.data, key, value)

    def _set_tls(self, host: str, access: Access) -> None:
        place, tls = ("configs", self._file.config_key(host), "tls"), self._file.tls(host)
        if access.transport == "unverified":
            self._put((*place, "insecure_skip_verify"), True)
        elif access.transport == "https" and tls.get("insecure_skip_verify"):
            self._discard(*place, "insecure_skip_verify")
        if access.ca and access.ca not in pem_text(self._files, paths_in(tls, "ca_file")):
            self._put((*place, "ca_file"), self._store(host, "ca.crt", access.ca))
        if access.client and access.client.pem != pem_text(
            self._files, paths_in(tls, "cert_file", "key_file")
        ):
            self._put(
                (*place, "cert_file"), self._store(host, "client.cert", access.client.certificate)
            )
            self._put((*place, "key_file"), self._store(host, "client.key", access.client.key))
        if "ca" in access.remove:
            self._discard(*place, "ca_file")
            self._delete_stored(host, "ca.crt")
        if "client_cert" in access.remove:
            self._discard(*place, "cert_file")
            self._discard(*place, "key_file")
            self._delete_stored(host, "client.cert", "client.key")

    def _tls_directory(self, host: str) -> str:
        """Not in certs.d, whose directories each start deletes."""
        return f"{self._options.home}/registry-tls/{host}"

    def _store(self, host: str, name: str, pem: str) -> str:
        path = f"{self._tls_directory(host)}/{name}"
        self._files.write(path, pem, secret=name.endswith(".key"))
        return path

    def _delete_stored(self, host: str, *stored: str) -> None:
        """Only our own files, and only those that no other entry has come to name."""
        directory = self._tls_directory(host)
        tables_in_use = [
            self._file.entry("configs", each).get("tls") or {}
            for each in self._file.section("configs")
        ]
        in_use = {
            path
            for tls in tables_in_use
            for path in paths_in(tls, "ca_file", "cert_file", "key_file")
        }
        for path in {f"{directory}/{name}" for name in stored} - in_use:
            self._files.delete(path)
        if not self._files.names(directory):
            self._files.delete_directory(directory)

    def _set_login(self, host: str, access: Access) -> None:
        spellings = sorted(names.spellings(host), key=host.__ne__)
        places = [
            *(("configs", each, "auth") for each in spellings),
            *(("auths", each) for each in spellings),
        ]
        found = {place: auth for place in places if (auth := tables.get(self._file.data, place))}
        if access.login:
            kubelet = self._runtime.kubelet_logins
            stored = next(filter(None, map(stored_login, found.values())), None)
            sent = kubelet.get(self._files, names.canonical(host)) if kubelet else None
            login = logins.completed(access.login, stored or sent, host)
            for place, auth in {("configs", host, "auth"): {}, **found}.items():
                if stored_login(auth) != login:
                    self._put(place, _with_login(auth, login))
                    self._gains_secret = True
        elif "login" in access.remove:
            for place in found:
                self._discard(*place)


def _with_login(auth: dict[str, Any], login: Login) -> dict[str, Any]:
    is_encoded = auth.get("auth") and not auth.get("username")
    new = (
        {"auth": logins.encode(login)}
        if is_encoded
        else {"username": login.username, "password": login.password}
    )
    return {
        key: value for key, value in auth.items() if key in new or key not in LOGIN_FIELDS
    } | new


def _spoken_as(endpoint: str, scheme: str | None) -> str:
    return (
        endpoint
        if not scheme or api_root(endpoint).startswith(f"{scheme}://")
        else with_scheme(endpoint, scheme)
    )
