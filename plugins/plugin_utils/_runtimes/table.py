"""The one list of the runtimes' folders."""

from __future__ import annotations

import importlib
from functools import cache
from typing import Any

from .._planning.daemon import Daemon
from .interface.declaration import Declaration

# Each has a declaration.py with DECLARATIONS in it.
FOLDERS = ("containerd", "docker", "crio", "microk8s", "rancher", "k0s")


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
