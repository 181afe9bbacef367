"""Work on the controller that may hang or die, without taking the run with it."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import threading
import traceback
from collections.abc import Callable, Iterator

from ...module_utils._files import Json

# Ansible imports an action plugin, and so this module, before it forks.
MAIN_PROCESS = os.getpid()


class Expired(BaseException):
    """Not an Exception, or Ansible's SSH plugin would catch it and try again."""


@contextlib.contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raise `Expired` in the block when the time is up, and end the programs that it was waiting for."""

    def expire(*_arguments: object) -> None:
        raise Expired

    # SIGALRM is taken: Ansible uses it for a task's own timeout.
    previous = signal.signal(signal.SIGUSR2, expire)
    timer = threading.Timer(seconds, signal.pthread_kill, (threading.get_ident(), signal.SIGUSR2))
    timer.start()
    try:
        yield
    except Expired as expired:
        _end_programs(expired)
        raise
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGUSR2, previous)


def _end_programs(expired: Expired) -> None:
    # A connection plugin keeps its ssh process in a local variable, and offers no way to end it.
    for frame, _line in traceback.walk_tb(expired.__traceback__):
        for value in list(frame.f_locals.values()):
            if issubclass(type(value), subprocess.Popen):  # isinstance would wake any lazy proxy
                value.terminate()


def exit_if_run_has_ended() -> None:
    """A fork outlives an Ansible that is killed, and must not start a change that nobody watches."""
    try:
        os.kill(MAIN_PROCESS, 0)
    except ProcessLookupError:
        raise SystemExit(1) from None


def in_child_process(work: Callable[[], Json]) -> Json | None:
    """Return what `work` returns, or None if its process died.

    When one of Ansible's own workers dies, Ansible ends the whole run or waits for ever.
    """
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        code = 1
        try:
            os.close(reader)
            with open(writer, "w") as pipe:
                json.dump(work(), pipe)
            code = 0
        finally:
            os._exit(code)
    os.close(writer)
    try:
        with open(reader) as pipe:
            text = pipe.read()
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    finally:
        _pid, status = os.waitpid(child, 0)
    if status != 0:
        return None
    returned: Json = json.loads(text)
    return returned
