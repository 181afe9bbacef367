"""Which settings of daemon.json `docker info` confirms once Docker has started with them."""

from __future__ import annotations

import re
from collections.abc import Collection

from ....module_utils._files import Json
from ..._core import tables
from .daemon_json import RELOADABLE, cgroup_driver_in

_SHOWN_AS_WRITTEN = re.compile(
    r"log-driver|storage-driver|data-root|default-runtime|experimental|no-new-privileges"
    r"|selinux-enabled|features\.containerd-snapshotter|runtimes\..+\.path"
)
_PROXIES = ("proxies.http-proxy", "proxies.https-proxy", "proxies.no-proxy")
_LOGIN_IN_URL = re.compile(r"(?<=://)[^/]*@")


def expected(stated: Json, keys: Collection[str]) -> Json:
    """Return what the report must have for these top-level keys, besides the reloadable ones."""
    report = {}
    for name, value in _settings(stated, keys).items():
        shown = _as_shown(stated, name, value)
        if shown is not None:
            report[name] = shown
    return report


def unconfirmed(stated: Json, keys: Collection[str]) -> list[str]:
    """Return the settings below these top-level keys of which the report says nothing."""
    names = []
    for name, value in _settings(stated, keys).items():
        has_other_options = name == "exec-opts" and len(tables.as_list(value)) > 1
        if _as_shown(stated, name, value) is None or has_other_options:
            names.append(name)
    return names


def _settings(stated: Json, keys: Collection[str]) -> Json:
    chosen = {key: value for key, value in stated.items() if key in keys and key not in RELOADABLE}
    return {".".join(path): value for path, value in tables.leaves(chosen)}


def _as_shown(stated: Json, name: str, value: object) -> object:
    if value in ("", None):
        return None  # Docker takes its default, or its environment
    if name == "exec-opts":
        return cgroup_driver_in(tables.as_list(value))
    if name in _PROXIES:
        shown = _LOGIN_IN_URL.sub("xxxxx:xxxxx@", str(value))
        return shown if "@" not in shown or "://" in shown else None
    if name == "data-root" and stated.get("userns-remap"):
        return None  # it reports a directory below
    return value if _SHOWN_AS_WRITTEN.fullmatch(name) else None
