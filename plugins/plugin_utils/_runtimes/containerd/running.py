"""Comparing CRI settings in files with those that the running containerd reports."""

from __future__ import annotations

from typing import Any

from ....module_utils._files import Json
from ..._core import tables
from ..._formats.flags import Flags
from ..._planning.draft import Draft
from ..._planning.kubelet import socket_path
from . import schema
from .config import Config
from .schema import Key

# Tables whose keys the operator chooses, so that a key which the daemon lacks is new rather than unreported.
_OPEN_TABLES = ("runtimes", "mirrors", "configs")
# The default one, and the names that the daemon gives to its old `default_runtime` and `untrusted_workload_runtime`.
_IMPLICIT_RUNTIMES = ("runc", "default", "untrusted")
_UNREPORTED = object()
_PLACES: tuple[Key, ...] = (("root",), ("state",), ("grpc", "address"))
_OPT_PATH: Key = ("plugins", "io.containerd.internal.v1.opt", "path")


def cri_settings(config: Config) -> dict[Key, Any]:
    return {
        path[2:]: value for path, value in config.in_force().items() if path[1:2] == (schema.GRPC,)
    }


def agrees(live: Json, key: Key, value: Any) -> bool | None:
    """None where the daemon does not say: 2.x reports no image settings, and 1.4 no runtime options."""
    found = _look_up(live, key)
    if found is _UNREPORTED or "${" in str(value):
        return None
    if key == ("cni", "bin_dir") and value in (tables.get(live, ("cni", "binDirs")) or ()):
        return True  # from 2.1 on, the daemon moves it there
    # The daemon fills in defaults for what is empty.
    return bool(found == value or (not value and (value is not False or not found)))


def differences(config: Config, live: Json) -> list[Key]:
    settings = cri_settings(config)
    if config.binary >= (2,):
        settings = {
            key: value
            for key, value in settings.items()
            if schema.spell(3, key)[1] != schema.IMAGES
        }
    changed = [key for key, value in settings.items() if agrees(live, key, value) is False]
    for name, runtime in (tables.get(live, ("containerd", "runtimes")) or {}).items():
        key = ("containerd", "runtimes", name)
        if (
            tables.get(runtime, ("options", "SystemdCgroup"))
            and (*key, "options", "SystemdCgroup") not in settings
        ):
            changed.append((*key, "options", "SystemdCgroup"))
        elif name not in _IMPLICIT_RUNTIMES and config.get(key) is None:
            changed.append(key)
    for name in tables.get(live, ("registry", "mirrors")) or {}:
        is_built_in = name == "docker.io" and config.binary < (1, 5)
        if config.get(("registry", "mirrors", name)) is None and not is_built_in:
            changed.append(("registry", "mirrors", name))
    return list(dict.fromkeys(changed))


def moved_places(config: Config, live: Json, socket: str) -> list[Key]:
    """A restart with another root or state would lose sight of every container."""
    written = tables.merged(*config.documents.values())
    in_use = _places_in_use(live, socket)
    stated = {key: tables.get(written, key) for key in in_use}
    return [
        key
        for key, path in in_use.items()
        if path
        and stated[key]
        and "${" not in str(stated[key])
        and socket_path(str(stated[key])) != socket_path(path)
    ]


def _places_in_use(live: Json, socket: str) -> dict[Key, Any]:
    state = str(live.get("stateDir") or "").removesuffix(f"/{schema.GRPC}")
    return dict(zip(_PLACES, (live.get("containerdRootDir"), state, socket), strict=True))


class Report:
    """Where the report of a running 1.x leaves doubt that its files are in force, besides the `differences`."""

    def __init__(self, config: Config, live: Json, defaults: dict[str, Any]) -> None:
        self._config = config
        self._live = live
        self._defaults = {_canonical(leaf): value for leaf, value in tables.leaves(defaults)}

    def unconfirmed(self, files: Draft, path: str) -> list[Key]:
        """Settings in this file that the daemon does not report, and that are not its defaults."""
        found = []
        for leaf, value in tables.leaves(self._config.documents.get(path, {})):
            key = schema.cri_key(leaf)
            is_dormant = leaf[0] == "plugins" and not self._config.takes_effect(path, leaf)
            is_reported = agrees(self._live, key, value) is not None if key else leaf in _PLACES
            is_default = (value or None) == (self._defaults.get(_canonical(leaf)) or None)
            # Debian's package sets this one. The daemon shows it by making the directory as it starts.
            is_made = leaf == _OPT_PATH and files.is_directory(f"{value}/bin")
            if not (
                leaf in (("version",), ("imports",))
                or is_dormant
                or is_reported
                or is_default
                or is_made
            ):
                found.append(key or leaf)
        return found

    def removed(self, socket: str, flags: Flags) -> list[Key]:
        """Settings that no file has, and for which the daemon runs with something other than its default."""
        stated = cri_settings(self._config)
        found = []
        for leaf, default in self._defaults.items():
            key = schema.cri_key(leaf)
            if not key or key in stated or set(key) & set(_OPEN_TABLES):
                continue
            running = _look_up(self._live, key)
            if running is not _UNREPORTED and (running or None) != (default or None):
                found.append(key)
        for host in tables.get(self._live, ("registry", "configs")) or {}:
            if not any(key[0] == "registry" and host in key[2] for key in stated if len(key) > 2):
                found.append(("registry", "configs", host))
        written = tables.merged(*self._config.documents.values())
        for key, path in _places_in_use(self._live, socket).items():
            is_stated = tables.get(written, key) or key[-1] in flags
            if (
                path
                and not is_stated
                and socket_path(path) != socket_path(str(self._defaults.get(key)))
            ):
                found.append(key)
        return found


def _canonical(leaf: Key) -> Key:
    key = schema.cri_key(leaf)
    return ("plugins", schema.GRPC, *key) if key else leaf


def _look_up(live: Json, key: Key) -> Any:
    """The daemon answers in camel case."""
    found: Any = live
    for depth, part in enumerate(key):
        if depth and found is None:
            return None
        names = {_plain(name): name for name in found} if isinstance(found, dict) else {}
        if _plain(part) not in names:
            parent = key[depth - 1] if depth else ""
            return (
                None if parent in _OPEN_TABLES or (parent == "options" and found) else _UNREPORTED
            )
        found = found[names[_plain(part)]]
    return found


def _plain(name: str) -> str:
    return name.replace("_", "").lower()
