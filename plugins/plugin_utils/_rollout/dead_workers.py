"""Ending the run when one of Ansible's workers is killed, as by a lack of memory.

Ansible does that itself only if it has not yet given the worker's place to another host. Otherwise
it waits for ever.
"""

from __future__ import annotations

import contextlib
import os
import signal
import threading
import time
from collections.abc import Iterator

from ansible.utils.display import Display

from . import run_store
from .run_store import KeySet

_AT_WORK = KeySet("workers")
_POLL_SECONDS = 2


@contextlib.contextmanager
def watched() -> Iterator[None]:
    """Hold a lock while this worker is on the list. Only its death parts the two."""
    worker = f"{os.getpid()} {time.time()}"
    with run_store.locked(run_store.file_name(worker)):
        _AT_WORK.mark(worker)
        try:
            yield
        finally:
            _AT_WORK.remove(worker)


def _has_one_died() -> bool:
    unlocked = {name for name in _AT_WORK.file_names() if not run_store.is_locked(name)}
    return bool(unlocked & _AT_WORK.file_names())


def _watch() -> None:
    while not _has_one_died():
        time.sleep(_POLL_SECONDS)
    time.sleep(_POLL_SECONDS)  # in case Ansible is ending the run already
    if threading.main_thread().is_alive():
        message = "nodemend is ending the run, since one of Ansible's workers was killed."
        Display().display(message, stderr=True)
        os.kill(os.getpid(), signal.SIGINT)


def start_watching() -> None:
    threading.Thread(target=_watch, daemon=True).start()
