"""containerd's cgroup driver, which each of its runc handlers has for itself."""

from __future__ import annotations

from ....module_utils._files import Json
from ..._core import tables
from ..._core.tables import Key
from .config import Config
from .schema import RUNC_V2

_HANDLERS = ("containerd", "runtimes")
_OPTION = ("options", "SystemdCgroup")
_RETIRED_KEY = ("systemd_cgroup",)
# MicroK8s's launcher puts one of the first two in the place of the third.
_RUNC_TYPES = (RUNC_V2, "io.containerd.runc.v1", "${RUNTIME_TYPE}")


def written(config: Config) -> str | None:
    """Return the default handler's. We do not model the older runtimes, nor other people's."""
    handler = (*_HANDLERS, default_name(config))
    if not can_be_set(config) or config.get(_RETIRED_KEY):
        return None
    return _driver(config.get((*handler, *_OPTION)))


def reported(status: Json) -> str | None:
    """Return the default handler's, from what the running daemon tells over CRI."""
    settings = status.get("containerd") or {}
    handler = tables.get(settings, ("runtimes", settings.get("defaultRuntimeName", ""))) or {}
    if handler.get("runtimeType") not in _RUNC_TYPES:
        return None
    return _driver(tables.get(handler, _OPTION))


def _driver(option: object) -> str | None:
    """With anything but a boolean, the handler has no driver: it starts no pod."""
    if option is None or option is False:
        return "cgroupfs"
    return "systemd" if option is True else None


def mistyped(config: Config) -> list[Key]:
    """Return the key of each runc handler's option that is no boolean."""
    names = [name for name in config.get(_HANDLERS) or {} if _is_runc(config, name)]
    keys = [(*_HANDLERS, name, *_OPTION) for name in names]
    return [key for key in keys if _driver(config.get(key)) is None]


def can_be_set(config: Config) -> bool:
    return config.binary >= (1, 4) and _is_runc(config, default_name(config))


def handlers_without(config: Config, driver: str) -> list[str]:
    """Return the names of the runc handlers that the files give another driver."""
    return [
        name
        for name in config.get(_HANDLERS) or {}
        if _is_runc(config, name)
        and _driver(config.get((*_HANDLERS, name, *_OPTION))) not in (driver, None)
    ]


def edit(config: Config, driver: str | None) -> tuple[list[Key], list[Key]]:
    """Give every runc handler the driver. Return the keys that hold it, and the edited ones."""
    names = dict.fromkeys([default_name(config), "runc", *(config.get(_HANDLERS) or {})])
    handlers = [(*_HANDLERS, name) for name in names if _is_runc(config, name)]
    edited: list[Key] = []
    if config.get(_RETIRED_KEY):
        config.remove(_RETIRED_KEY)
        edited.append(_RETIRED_KEY)
    for handler in handlers:
        key = (*handler, *_OPTION)
        if driver is None and config.get(key) is not None:
            config.remove(key)
            edited.append(key)
        elif driver and _driver(config.get(key)) != driver:
            # In 1.x, a handler's table replaces the default one, with its type.
            if not config.get((*handler, "runtime_type")):
                config.set((*handler, "runtime_type"), RUNC_V2)
                edited.append((*handler, "runtime_type"))
            config.set(key, driver == "systemd")
            edited.append(key)
    return [(*handler, *_OPTION) for handler in handlers], edited


def default_name(config: Config) -> str:
    return str(config.get(("containerd", "default_runtime_name")) or "runc")


def _is_runc(config: Config, name: str) -> bool:
    return (config.get((*_HANDLERS, name, "runtime_type")) or RUNC_V2) in _RUNC_TYPES
