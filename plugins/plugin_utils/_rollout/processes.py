"""Deadlines for work on the controller, and knowing whether the run still goes on."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from collections.abc import Iterator

from .ansible_internals import end_programs_awaited_by

# Ansible imports an action plugin, and so this module, before it forks.
MAIN_PROCESS = os.getpid()


class Expired(BaseException):
    """Not an Exception, or Ansible's SSH plugin would catch it and try again."""


@contextlib.contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raise Expired in the block when the time is up, and end the programs that it waited for."""

    def expire(*_arguments: object) -> None:
        raise Expired

    # SIGALRM is taken: Ansible uses it for a task's own timeout.
    previous_handler = signal.signal(signal.SIGUSR2, expire)
    timer = threading.Timer(seconds, signal.pthread_kill, (threading.get_ident(), signal.SIGUSR2))
    timer.start()
    try:
        yield
    except Expired as expired:
        end_programs_awaited_by(expired)
        raise
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGUSR2, previous_handler)


def exit_if_run_has_ended() -> None:
    """End this fork if Ansible was killed, so that it starts no change that nobody watches."""
    try:
        os.kill(MAIN_PROCESS, 0)
    except ProcessLookupError:
        raise SystemExit(1) from None
