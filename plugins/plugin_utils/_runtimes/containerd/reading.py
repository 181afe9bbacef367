"""What a containerd's files mean for pulls, taken together."""

from __future__ import annotations

from dataclasses import replace

from ..._core import names
from ..._core.route import Route
from ..._planning.draft import Draft
from .auth import Auth
from .config import REGISTRY, Config, Layout
from .faults import require_readable
from .hosts import Hosts
from .legacy import Legacy

CONFIG_PATH = (*REGISTRY, "config_path")
FIRST_WITH_TRANSFER = (2, 1)
LOGIN_TABLES = ("registry.configs", "registry.auths")
_BUILT_IN_LIST = "/etc/containerd/certs.d:/etc/docker/certs.d"


class Reading:
    """A view of `config` as it stands now. Make a new one after editing it."""

    def __init__(self, files: Draft, layout: Layout, config: Config | None = None) -> None:
        self.config = config or Config(files, layout)
        require_readable(files, self.config)
        self.legacy = Legacy(files, self.config)
        self.auth = Auth(self.config)
        self.config_path = self._config_path()
        self.listed_roots = [layout.path(each) for each in self.config_path.split(":") if each]
        # The transfer service, which pulls from 2.1 on, takes a list for the name of one directory.
        is_list = len(self.listed_roots) > 1
        self.list_is_ignored = (
            is_list and layout.binary >= FIRST_WITH_TRANSFER and not self.local_pull_causes()
        )
        self.hosts = Hosts(files, layout, [] if self.list_is_ignored else self.listed_roots)

    def _config_path(self) -> str:
        binary = self.config.binary
        written = str(self.config.get(CONFIG_PATH) or "") if binary >= (1, 5) else ""
        has_default = binary >= (2, 2) and (binary < (2, 2, 2) or not self.legacy.mirrors)
        return written or (_BUILT_IN_LIST if has_default else "")

    def local_pull_causes(self) -> list[str]:
        """The settings for which containerd pulls by itself, and not through its transfer service."""
        get = self.config.get
        switches = (
            "use_local_image_pull",
            "image_pull_with_sync_fs",
            "containerd.discard_unpacked_layers",
        )
        causes = [
            name
            for name in ("registry.mirrors", *LOGIN_TABLES, *switches)
            if get(tuple(name.split(".")))
        ]
        if get(("containerd", "disable_snapshot_annotations")) is False:
            causes.append("containerd.disable_snapshot_annotations")
        if get(("max_concurrent_downloads",)) not in (None, 3):
            causes.append("max_concurrent_downloads")
        return causes

    @property
    def has_conflict(self) -> bool:
        """`config_path` beside legacy tables, with which CRI does not load."""
        return bool(self.config_path) and self.legacy.is_in_use

    @property
    def method(self) -> str | None:
        return "hosts" if self.config_path else "legacy" if self.legacy.is_in_use else None

    def registries(self) -> set[str]:
        hosts = {names.canonical(host) for host in (*self.legacy.tls, *self.auth.hosts)}
        return {*self.hosts.registries(), *self.legacy.mirrors, *hosts}

    def route(self, name: str) -> Route:
        """In a conflict nothing is in force; this is then the route that mending it gives."""
        by_hosts = self.config_path and not (self.has_conflict and self._only_in_legacy(name))
        found = self.hosts.route(name) if by_hosts else self.legacy.route(name)
        return tuple(dict.fromkeys(replace(each, login=self.auth.get(each.host)) for each in found))

    def _only_in_legacy(self, name: str) -> bool:
        is_legacy = name in self.legacy.mirrors or names.api_host(name) in self.legacy.tls
        return is_legacy and not self.hosts.own_directory(name)
