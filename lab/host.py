"""The machine that runs the lab: its paths, its commands and its locks."""

from __future__ import annotations

import fcntl
import os
import shlex
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("NODEMEND_LAB_CACHE", "/var/cache/nodemend-lab"))
RUNTIME = Path("/run/nodemend-lab")
# crun, Podman's default, refuses hosts with hybrid cgroups.
PODMAN = ("podman", "--runtime", "runc", "--log-level", "error")
# Podman's defaults are higher than a nested machine may grant.
LIMITS = ("--ulimit=nofile=20000:20000", "--ulimit=nproc=16384:16384")

# Threads queue here in silence, so that only a wait for another process is announced.
_THREAD_LOCKS: dict[str, threading.RLock] = {}


class LabError(Exception):
    """The lab itself failed, as opposed to the thing under test."""


@dataclass(frozen=True)
class Result:
    rc: int
    stdout: str
    stderr: str

    @property
    def ok(self) -> bool:
        return self.rc == 0


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


def run(
    argv: Sequence[str | Path], *, stdin: bytes = b"", check: bool = True, timeout: float = 120
) -> Result:
    words = [str(word) for word in argv]
    process = subprocess.run(words, input=stdin, capture_output=True, timeout=timeout, check=False)
    stdout = process.stdout.decode(errors="surrogateescape")
    stderr = process.stderr.decode(errors="surrogateescape")
    if check and process.returncode != 0:
        output = stdout[-4000:] + stderr[-4000:]
        raise LabError(f"{shlex.join(words)} exited {process.returncode}:\n{output}")
    return Result(process.returncode, stdout, stderr)


def podman(
    *args: str | Path, stdin: bytes = b"", check: bool = True, timeout: float = 120
) -> Result:
    return run([*PODMAN, *args], stdin=stdin, check=check, timeout=timeout)


def require_root() -> None:
    if os.geteuid() != 0:
        raise LabError("The lab starts privileged containers, so it needs root. Use sudo.")


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Hold a machine-wide lock, which the kernel releases if this process dies."""
    require_root()
    RUNTIME.mkdir(exist_ok=True)
    thread_lock = _THREAD_LOCKS.setdefault(name, threading.RLock())
    with thread_lock, (RUNTIME / f"{name}.lock").open("a+") as lock:
        if not _try_to_lock(lock.fileno()):
            lock.seek(0)
            say(f"waiting for the {name} lock, held by {lock.read().strip()}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        lock.truncate(0)
        print(f"process {os.getpid()}: {shlex.join(sys.argv)}", file=lock, flush=True)
        yield


def is_locked(name: str) -> bool:
    with (RUNTIME / f"{name}.lock").open("a") as lock:
        return not _try_to_lock(lock.fileno())


def _try_to_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
