"""Comparing CRI settings in files with those that the running containerd reports."""

from __future__ import annotations

from typing import Any

from ....module_utils._files import Json
from ... import _tables as tables
from ..._kubelet import socket_path
from . import schema
from .config import Config
from .schema import Key

# Tables whose keys the operator chooses, so that a key which the daemon lacks is new rather than unreported.
_OPEN_TABLES = ("runtimes", "mirrors", "configs")
# The default one, and the names that the daemon gives to its old `default_runtime` and `untrusted_workload_runtime`.
_IMPLICIT_RUNTIMES = ("runc", "default", "untrusted")
_UNREPORTED = object()


def cri_settings(config: Config) -> dict[Key, Any]:
    return {path[2:]: value for path, value in config.in_force().items() if path[1:2] == (schema.GRPC,)}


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
        settings = {key: value for key, value in settings.items() if schema.spell(3, key)[1] != schema.IMAGES}
    changed = [key for key, value in settings.items() if agrees(live, key, value) is False]
    for name, runtime in (tables.get(live, ("containerd", "runtimes")) or {}).items():
        key = ("containerd", "runtimes", name)
        if tables.get(runtime, ("options", "SystemdCgroup")) and (*key, "options", "SystemdCgroup") not in settings:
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
    state = str(live.get("stateDir") or "").removesuffix(f"/{schema.GRPC}")
    in_use: dict[Key, Any] = {("root",): live.get("containerdRootDir"), ("state",): state, ("grpc", "address"): socket}
    stated = {key: tables.get(written, key) for key in in_use}
    return [
        key
        for key, path in in_use.items()
        if path and stated[key] and "${" not in str(stated[key]) and socket_path(str(stated[key])) != socket_path(path)
    ]


def _look_up(live: Json, key: Key) -> Any:
    """The daemon answers in camel case."""
    found: Any = live
    for depth, part in enumerate(key):
        if depth and found is None:
            return None
        names = {_plain(name): name for name in found} if isinstance(found, dict) else {}
        if _plain(part) not in names:
            parent = key[depth - 1] if depth else ""
            return None if parent in _OPEN_TABLES or (parent == "options" and found) else _UNREPORTED
        found = found[names[_plain(part)]]
    return found


def _plain(name: str) -> str:
    return name.replace("_", "").lower()
