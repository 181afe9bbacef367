"""Describing a kind of daemon, so that the node can find it."""

from __future__ import annotations

from collections.abc import Sequence

from ....module_utils._protocol.daemons import Api, DaemonKind

# Where Docker's client, and programs that borrow its code, may keep logins.
LOGIN_FILES = (
    "/config.json",
    "/.docker/config.json",
    "/root/.docker/config.json",
    "/.dockercfg",
    "/root/.dockercfg",
)


def daemon_kind(
    name: str,
    *,
    units: Sequence[str],
    process: str | None = None,
    binaries: Sequence[str] = (),
    api: Api | None = None,
    socket: str | None = None,
    paths: Sequence[str] = (),
    one_off_commands: Sequence[str] = (),
    default_config_command: Sequence[str] = (),
    runs_kubelet: bool = False,
    reports_other_version: bool = False,
    verifies_by_address: bool = False,
) -> DaemonKind:
    """`DaemonKind` says what each argument means."""
    return {
        "name": name,
        "units": list(units),
        "process": process,
        "binaries": list(binaries),
        "api": api,
        "socket": socket,
        "paths": list(paths),
        "one_off_commands": list(one_off_commands),
        "default_config_command": list(default_config_command),
        "runs_kubelet": runs_kubelet,
        "reports_other_version": reports_other_version,
        "verifies_by_address": verifies_by_address,
    }


def kubelet_login_files(*directories: str) -> list[str]:
    """Return the files in which a kubelet with this root and working directory looks for logins."""
    paths = []
    for directory in directories:
        paths += [f"{directory}/config.json", f"{directory}/.dockercfg"]
    return [*paths, *LOGIN_FILES]
