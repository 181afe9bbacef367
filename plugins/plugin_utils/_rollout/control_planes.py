"""Control planes go last and one at a time, in whatever order Ansible starts a task's hosts."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from . import run_store
from .processes import exit_if_run_has_ended
from .run_store import Cell, KeySet

_BUSY_LOCK = "busy"
_LAST_BUSY: Cell[float] = Cell("last-busy")
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Batch:
    """The hosts that Ansible runs a task on."""

    hosts: Sequence[str]
    forks: int  # how many of them can run at once
    in_lockstep: bool  # as under the strategy linear, where no host is still at an earlier task


@contextlib.contextmanager
def busy() -> Iterator[None]:
    """Tell the waiting control planes that some other host is at work."""
    with run_store.locked(_BUSY_LOCK, shared=True):
        try:
            yield
        finally:
            _LAST_BUSY.put(time.time())


class Queue:
    """The control planes of one rollout. `finished` has the hosts that nobody need wait for."""

    def __init__(self, rollout: str, finished: KeySet) -> None:
        self._rollout = rollout
        self._finished = finished
        self._members = KeySet(rollout, "control-planes")

    def join(self, node: str) -> None:
        self._members.mark(node)

    @contextlib.contextmanager
    def turn(self, node: str, batch: Batch, timeout: int) -> Iterator[bool]:
        """Wait for this control plane's turn. Yield whether a lack of forks made it go early."""
        with run_store.locked(self._waiting_lock(run_store.file_name(node))):
            is_early = self._wait(node, batch, timeout)
            # This lock is the whole run's, since other tasks have queues of their own.
            with run_store.locked("control plane"):
                yield is_early

    def _waiting_lock(self, file_name: str) -> str:
        """Return the lock that a control plane holds for as long as it takes up a fork."""
        return f"{self._rollout} queue {file_name}"

    def _wait(self, node: str, batch: Batch, timeout: int) -> bool:
        # Hosts go by their file names here, which can be listed without decrypting anything.
        this_host = run_store.file_name(node)
        in_order = [run_store.file_name(host) for host in batch.hosts]
        earlier = set(in_order[: in_order.index(this_host)])
        while True:
            exit_if_run_has_ended()
            unfinished = set(in_order) - self._finished.file_names()
            control_planes = self._members.file_names() & unfinished
            workers = unfinished - control_planes
            awaited = workers | (control_planes & earlier)
            if not awaited:
                return False

            waiting = {
                host for host in control_planes if run_store.is_locked(self._waiting_lock(host))
            }
            is_first_in_queue = not waiting & earlier
            if is_first_in_queue:
                has_run_out_of_forks = len(waiting | {this_host}) >= batch.forks
                if has_run_out_of_forks:
                    return bool(workers)
                if _quiet_seconds() > _patience(batch, len(awaited), timeout):
                    return False
            time.sleep(_POLL_SECONDS)


def _quiet_seconds() -> float:
    if run_store.is_locked(_BUSY_LOCK, shared=True):
        return 0
    return time.time() - _LAST_BUSY.get(default=0)


def _patience(batch: Batch, awaited: int, timeout: int) -> float:
    """Return how long a quiet spell must be to show that nobody else is coming.

    There is no other way to tell, since a host that skips the task never shows up.
    """
    if batch.in_lockstep:
        return 5 + 0.1 * awaited
    return timeout
