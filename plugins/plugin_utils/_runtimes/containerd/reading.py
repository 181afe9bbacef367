"""What a containerd's files mean for pulls, taken together."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

from ..._core import names
from ..._core.route import Route
from ..._planning.draft import Draft
from .auth import Auth
from .config import Config, Layout
from .faults import require_readable
from .hosts import Hosts
from .legacy import Legacy
from .schema import CONFIG_PATH, FIRST_WITH_HOSTS

Method = Literal["hosts", "legacy"]

FIRST_WITH_TRANSFER = (2, 1)
LOGIN_TABLES = ("registry.configs", "registry.auths")
# With any of these set, containerd pulls by itself and not through its transfer service.
_LOCAL_PULL_SETTINGS = (
    "registry.mirrors",
    *LOGIN_TABLES,
    "use_local_image_pull",
    "image_pull_with_sync_fs",
    "containerd.discard_unpacked_layers",
)
_DEFAULT_CONFIG_PATH = "/etc/containerd/certs.d:/etc/docker/certs.d"


class Reading:
    """A view of `config` as it stands now. Make a new one after editing it."""

    def __init__(self, files: Draft, layout: Layout, config: Config | None = None) -> None:
        self.config = config or Config(files, layout)
        require_readable(files, self.config)
        self.legacy = Legacy(files, self.config)
        self.auth = Auth(self.config)
        self.config_path = self._config_path()
        self.listed_roots = [layout.path(root) for root in self.config_path.split(":") if root]
        # The transfer service takes a list for the name of one directory.
        self.list_is_ignored = len(self.listed_roots) > 1 and self.uses_transfer_service
        self.hosts = Hosts(files, layout, [] if self.list_is_ignored else self.listed_roots)

    def _config_path(self) -> str:
        """Return the `config_path` in force, which may be this version's default."""
        binary = self.config.binary
        if binary < FIRST_WITH_HOSTS:
            return ""
        written = self.config.get(CONFIG_PATH)
        if written:
            return str(written)
        if binary < (2, 2):
            return ""
        if (
            binary < (2, 2, 2)
            and written == ""
            and self.config.sources(CONFIG_PATH)[-1].version > 2
        ):
            return ""  # in these two releases, the empty text of a new table beats the default
        if binary >= (2, 2, 2) and self.legacy.mirrors:
            return ""
        return _DEFAULT_CONFIG_PATH

    @property
    def uses_transfer_service(self) -> bool:
        return self.config.binary >= FIRST_WITH_TRANSFER and not self.local_pull_causes()

    def local_pull_causes(self) -> list[str]:
        """Return the settings that keep containerd's pulls off its transfer service."""
        config = self.config
        causes = [name for name in _LOCAL_PULL_SETTINGS if config.get(tuple(name.split(".")))]
        if config.get(("containerd", "disable_snapshot_annotations")) is False:
            causes.append("containerd.disable_snapshot_annotations")
        if config.get(("max_concurrent_downloads",)) not in (None, 3):
            causes.append("max_concurrent_downloads")
        return causes

    @property
    def has_conflict(self) -> bool:
        """`config_path` stands beside legacy tables, with which CRI does not load."""
        return bool(self.config_path) and self.legacy.is_in_use

    @property
    def method(self) -> Method | None:
        if self.config_path:
            return "hosts"
        if self.legacy.is_in_use:
            return "legacy"
        return None

    def registries(self) -> set[str]:
        with_settings = {names.canonical(host) for host in (*self.legacy.tls, *self.auth.hosts)}
        return {*self.hosts.registries(), *self.legacy.mirrors, *with_settings}

    def route(self, name: str) -> Route:
        """Return a registry's route. In a conflict, it is the route that mending that gives."""
        if self._is_routed_by_hosts(name):
            route = self.hosts.route(name)
        else:
            route = self.legacy.route(name)
        with_logins = [replace(endpoint, login=self.auth.get(endpoint.host)) for endpoint in route]
        return tuple(dict.fromkeys(with_logins))

    def _is_routed_by_hosts(self, name: str) -> bool:
        if not self.config_path:
            return False
        return not self.legacy.has_settings_for(name) or bool(self.hosts.own_directory(name))
