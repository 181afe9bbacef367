"""Where each version of containerd keeps the settings that are not CRI's."""

from __future__ import annotations

from ..._core.tables import Key
from ..._core.versions import Version
from . import schema

FIRST_WITH_SERVER_PLUGINS = (2, 3)

_LONG_NAMES = {
    "cri": schema.GRPC,
    "bolt": "io.containerd.metadata.v1.bolt",
    "cgroups": "io.containerd.monitor.v1.cgroups",
    "diff-service": "io.containerd.service.v1.diff-service",
    "linux": "io.containerd.runtime.v1.linux",
    "opt": "io.containerd.internal.v1.opt",
    "restart": "io.containerd.internal.v1.restart",
    "scheduler": "io.containerd.gc.v1.scheduler",
    "task": "io.containerd.runtime.v2.task",
    "tasks-service": "io.containerd.service.v1.tasks-service",
    **{
        name: f"io.containerd.snapshotter.v1.{name}"
        for name in ("aufs", "btrfs", "devmapper", "native", "overlayfs", "zfs")
    },
}
_RENAMED_IN_2 = {
    "io.containerd.internal.v1.restart": "io.containerd.monitor.container.v1.restart",
    "io.containerd.monitor.v1.cgroups": "io.containerd.monitor.task.v1.cgroups",
}
_SERVER = "io.containerd.server.v1."


def long_name(plugin: str) -> str:
    """Return a plugin's name as from schema 2 on. A short name that is not known stays."""
    return _LONG_NAMES.get(plugin, plugin)


def current_place(binary: Version, leaf: Key) -> Key:
    """Return where this version has a setting, once it has migrated the file."""
    if leaf[0] == "plugins":
        plugin = long_name(leaf[1])
        if binary >= (2,):
            plugin = _RENAMED_IN_2.get(plugin, plugin)
        return ("plugins", plugin, *leaf[2:])
    return server_place(binary, leaf) or leaf


def server_place(binary: Version, leaf: Key) -> Key | None:
    """Return the place to which schema 4 has moved a listener's setting, if this is one."""
    if binary < FIRST_WITH_SERVER_PLUGINS or len(leaf) != 2:
        return None
    table, key = leaf
    if leaf == ("metrics", "grpc_histogram"):
        return ("plugins", "io.containerd.metrics.v1.grpc-prometheus", key)
    if table == "grpc" and key.startswith("tcp_"):
        return ("plugins", f"{_SERVER}grpc-tcp", key.removeprefix("tcp_"))
    is_debug_socket = table == "debug" and key in ("address", "uid", "gid")
    if table in ("grpc", "ttrpc", "metrics") or is_debug_socket:
        return ("plugins", _SERVER + table, key)
    return None
