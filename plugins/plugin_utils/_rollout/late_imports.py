"""Importing in Ansible's main process what its first workers turned out to need.

Ansible keeps no bytecode for a collection. Code that few runs need is therefore imported late, but
then the worker of every host would compile it again.
"""

from __future__ import annotations

import contextlib
import importlib
import itertools
import os
import sys
from collections.abc import Iterator

from .processes import MAIN_PROCESS
from .run_store import Table

_COLLECTION = __name__.partition(".plugins.")[0]
_SHARED = (_COLLECTION, "cryptography.", "kubernetes", "ansible.module_utils.")
_NAMES_BY_HOST: Table[list[str]] = Table("late-imports")


@contextlib.contextmanager
def shared_with_later_workers(host: str) -> Iterator[None]:
    # Only the new names are looked at. A fork must copy each page of memory that it touches.
    inherited = len(sys.modules)
    yield
    newest = itertools.islice(reversed(sys.modules), len(sys.modules) - inherited)
    names = [name for name in newest if name.startswith(_SHARED)]
    if names:
        _NAMES_BY_HOST.put(host, names)


def import_for_cluster_diagnosis() -> None:
    """Every first worker would need all of this, and the stuck pods need the memory."""
    for name in ("_playbooks.diagnose", "_playbooks.pods", "_rollout.cluster.planning"):
        importlib.import_module(f"{_COLLECTION}.plugins.plugin_utils.{name}")
    with contextlib.suppress(Exception):  # the worker that needs it says what is wrong with it
        importlib.import_module("kubernetes.config.kube_config")
        importlib.import_module("kubernetes.client.api_client")


def _catch_up() -> None:
    if os.getpid() != MAIN_PROCESS:
        return
    for host, names in _NAMES_BY_HOST.read_all().items():
        _NAMES_BY_HOST.remove(host)
        for name in names:
            importlib.import_module(name)


os.register_at_fork(before=_catch_up)
