"""Editing the legacy tables of config.toml, and the certificates that they name."""

from __future__ import annotations

from ....module_utils._files import Json
from ..._core import names
from ..._core.registry import Access, Registry
from ..._core.route import short_url, with_scheme, without_path
from ..._planning.draft import Draft
from ..shared.certs_directory import pem_text, trusts
from .config import Config
from .legacy import Legacy, api_root, ends_in_lone_slash, is_asked_to_mend
from .schema import REGISTRY


class LegacyEditor:
    """It decides on the tables as they stood when it was made, and not on its own edits."""

    def __init__(self, files: Draft, config: Config) -> None:
        self._files = files
        self._config = config
        self._binary = config.binary
        self._legacy = Legacy(files, config)

    def set_registry(self, registry: Registry, inherited: list[str]) -> None:
        """Edit a registry's tables. `inherited` are the endpoints that "*" gave it so far."""
        self._set_endpoints(registry, inherited)
        if self._binary < (2,):
            for host, access in registry.hosts.items():
                self._set_tls(host, access)

    def remove_registry(self, name: str) -> None:
        for host in names.spellings(name):
            self._config.remove_registry_entry("mirrors", host)
            self._config.remove_registry_entry("configs", host)
        self._files.delete_directory(self._tls_directory(names.api_host(name)))

    def remove_routing(self) -> None:
        """Remove all that cannot stand beside `config_path`. Logins stay."""
        for name in self._legacy.mirrors:
            self._config.remove_registry_entry("mirrors", name)
        for host in self._legacy.configs:
            self._config.remove_registry_entry("configs", host, "tls")

    # Endpoints

    def _set_endpoints(self, registry: Registry, inherited: list[str]) -> None:
        name = registry.name
        in_force = self._legacy.endpoints(name)
        has_entry = name in self._legacy.mirrors
        # A new entry hides "*", so it starts with what that gave.
        current = in_force if has_entry else inherited
        wanted = self._wanted_endpoints(registry, current)
        escapes_every_other = registry.mirrors is not None and wanted != in_force
        if wanted == current and not escapes_every_other:
            return

        hides_every_other = name != names.EVERY_OTHER and names.EVERY_OTHER in self._legacy.mirrors
        if wanted or hides_every_other:
            self._config.set((*REGISTRY, "mirrors", name, "endpoint"), wanted)
        else:
            self._config.remove_registry_entry("mirrors", name)

    def _wanted_endpoints(self, registry: Registry, current: list[str]) -> list[str]:
        wanted = []
        for endpoint in current:
            if is_asked_to_mend(endpoint, registry):
                wanted.append(endpoint.rstrip("/"))
            elif "path" in registry.access.remove and names.serves(endpoint, registry.name):
                wanted.append(without_path(endpoint))
            else:
                wanted.append(endpoint)
        upstream = [endpoint for endpoint in wanted if names.serves(endpoint, registry.name)]
        if registry.mirrors is not None:
            spellings = self._spellings(current)
            urls = [mirror.url for mirror in registry.mirrors]
            wanted = [spellings.get(url, short_url(url)) for url in urls] + upstream
        wanted = self._with_transport(wanted, upstream, registry)

        if wanted == current:
            return current  # a repeated endpoint is no reason for an edit
        return list(dict.fromkeys(wanted))

    def _spellings(self, endpoints: list[str]) -> dict[str, str]:
        """Return how each working endpoint is written, by its API root."""
        spellings = {}
        for endpoint in endpoints:
            if not ends_in_lone_slash(endpoint):
                spellings[api_root(endpoint, self._binary)] = endpoint
        return spellings

    def _with_transport(
        self, endpoints: list[str], upstream: list[str], registry: Registry
    ) -> list[str]:
        """Return the endpoints with the wanted scheme in those of the registry itself."""
        name = registry.name
        transport = registry.access.transport
        if transport == "http":
            if not upstream:
                return [*endpoints, f"http://{names.api_host(name)}"]
            if not api_root(upstream[0], self._binary).startswith("http://"):
                return _with_scheme_in(endpoints, upstream, "http")
        elif transport in ("https", "unverified"):
            if upstream:
                return _with_scheme_in(endpoints, upstream, "https")
            if names.is_loopback(name):
                return [*endpoints, f"https://{name}"]
        return endpoints

    # TLS

    def _set_tls(self, host: str, access: Access) -> None:
        current = self._legacy.tls.get(host, {})
        wanted = dict(current)
        if access.transport == "http" and self._binary < (1, 4):
            wanted = {}
        elif access.transport == "unverified":
            wanted["insecure_skip_verify"] = True
        elif access.transport == "https" and wanted.get("insecure_skip_verify"):
            del wanted["insecure_skip_verify"]
        self._add_certificates(host, access, wanted)
        if "ca" in access.remove:
            self._remove_files(host, wanted, "ca_file")
        if "client_cert" in access.remove:
            self._remove_files(host, wanted, "cert_file", "key_file")

        table = (*REGISTRY, "configs", host, "tls")
        for key in current.keys() - wanted.keys():
            self._config.remove((*table, key))
        for key, value in wanted.items():
            if current.get(key) != value:
                self._config.set((*table, key), value)
        if current and not wanted:
            self._config.remove_registry_entry("configs", host, "tls")

    def _add_certificates(self, host: str, access: Access, tls: Json) -> None:
        if access.ca:
            paths = self._legacy.paths(tls, "ca_file")
            is_borrowed = not any(self._is_ours(host, path) for path in paths)
            if not trusts(pem_text(self._files, paths), access.ca, among_others=is_borrowed):
                tls["ca_file"] = self._store(host, "ca.crt", access.ca)
        if access.client:
            paths = self._legacy.paths(tls, "cert_file", "key_file")
            if not access.client.is_in(pem_text(self._files, paths)):
                tls["cert_file"] = self._store(host, "client.cert", access.client.certificate)
                tls["key_file"] = self._store(host, "client.key", access.client.key, secret=True)

    def _remove_files(self, host: str, tls: Json, *keys: str) -> None:
        for path in self._legacy.paths(tls, *keys):
            if self._is_ours(host, path):
                self._files.delete(path)
        for key in keys:
            tls.pop(key, None)

    def _store(self, host: str, name: str, pem: str, *, secret: bool = False) -> str:
        path = f"{self._tls_directory(host)}/{name}"
        self._files.write(path, pem, secret=secret)
        return path

    def _is_ours(self, host: str, path: str) -> bool:
        # A file elsewhere may be shared, so it is never overwritten or removed.
        return path.startswith(f"{self._tls_directory(host)}/")

    def _tls_directory(self, host: str) -> str:
        return f"{self._config.layout.tls_directory}/{host}"


def _with_scheme_in(endpoints: list[str], chosen: list[str], scheme: str) -> list[str]:
    changed = {endpoint: with_scheme(endpoint, scheme) for endpoint in chosen}
    return [changed.get(endpoint, endpoint) for endpoint in endpoints]
