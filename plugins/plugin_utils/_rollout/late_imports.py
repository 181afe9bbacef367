"""Importing in Ansible's main process what its first workers turned out to need.

Ansible keeps no bytecode for a collection. Code that few runs need is therefore imported late, but
then the worker of every host would compile it again.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from collections.abc import Iterator

from .processes import MAIN_PROCESS
from .run_store import Table

_COLLECTION = __name__.partition(".plugins.")[0]
_OURS = (_COLLECTION, "cryptography")
_NAMES_BY_HOST: Table[list[str]] = Table("late-imports")


@contextlib.contextmanager
def shared_with_later_workers(host: str) -> Iterator[None]:
    inherited = set(sys.modules)
    yield
    names = [name for name in sys.modules if name not in inherited and name.startswith(_OURS)]
    if names:
        _NAMES_BY_HOST.put(host, names)


def _catch_up() -> None:
    if os.getpid() != MAIN_PROCESS:
        return
    for host, names in _NAMES_BY_HOST.read_all().items():
        _NAMES_BY_HOST.remove(host)
        for name in names:
            importlib.import_module(name)


os.register_at_fork(before=_catch_up)
