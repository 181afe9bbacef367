"""registries.yaml, and the routes that k3s and RKE2 generate from it."""

from __future__ import annotations

from dataclasses import replace

from ....module_utils._files import Json
from ..._core import names, tables
from ..._core.registry import Login
from ..._core.route import Endpoint, Route
from ..._formats.yaml import yaml_file
from ..._planning.draft import Draft
from ..shared import logins
from ..shared.certs_directory import pem_text
from . import schema
from .options import Options
from .rewrites import Rewrites, RewritingEndpoint

NO_FALLBACK = "disable-default-registry-endpoint"


class RegistriesFile:
    """Each name in `mirrors` or `configs` that has any setting gets a hosts.toml of its own.

    From then on, the entry "*" no longer applies to it.
    """

    def __init__(self, files: Draft, options: Options) -> None:
        self._files = files
        self.path = options.registries_path
        self.cuts_fallback = options.is_on(NO_FALLBACK)
        self.data = files.load(self.path, yaml_file)
        schema.require_shape(self.path, self.data)

    # What is written in it

    def section(self, name: str) -> Json:
        return self.data.get(name) or {}

    def entry(self, section: str, name: str) -> Json:
        return self.section(section).get(name) or {}

    def registries(self) -> set[str]:
        keys = [*self.section("mirrors"), *self.section("configs")]
        return {names.canonical(key) for key in keys}

    def unknown_keys(self) -> list[str]:
        return schema.unknown_keys(self.data)

    def endpoints(self, name: str) -> list[str]:
        return endpoints_in(self.entry("mirrors", name))

    def rewrites(self, name: str) -> Rewrites:
        rules = self.entry("mirrors", name).get("rewrite") or {}
        return tuple((pattern, str(replacement)) for pattern, replacement in rules.items())

    def config_key(self, host: str) -> str:
        """Return the key in `configs` for a host's TLS settings. Docker Hub can have two."""
        configs = self.section("configs")
        if host == names.DOCKER_HUB_API and host not in configs and names.DOCKER_HUB in configs:
            return names.DOCKER_HUB
        return host

    def tls(self, host: str) -> Json:
        return self.entry("configs", self.config_key(host)).get("tls") or {}

    def login(self, host: str) -> Login | None:
        # containerd looks under the host that it contacts, so one under docker.io is never sent.
        return stored_login(self.entry("configs", host).get("auth") or {})

    # Editing `data`, which the caller then saves

    def put(self, key: tables.Key, value: object) -> None:
        tables.put(self.data, key, value)

    def discard(self, key: tables.Key) -> None:
        """Remove a key, and the mappings that held nothing else."""
        parent_key = key[:-1]
        parent = tables.get(self.data, parent_key)
        if not isinstance(parent, dict) or key[-1] not in parent:
            return
        del parent[key[-1]]
        if parent_key and not parent:
            self.discard(parent_key)

    # What is generated from it

    def lacks_fallback(self, name: str) -> bool:
        """Return whether pulls stop at the listed endpoints, short of the registry itself."""
        if not self.cuts_fallback:
            return False
        return name in self.section("mirrors") and name not in self.section("configs")

    def has_hosts_file(self, name: str) -> bool:
        urls = self._api_roots(name)
        if name in self.section("configs"):
            config = self.entry("configs", name)
        elif name in self.section("mirrors") and not self.lacks_fallback(name):
            config = self.entry("configs", names.api_host(name))
        else:
            return bool(urls)

        if config.get("tls") is not None or config.get("auth") is not None:
            return True
        if urls and self.rewrites(name):
            return True
        return any(url != api_root(name) for url in urls)

    def route(self, name: str) -> Route:
        source = name if self.has_hosts_file(name) else names.EVERY_OTHER
        urls = self._api_roots(source)
        rewrites = self.rewrites(source)
        endpoints = [self._endpoint(url, self.tls(names.host_of(url)), rewrites) for url in urls]
        fallback = self._fallback(name, source, urls)
        if fallback:
            endpoints.append(fallback)
        return tuple(dict.fromkeys(endpoints))

    def _api_roots(self, name: str) -> list[str]:
        return [api_root(endpoint) for endpoint in self.endpoints(name)]

    def _fallback(self, name: str, source: str, listed_urls: list[str]) -> Endpoint | None:
        """Return the registry itself, if it is tried after what the entry `source` lists."""
        if name == names.EVERY_OTHER:
            return None
        if listed_urls and self.lacks_fallback(source):
            return None

        url = api_root(name)
        if source == name:
            if url in listed_urls:
                return None
            return self._endpoint(url, self.tls(names.api_host(name)))
        if names.is_loopback(name):
            login = self.login(name)
            return Endpoint(f"https://{name}/v2", verify=False, then_http=True, login=login)
        return self._endpoint(url, self.tls(names.EVERY_OTHER))

    def _endpoint(self, url: str, tls: Json, rewrites: Rewrites = ()) -> Endpoint:
        endpoint = Endpoint(url, login=self.login(names.host_of(url)))
        if rewrites:
            endpoint = RewritingEndpoint(url=url, login=endpoint.login, rewrites=rewrites)
        if endpoint.is_http:
            return endpoint

        ca_paths = paths_in(tls, "ca_file")
        client_paths = paths_in(tls, "cert_file", "key_file")
        missing = [path for path in ca_paths + client_paths if self._files.content(path) is None]
        return replace(
            endpoint,
            verify=tls.get("insecure_skip_verify") is not True,
            ca=pem_text(self._files, ca_paths),
            client=pem_text(self._files, client_paths),
            missing_files=tuple(missing),
        )


def api_root(endpoint: str) -> str:
    """Return the URL that an endpoint stands for. It may leave out its scheme and its path."""
    scheme, separator, location = endpoint.rpartition("://")
    host = names.host_of(location)
    path = location.partition("/")[2].rstrip("/")
    if not separator:
        scheme = _default_scheme(host)
    if host == names.DOCKER_HUB:
        host = names.DOCKER_HUB_API
    return f"{scheme}://{host}/{path or 'v2'}"


def _default_scheme(host: str) -> str:
    _name, port = names.split_port(host)
    if names.is_loopback(host) and port not in ("", "443"):
        return "http"
    return "https"


def endpoints_in(mirror_entry: Json) -> list[str]:
    return [str(endpoint) for endpoint in mirror_entry.get("endpoint") or ()]


def paths_in(tls: Json, *keys: str) -> list[str]:
    """Return the values of those of these keys that hold an absolute path."""
    values = [str(tls.get(key)) for key in keys]
    return [value for value in values if value.startswith("/")]


def stored_login(auth: Json) -> Login | None:
    if auth.get("username"):
        return Login(str(auth["username"]), str(auth.get("password") or ""))
    if auth.get("auth"):
        return logins.decode(auth["auth"])
    return None
