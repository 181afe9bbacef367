"""What dockerd accepts in daemon.json, and how its keys relate to its flags."""

from __future__ import annotations

import re
from typing import Any

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._formats.flags import Flags
from ..shared.insecure_ranges import network

INSECURE = "insecure-registries"
MIRRORS = "registry-mirrors"

# The keys that a reload takes up and that `docker info` confirms, with the value that clears each.
RELOADABLE: dict[str, Any] = {
    INSECURE: [],
    MIRRORS: [],
    "live-restore": False,
    "debug": False,
    "labels": [],
}
# Keys that `docker info` reports, and that only a restart changes.
_REPORTED = ("log-driver", "storage-driver", "data-root", "default-runtime")
LISTS = (INSECURE, MIRRORS, "hosts", "labels", "exec-opts")

_FLAGS_OF_KEY = {
    INSECURE: ("insecure-registry",),
    MIRRORS: ("registry-mirror",),
    "hosts": ("host", "H"),
    "labels": ("label",),
    "debug": ("debug", "D"),
    "log-level": ("log-level", "l"),
    "storage-driver": ("storage-driver", "s"),
    "bridge": ("bridge", "b"),
    "group": ("group", "G"),
    "pidfile": ("pidfile", "p"),
    "log-opts": ("log-opt",),
    "exec-opts": ("exec-opt",),
    "storage-opts": ("storage-opt",),
    "dns-opts": ("dns-opt",),
    "runtimes": ("add-runtime",),
    "default-ulimits": ("default-ulimit",),
    "default-address-pools": ("default-address-pool",),
    "authorization-plugins": ("authorization-plugin",),
}
_INSECURE_ENTRY = re.compile(
    r"(?:https?://)?(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::(\d{1,5}))?", re.IGNORECASE
)
_MIRROR_ENTRY = re.compile(r"https?://[^/@?#\s]+(/[^?#\s]*)?")


def flags_for(key: str) -> tuple[str, ...]:
    return _FLAGS_OF_KEY.get(key, (key,))


def flag_values(flags: Flags, key: str) -> list[str]:
    return [flag.value or "" for name in flags_for(key) for flag in flags.all(name)]


def conflicts(settings: dict[str, Any], flags: Flags) -> list[str]:
    """Keys that are also passed as flags. dockerd will not start with one, even if the values agree."""
    return [key for key in settings if flag_values(flags, key)]


def normalised(key: str, value: Any) -> Any:
    """A value as `docker info` gives it back."""
    if key == INSECURE:
        entries = {re.sub(r"(?i)^https?://", "", entry) for entry in value or ()}
        entries = {str(network(entry) or entry) for entry in entries}
        return sorted(entries - {"127.0.0.0/8", "::1/128", *names.DOCKER_HUB_ALIASES[::2]})
    if key == MIRRORS:
        return list(dict.fromkeys(entry.rstrip("/") for entry in value or ()))
    return sorted(set(value or ())) if key == "labels" else value


def reported(settings: dict[str, Any]) -> dict[str, Any]:
    """What `docker info` would show of the stated settings that only a restart changes."""
    options = dict(option.partition("=")[::2] for option in settings.get("exec-opts") or ())
    found = {key: settings.get(key) for key in _REPORTED} | {
        "exec-opts": options.get("native.cgroupdriver")
    }
    return {key: value for key, value in found.items() if value}


def require_lists(path: str, settings: dict[str, Any]) -> None:
    for key in LISTS:
        entries = settings.get(key) or []
        if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
            raise _invalid(path, f"{key} must be a list of strings")


def require_valid(path: str, settings: dict[str, Any]) -> None:
    """`dockerd --validate` passes these, and the daemon then refuses to start."""
    for entry in settings.get(INSECURE) or ():
        match = _INSECURE_ENTRY.fullmatch(entry)
        if not network(entry) and not (match and int(match[1] or 0) <= 65535):
            raise _invalid(
                path,
                f"{names.host_of(entry)!r} in {INSECURE} must be just host, host:port or a CIDR range",
            )
    for entry in settings.get(MIRRORS) or ():
        if not _MIRROR_ENTRY.fullmatch(entry):
            raise _invalid(
                path,
                f"{names.host_of(entry)!r} in {MIRRORS} must be an http(s) URL with no login or query",
            )


def _invalid(path: str, reason: str) -> Refusal:
    return Refusal(
        Code.DOCKER_CONFIG,
        f"Docker would not start with {path}: {reason}.",
        "Correct that entry, then run again.",
    )
