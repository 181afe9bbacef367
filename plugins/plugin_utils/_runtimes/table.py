"""The one list of the runtimes' folders."""

from __future__ import annotations

import importlib
from functools import cache
from typing import Any

from ...module_utils._protocol.daemons import DaemonKind
from .._planning.daemon import Daemon
from .interface.daemon_kinds import daemon_kind, kubelet_login_files
from .interface.declaration import Declaration

# Each has a declaration.py with DECLARATIONS in it.
FOLDERS = ("containerd", "docker", "crio", "microk8s", "rancher", "k0s")

_KUBELET = daemon_kind(
    "kubelet",
    units=["kubelet.service"],
    process="kubelet",
    binaries=["kubelet"],
    paths=["/var/lib/kubelet/config.yaml", *kubelet_login_files("/var/lib/kubelet")],
    runs_kubelet=True,
)


@cache
def declarations() -> list[Declaration[Any]]:
    declared: list[Declaration[Any]] = []
    for folder in FOLDERS:
        declared += importlib.import_module(f".{folder}.declaration", __package__).DECLARATIONS
    return declared


def declaration_of(daemon: Daemon) -> Declaration[Any]:
    """Return the declaration of a runtime's or a distribution's main daemon."""
    for declaration in declarations():
        if declaration.name == daemon.kind:
            return declaration
    raise KeyError(daemon.kind)


def runtime_names() -> list[str]:
    """Return the names of the runtimes that nodemend serves."""
    return sorted(declaration.name for declaration in declarations() if not declaration.refusal())


def distribution_names() -> list[str]:
    return [declaration.name for declaration in declarations() if declaration.is_distribution]


def distribution_with_kubelet(daemon: Daemon) -> Declaration[Any] | None:
    """Return the distribution whose kubelet this daemon runs, if there is one."""
    for declaration in declarations():
        if declaration.kubelet_kind == daemon.kind:
            return declaration
    return None


def daemon_kinds() -> list[DaemonKind]:
    """Return every kind of daemon that the node is to look for."""
    kinds: list[DaemonKind] = []
    for declaration in declarations():
        kinds += declaration.daemon_kinds
    return [*kinds, _KUBELET]
