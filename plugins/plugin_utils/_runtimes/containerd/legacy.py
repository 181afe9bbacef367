"""The `mirrors` and `configs.*.tls` tables of config.toml."""

from __future__ import annotations

import re
from typing import Any

from ..._core import names
from ..._core.registry import Access, Registry
from ..._core.route import Endpoint, Route, own_url, short_url, with_scheme
from ..._core.versions import Version
from ..._planning.draft import Draft
from ..shared.certs_directory import pem_text, trusts
from .config import REGISTRY, Config


def api_root(endpoint: str, binary: Version) -> str:
    host = names.host_of(endpoint)
    scheme, separator, rest = endpoint.partition("://")
    if not separator:
        scheme, rest = "http" if names.is_loopback(host) else "https", endpoint
    path = rest.partition("/")[2].rstrip("/") if binary >= (1, 3) else ""
    return f"{scheme}://{host}/{path or 'v2'}"


def ends_in_lone_slash(endpoint: str) -> bool:
    """containerd takes the slash for a path, and asks such a mirror without /v2."""
    return bool(re.fullmatch(r"(?:\w+://)?[^/]+/+", endpoint))


def serves(endpoint: str, name: str) -> bool:
    return names.host_of(endpoint) in names.spellings(name)


def _is_misspelt(endpoint: str, name: str) -> bool:
    return ends_in_lone_slash(endpoint) and serves(endpoint, name)


def is_asked_to_mend(endpoint: str, registry: Registry) -> bool:
    """Naming a registry mends its own dead endpoint. Docker Hub's over HTTP also needs a transport."""
    weakens_hub = registry.name == names.DOCKER_HUB and endpoint.startswith("http://")
    return _is_misspelt(endpoint, registry.name) and not (
        weakens_hub and registry.access.transport is None
    )


def implicit_endpoint(name: str, binary: Version) -> Endpoint:
    """Where a pull goes when nothing says otherwise. Loopback registries need no settings from 1.4 on."""
    relaxed = names.is_loopback(name) and binary >= (1, 4)
    return Endpoint(own_url(name), verify=not relaxed, then_http=relaxed)


def remove_entry(config: Config, *key: str) -> None:
    """Remove something below `registry`, and a host's `configs` table if that leaves it empty."""
    if config.get((*REGISTRY, *key)) is None:
        return
    config.remove((*REGISTRY, *key))
    if key[0] == "configs" and config.get((*REGISTRY, *key[:2])) == {}:
        config.remove((*REGISTRY, *key[:2]))


class Legacy:
    def __init__(self, files: Draft, config: Config) -> None:
        self._files = files
        self._config = config
        self._binary = config.binary
        self._table: dict[str, Any] = config.get(REGISTRY) or {}

    @property
    def mirrors(self) -> dict[str, Any]:
        return dict(self._table.get("mirrors", {}))

    @property
    def tls(self) -> dict[str, dict[str, Any]]:
        """By the host that is contacted. Only 1.3 to 1.7 read these."""
        configs = self._table.get("configs", {}) if (1, 3) <= self._binary < (2,) else {}
        return {host: each["tls"] for host, each in configs.items() if "tls" in each}

    @property
    def is_in_use(self) -> bool:
        return bool(self.mirrors or self.tls)

    def endpoints(self, name: str) -> list[str]:
        """As written. The registry itself follows them, unless it is among them."""
        mirrors = self._table.get("mirrors", {})
        entry = mirrors.get(
            name, mirrors.get(names.EVERY_OTHER, {}) if self._binary >= (1, 3) else {}
        )
        return [str(endpoint) for endpoint in entry.get("endpoint", ())]

    def misspells(self, name: str) -> bool:
        """The registry's own endpoint looks right, and cannot work."""
        return any(_is_misspelt(each, name) for each in self.endpoints(name))

    def appends_upstream(self, name: str) -> bool:
        is_listed = any(names.host_of(endpoint) == name for endpoint in self.endpoints(name))
        return name != names.EVERY_OTHER and not is_listed

    def route(self, name: str) -> Route:
        found = [Endpoint(api_root(endpoint, self._binary)) for endpoint in self.endpoints(name)]
        if self.appends_upstream(name):
            found.append(implicit_endpoint(name, self._binary))
        tls = self.tls
        return tuple(
            self._with_tls(each, tls[each.host]) if each.host in tls else each for each in found
        )

    def _with_tls(self, endpoint: Endpoint, tls: dict[str, Any]) -> Endpoint:
        if endpoint.is_http:
            return endpoint
        ca, client = self._paths(tls, "ca_file"), self._paths(tls, "cert_file", "key_file")
        return Endpoint(
            endpoint.url,
            verify=endpoint.verify and not tls.get("insecure_skip_verify"),
            then_http=endpoint.then_http,
            ca=pem_text(self._files, ca),
            client=pem_text(self._files, client),
            missing_files=tuple(path for path in ca + client if self._files.content(path) is None),
        )

    def _paths(self, tls: dict[str, Any], *keys: str) -> list[str]:
        return [self._config.layout.path(str(tls[key])) for key in keys if tls.get(key)]

    def remove_registry(self, name: str) -> None:
        for host in names.spellings(name):
            remove_entry(self._config, "mirrors", host)
            remove_entry(self._config, "configs", host)
        self._files.delete_directory(self._tls_directory(names.api_host(name)))

    def remove_routing(self) -> None:
        """Everything that cannot stand beside `config_path`."""
        for name in self.mirrors:
            remove_entry(self._config, "mirrors", name)
        for host in self._table.get("configs", {}):
            remove_entry(self._config, "configs", host, "tls")

    def set_registry(self, registry: Registry, inherited: list[str]) -> None:
        """`inherited` are the endpoints that "*" gave this registry, which an entry of its own would hide."""
        name = registry.name
        has_entry = name in self._table.get("mirrors", {})
        current = self.endpoints(name) if has_entry else inherited
        wanted = self._wanted_endpoints(registry, current)
        if wanted != current or (
            registry.mirrors is not None and not has_entry and self.endpoints(name) != wanted
        ):
            hides_every_other = name != names.EVERY_OTHER and names.EVERY_OTHER in self._table.get(
                "mirrors", {}
            )
            if wanted or hides_every_other:
                self._config.set((*REGISTRY, "mirrors", name, "endpoint"), wanted)
            else:
                remove_entry(self._config, "mirrors", name)
        for host, access in registry.hosts.items():
            if self._binary < (2,):
                self._set_tls(host, access)

    def _wanted_endpoints(self, registry: Registry, current: list[str]) -> list[str]:
        name, transport = registry.name, registry.access.transport
        wanted = [
            each.rstrip("/") if is_asked_to_mend(each, registry) else each for each in current
        ]
        own = [each for each in wanted if serves(each, name)]
        if registry.mirrors is not None:
            written = {
                api_root(each, self._binary): each
                for each in current
                if not ends_in_lone_slash(each)
            }
            wanted = [
                written.get(mirror.url, short_url(mirror.url)) for mirror in registry.mirrors
            ] + own
        is_http = [api_root(each, self._binary).startswith("http://") for each in own]
        if transport == "http" and not any(is_http[:1]):
            wanted = [with_scheme(each, "http") if each in own else each for each in wanted]
            wanted += [] if own else [f"http://{names.api_host(name)}"]
        elif transport in ("https", "unverified"):
            wanted = [with_scheme(each, "https") if each in own else each for each in wanted]
            wanted += [f"https://{name}"] if not own and names.is_loopback(name) else []
        return list(dict.fromkeys(wanted)) if wanted != current else current

    def _set_tls(self, host: str, access: Access) -> None:
        current = self.tls.get(host, {})
        tls = {
            key: value
            for key, value in current.items()
            if access.transport != "http" or self._binary >= (1, 4)
        }
        if access.transport == "unverified":
            tls["insecure_skip_verify"] = True
        elif access.transport == "https" and tls.get("insecure_skip_verify"):
            del tls["insecure_skip_verify"]
        ca_paths = self._paths(tls, "ca_file")
        is_borrowed = not any(self._is_ours(host, path) for path in ca_paths)
        if access.ca and not trusts(
            pem_text(self._files, ca_paths), access.ca, among_others=is_borrowed
        ):
            tls["ca_file"] = self._store(host, "ca.crt", access.ca)
        if access.client and access.client.pem != pem_text(
            self._files, self._paths(tls, "cert_file", "key_file")
        ):
            tls["cert_file"] = self._store(host, "client.cert", access.client.certificate)
            tls["key_file"] = self._store(host, "client.key", access.client.key)
        for removed, keys in (("ca", ("ca_file",)), ("client_cert", ("cert_file", "key_file"))):
            for key in keys if removed in access.remove else ():
                for path in self._paths(tls, key):
                    if self._is_ours(host, path):
                        self._files.delete(path)
                tls.pop(key, None)
        for key in current.keys() - tls.keys():
            self._config.remove((*REGISTRY, "configs", host, "tls", key))
        for key, value in tls.items():
            if current.get(key) != value:
                self._config.set((*REGISTRY, "configs", host, "tls", key), value)
        if current and not tls:
            remove_entry(self._config, "configs", host, "tls")

    def _tls_directory(self, host: str) -> str:
        return f"{self._config.layout.tls_directory}/{host}"

    def _is_ours(self, host: str, path: str) -> bool:
        """A file elsewhere may be shared, so it is never overwritten or removed."""
        return path.startswith(f"{self._tls_directory(host)}/")

    def _store(self, host: str, name: str, pem: str) -> str:
        path = f"{self._tls_directory(host)}/{name}"
        self._files.write(path, pem, secret=name.endswith(".key"))
        return path
