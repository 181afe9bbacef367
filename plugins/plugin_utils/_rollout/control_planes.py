"""Control planes go after the other hosts of their task, and one at a time, in whatever order Ansible starts them."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from . import run_store
from .processes import exit_if_run_has_ended
from .run_store import Table

_BUSY = "busy"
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
    with run_store.locked(_BUSY, shared=True):
        try:
            yield
        finally:
            Table("run").put("last busy", time.time())


class Queue:
    """The control planes of one rollout. `finished` has the hosts that need no more waiting for."""

    def __init__(self, rollout: str, finished: Table) -> None:
        self._rollout = rollout
        self._finished = finished
        self._members = Table(rollout, "control-planes")

    def join(self, node: str) -> None:
        self._members.put(node)

    @contextlib.contextmanager
    def turn(self, node: str, batch: Batch, timeout: int) -> Iterator[bool]:
        """Wait until it is this control plane's turn. Yield whether a lack of forks made it go ahead of others."""
        with run_store.locked(self._place(run_store.file_name(node))):
            is_early = self._wait(node, batch, timeout)
            # Other tasks have queues of their own.
            with run_store.locked("control plane"):
                yield is_early

    def _place(self, file_name: str) -> str:
        return f"{self._rollout} queue {file_name}"

    def _wait(self, node: str, batch: Batch, timeout: int) -> bool:
        me = run_store.file_name(node)
        hosts = {run_store.file_name(host) for host in batch.hosts}
        earlier = {run_store.file_name(host) for host in batch.hosts[: batch.hosts.index(node)]}
        while True:
            exit_if_run_has_ended()
            unfinished = hosts - self._finished.file_names()
            control_planes = self._members.file_names() & unfinished
            waiting = {name for name in control_planes if run_store.is_locked(self._place(name))}
            awaited = (unfinished - control_planes) | (control_planes & earlier)
            if not awaited:
                return False
            if not waiting & earlier:
                if len(waiting | {me}) >= batch.forks:
                    return bool(unfinished - control_planes)
                if _quiet_seconds() > _patience(batch, len(awaited), timeout):
                    return False
            time.sleep(_POLL_SECONDS)


def _quiet_seconds() -> float:
    if run_store.is_locked(_BUSY, shared=True):
        return 0
    return time.time() - float(Table("run").get("last busy", 0))


def _patience(batch: Batch, awaited: int, timeout: int) -> float:
    """A host that skips the task never shows up, so only a quiet spell tells that nobody else is coming."""
    if batch.in_lockstep:
        return 5 + 0.1 * awaited
    return timeout
