"""Comparing the settings in containerd's files with those that the running daemon reports."""

from __future__ import annotations

from typing import Any

from ....module_utils._files import Json
from ..._core import tables
from ..._core.tables import Key
from ..._formats.flags import Flags
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft
from ..._planning.kubelet import socket_path
from . import schema
from .config import Config

# The operator chooses the keys of these tables, so one that the daemon lacks is new to it.
_OPEN_TABLES = ("runtimes", "mirrors", "configs")
# The default runtime, and the names that the daemon gives to its old `default_runtime` and
# `untrusted_workload_runtime`.
_IMPLICIT_RUNTIMES = ("runc", "default", "untrusted")
_UNREPORTED = object()
_OPT_PATH: Key = ("plugins", "io.containerd.internal.v1.opt", "path")


class Report:
    """What a running containerd says of its settings, held against its files."""

    def __init__(self, config: Config, daemon: Daemon, flags: Flags) -> None:
        self._config = config
        self._flags = flags
        self._reported = daemon.reported_config
        self._cri_settings = _cri_settings(config)
        state = str(self._reported.get("stateDir") or "").removesuffix(f"/{schema.GRPC}")
        self._places_in_use: dict[Key, str | None] = {
            ("root",): self._reported.get("containerdRootDir"),
            ("state",): state,
            ("grpc", "address"): daemon.socket,
        }

    def _table(self, *key: str) -> Json:
        return tables.get(self._reported, key) or {}

    # What is seen to differ

    def differences(self) -> list[Key]:
        keys = [*self._changed_settings(), *self._lost_runtimes(), *self._lost_mirrors()]
        return [*dict.fromkeys(keys), *self._moved_places()]

    def _changed_settings(self) -> list[Key]:
        changed = []
        for key, value in self._cri_settings.items():
            if self._config.binary >= (2,) and schema.is_image_setting(key):
                continue
            if agrees(self._reported, key, value) is False:
                changed.append(key)
        return changed

    def _lost_runtimes(self) -> list[Key]:
        """Return the daemon's runtime handlers, or their cgroup option, that no file has."""
        lost: list[Key] = []
        for name, handler in self._table("containerd", "runtimes").items():
            key = ("containerd", "runtimes", name)
            option = ("options", "SystemdCgroup")
            if tables.get(handler, option) and key + option not in self._cri_settings:
                lost.append(key + option)
            elif name not in _IMPLICIT_RUNTIMES and self._config.get(key) is None:
                lost.append(key)
        return lost

    def _lost_mirrors(self) -> list[Key]:
        lost: list[Key] = []
        for name in self._table("registry", "mirrors"):
            key = ("registry", "mirrors", name)
            is_built_in = name == "docker.io" and self._config.binary < (1, 5)
            if self._config.get(key) is None and not is_built_in:
                lost.append(key)
        return lost

    def _moved_places(self) -> list[Key]:
        # A restart with another root or state would lose sight of every container.
        settings = self._config.merged()
        moved = []
        for key, in_use in self._places_in_use.items():
            written = str(tables.get(settings, key) or "")
            if not in_use or not written or "${" in written or key[-1] in self._flags:
                continue
            if socket_path(written) != socket_path(in_use):
                moved.append(key)
        return moved

    # Where the report of a 1.x leaves doubt that its files are in force

    def unconfirmed(self, files: Draft, path: str, defaults: dict[Key, Any]) -> list[Key]:
        """Return a file's settings that the daemon does not report, and that are no defaults."""
        unconfirmed = []
        for leaf, value in tables.leaves(self._config.documents.get(path, {})):
            if leaf in (("version",), ("imports",)):
                continue
            # Debian's package sets this. The daemon shows it by making the directory at its start.
            if leaf == _OPT_PATH and files.is_directory(f"{value}/bin"):
                continue
            if leaf[0] == "plugins" and not self._config.takes_effect(path, leaf):
                continue
            if self._is_reported(leaf, value):
                continue
            if not _is_same(value, defaults.get(schema.canonical(leaf))):
                unconfirmed.append(schema.cri_key(leaf) or leaf)
        return unconfirmed

    def _is_reported(self, leaf: Key, value: Any) -> bool:
        key = schema.cri_key(leaf)
        if key:
            return agrees(self._reported, key, value) is not None
        return leaf in self._places_in_use

    def removed(self, defaults: dict[Key, Any]) -> list[Key]:
        """Return the settings that no file has, and that the daemon has other than by default."""
        return [
            *self._removed_settings(defaults),
            *self._removed_hosts(),
            *self._removed_places(defaults),
        ]

    def _removed_settings(self, defaults: dict[Key, Any]) -> list[Key]:
        removed = []
        for leaf, default in defaults.items():
            key = schema.cri_key(leaf)
            if not key or key in self._cri_settings or set(key) & set(_OPEN_TABLES):
                continue
            in_use = _look_up(self._reported, key)
            if in_use is not _UNREPORTED and not _is_same(in_use, default):
                removed.append(key)
        return removed

    def _removed_hosts(self) -> list[Key]:
        # A host is written by itself or inside a URL.
        written = [key[2] for key in self._cri_settings if key[0] == "registry" and len(key) > 2]
        removed: list[Key] = []
        for host in self._table("registry", "configs"):
            if not any(host in name for name in written):
                removed.append(("registry", "configs", host))
        return removed

    def _removed_places(self, defaults: dict[Key, Any]) -> list[Key]:
        settings = self._config.merged()
        removed = []
        for key, in_use in self._places_in_use.items():
            if not in_use or tables.get(settings, key) or key[-1] in self._flags:
                continue
            if socket_path(in_use) != socket_path(str(defaults.get(key))):
                removed.append(key)
        return removed


def default_settings(document: Json) -> dict[Key, Any]:
    """Return the values in what `containerd config default` prints, by their canonical paths."""
    return {schema.canonical(leaf): value for leaf, value in tables.leaves(document)}


def agrees(reported: Json, key: Key, value: Any) -> bool | None:
    """Return whether the daemon runs with this value of a CRI setting; None if it does not say."""
    in_use = _look_up(reported, key)
    # 2.x reports no image settings, and 1.4 no runtime options.
    if in_use is _UNREPORTED or "${" in str(value):
        return None
    if key == ("cni", "bin_dir") and value in (tables.get(reported, ("cni", "binDirs")) or ()):
        return True  # from 2.1 on, the daemon moves it there
    if in_use == value:
        return True
    if value is False:
        return not in_use
    return not value  # the daemon fills in a default for what is empty


def _cri_settings(config: Config) -> dict[Key, Any]:
    settings = {}
    for path, value in config.in_force().items():
        if path[:2] == ("plugins", schema.GRPC):
            settings[path[2:]] = value
    return settings


def _is_same(value: Any, other: Any) -> bool:
    """Compare two values, taking all empty ones for the same."""
    return bool(value == other) or not (value or other)


def _look_up(reported: Json, key: Key) -> Any:
    """Return the daemon's value for a CRI setting: None if it has none, or else _UNREPORTED."""
    value: Any = reported
    parent = ""
    for part in key:
        if value is None:
            return None
        table = {}
        if isinstance(value, dict):
            table = {_folded(name): item for name, item in value.items()}
        if _folded(part) not in table:
            lists_all_keys = parent in _OPEN_TABLES or (parent == "options" and value)
            return None if lists_all_keys else _UNREPORTED
        value = table[_folded(part)]
        parent = part
    return value


def _folded(name: str) -> str:
    """Return a name in a form that is the same for the file's snake case and the daemon's camel."""
    return name.replace("_", "").lower()
