"""Work on the controller that may hang or die, without taking the run with it."""

from __future__ import annotations

import contextlib
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator
from typing import NoReturn, TypeVar

from .ansible_internals import end_programs_awaited_by

Value = TypeVar("Value")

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


def in_child_process(work: Callable[[], Value]) -> Value | None:
    """Return what `work` returns, or None if its process died.

    When one of Ansible's own workers dies, Ansible ends the whole run or waits for ever.
    """
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        _work_and_exit(work, reader, writer)

    os.close(writer)
    try:
        with open(reader, "rb") as pipe:
            pickled = pipe.read()
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    finally:
        _pid, status = os.waitpid(child, 0)
    if status != 0:
        return None
    # Only our own child can write to the pipe, so its bytes are safe to unpickle.
    value: Value = pickle.loads(pickled)
    return value


def _work_and_exit(work: Callable[[], object], reader: int, writer: int) -> NoReturn:
    exit_code = 1
    try:
        os.close(reader)
        with open(writer, "wb") as pipe:
            pickle.dump(work(), pipe)
        exit_code = 0
    finally:
        os._exit(exit_code)
