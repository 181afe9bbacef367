"""Locks on open files. Each lasts until its file is closed, or its process ends."""

import fcntl
import time
from typing import IO

from .failure import Failure


def try_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def wait_for_lock(file: IO[str], seconds: float, busy_message: str) -> None:
    deadline = time.monotonic() + seconds
    while not try_lock(file):
        if time.monotonic() > deadline:
            raise Failure("busy", busy_message, f"waited {seconds:g} seconds")
        time.sleep(0.1)
