"""The hosts.toml files in Docker's certs.d, which Docker 28 reads with the containerd store.

Such a file takes the place of the certificates that lie beside it. If it has more than one entry,
it also takes the place of what daemon.json says of that registry.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._core import names
from ..._core.registry import Registry
from .settings import DockerSettings

if TYPE_CHECKING:
    from ..containerd.hosts import Hosts
    from ..containerd.hosts_editor import HostsEditor

# Docker reads them with the code of this containerd, or a later one.
_BUILT_IN_CONTAINERD = (2, 0, 2)


def hosts_of(settings: DockerSettings) -> Hosts:
    # Most Dockers never need containerd's code.
    from ..containerd.config import Layout
    from ..containerd.hosts import Hosts

    root = settings.certs_root
    return Hosts(settings.files, Layout(_BUILT_IN_CONTAINERD, settings.path, root, root), [root])


def editor(hosts: Hosts) -> HostsEditor:
    from ..containerd.hosts_editor import HostsEditor

    return HostsEditor(hosts)


def has_file(settings: DockerSettings, name: str) -> bool:
    directory = hosts_of(settings).directory(name)
    return bool(directory and settings.files.content(f"{directory}/hosts.toml"))


def needs_file(settings: DockerSettings, registry: Registry) -> bool:
    """Tell whether a registry has such a file already, or wants what only one can say."""
    if has_file(settings, registry.name) or registry.fallback is False:
        return True
    if registry.name != names.DOCKER_HUB:
        return bool(registry.mirrors)
    for mirror in registry.mirrors or ():
        if mirror.access.ca or mirror.access.client or not mirror.url.endswith("/v2"):
            return True
    return False
