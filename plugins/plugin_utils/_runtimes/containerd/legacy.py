"""Reading the legacy tables of config.toml: `mirrors` and `configs.*.tls`."""

from __future__ import annotations

import re
from dataclasses import replace

from ....module_utils._files import Json
from ..._core import names
from ..._core.registry import Registry
from ..._core.route import Endpoint, Route, own_url
from ..._core.versions import Version
from ..._planning.draft import Draft
from ..shared.certs_directory import pem_text, unusable_client_files
from . import schema
from .config import Config
from .schema import REGISTRY


class Legacy:
    """The tables as they stood when this was made."""

    def __init__(self, files: Draft, config: Config) -> None:
        self._files = files
        self._layout = config.layout
        self._binary = config.binary
        table = config.get(REGISTRY) or {}
        self.mirrors: dict[str, Json] = table.get("mirrors", {})  # by registry
        self.configs: dict[str, Json] = table.get("configs", {})  # by the host that is contacted
        self.tls: dict[str, Json] = {}  # the `tls` tables in those, if this version reads them
        if schema.reads_tls_tables(self._binary):
            for host, settings in self.configs.items():
                if "tls" in settings:
                    self.tls[host] = settings["tls"]

    @property
    def is_in_use(self) -> bool:
        return bool(self.mirrors or self.tls)

    def has_settings_for(self, name: str) -> bool:
        return name in self.mirrors or names.api_host(name) in self.tls

    def endpoints(self, name: str) -> list[str]:
        """Return the endpoints of a registry's entry, or else of "*", as they are written."""
        entry = self.mirrors.get(name)
        if entry is None and self._binary >= (1, 3):
            entry = self.mirrors.get(names.EVERY_OTHER)
        if entry is None:
            return []
        return [str(endpoint) for endpoint in entry.get("endpoint", ())]

    def misspells(self, name: str) -> bool:
        """Return whether the registry's own endpoint looks right, and cannot work."""
        return any(_is_misspelt(endpoint, name) for endpoint in self.endpoints(name))

    def appends_upstream(self, name: str) -> bool:
        """Return whether containerd tries the registry itself after the listed endpoints."""
        is_listed = any(names.host_of(endpoint) == name for endpoint in self.endpoints(name))
        return name != names.EVERY_OTHER and not is_listed

    def route(self, name: str) -> Route:
        route = [Endpoint(api_root(endpoint, self._binary)) for endpoint in self.endpoints(name)]
        if self.appends_upstream(name):
            route.append(implicit_endpoint(name, self._binary))
        return tuple(self._with_tls(endpoint) for endpoint in route)

    def _with_tls(self, endpoint: Endpoint) -> Endpoint:
        if endpoint.is_http or endpoint.host not in self.tls:
            return endpoint
        tls = self.tls[endpoint.host]
        ca_paths = self.paths(tls, "ca_file")
        client_paths = self.paths(tls, "cert_file", "key_file")
        missing = [path for path in ca_paths if self._files.content(path) is None]
        if client_paths:
            missing += unusable_client_files(self._files, client_paths)
        return replace(
            endpoint,
            verify=endpoint.verify and not tls.get("insecure_skip_verify"),
            ca=pem_text(self._files, ca_paths),
            client=pem_text(self._files, client_paths),
            missing_files=tuple(missing),
        )

    def paths(self, tls: Json, *keys: str) -> list[str]:
        """Return the files that these keys of a `tls` table name."""
        return [self._layout.path(str(tls[key])) for key in keys if tls.get(key)]


def api_root(endpoint: str, binary: Version) -> str:
    """Return the URL that this version makes of an endpoint as it is written."""
    host = names.host_of(endpoint)
    scheme, separator, address = endpoint.partition("://")
    if not separator:
        scheme = "http" if names.is_loopback(host) else "https"
        address = endpoint
    path = address.partition("/")[2].rstrip("/")
    if not path or binary < (1, 3):
        path = "v2"
    return f"{scheme}://{host}/{path}"


def implicit_endpoint(name: str, binary: Version) -> Endpoint:
    """Return where a pull goes when nothing says otherwise."""
    if names.is_loopback(name) and binary >= (1, 4):
        return Endpoint(own_url(name), verify=False, then_http=True)
    return Endpoint(own_url(name))


def ends_in_lone_slash(endpoint: str) -> bool:
    """Return whether containerd takes a last slash for the path, and so asks without /v2."""
    return bool(re.fullmatch(r"(?:\w+://)?[^/]+/+", endpoint))


def is_asked_to_mend(endpoint: str, registry: Registry) -> bool:
    """Return whether a request brings this dead endpoint to life. Naming its registry does."""
    if not _is_misspelt(endpoint, registry.name):
        return False
    if registry.name == names.DOCKER_HUB and endpoint.startswith("http://"):
        return registry.access.transport is not None  # that weakens Docker Hub, so it takes more
    return True


def _is_misspelt(endpoint: str, name: str) -> bool:
    return ends_in_lone_slash(endpoint) and names.serves(endpoint, name)
