"""Seeing to it that no Node stays cordoned: neither by this run, nor by one that was killed."""

from __future__ import annotations

import time

from ..._cluster.cordon import Cordon, holding_in
from ..._cluster.eviction import Tenant
from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal
from ..._core.wording import some_of
from .. import run_store
from ..run_store import Table
from .directory import Directory
from .shared import SharedCluster

_BY_HAND = "`kubectl uncordon NODE` does so too."


class Cordons:
    def __init__(self, cluster: SharedCluster) -> None:
        self._cluster = cluster
        self._own: Table[str] = cluster.table("own-cordons")  # each Node's holder
        self._evicted: Table[list[str]] = cluster.table("untold-evictions")
        self._dealt_with: Table[bool] = cluster.table("left-cordons")  # whether it was released

    def for_drain(self, node: str, holder: str) -> Cordon:
        """Note the cordon before it is made, since this fork may not live to take it back."""
        self._own.put(node, holder)
        return Cordon(self._cluster.api, node, holder)

    def note_evicted(self, node: str, pods: list[Tenant]) -> None:
        self._evicted.put(node, [str(pod) for pod in pods])

    def note_told(self, node: str) -> None:
        """The node's own result names the evicted pods."""
        self._evicted.remove(node)

    def release(self, node: str, cordon: Cordon) -> None:
        cordon.release()
        self._own.remove(node)

    def release_those_of_dead_runs(self, but_for: str | None = None) -> None:
        """A mark that stands as it was listed, for longer than one holds, is a dead run's."""
        overview = Directory(self._cluster).overview
        if overview is None:
            return
        with run_store.locked(f"cordons of {self._cluster.key}"):
            for node, mark in overview.drain_marks.items():
                if node == but_for or node in self._dealt_with:
                    continue
                seen = holding_in(mark)
                while not seen.has_lapsed(time.time() - overview.listed_at):
                    time.sleep(0.5)
                cordon = Cordon(self._cluster.api, node, seen.holder)
                is_released = cordon.release_if_still(seen) and not cordon.stays_cordoned
                self._dealt_with.put(node, is_released)

    def close(self, *, may_write: bool) -> list[Finding]:
        """Release whatever is left, and return what there is to say."""
        if not may_write:
            return self._warning_of_marks()
        findings = []
        for node, pods in sorted(self._evicted.read_all().items()):
            message = f"Pods had been evicted from {node} when the work on it broke off."
            findings.append(Finding(Code.DRAINED, "warning", message, evidence=some_of(pods, 50)))
        try:
            for node, holder in self._own.read_all().items():
                self.release(node, Cordon(self._cluster.api, node, holder))
            self.release_those_of_dead_runs()
        except Refusal as refusal:
            left = some_of(sorted({*self._own.read_all(), *self._marked()}))
            message = f"Nodes may still be cordoned: {left}. {refusal.finding.message}"
            fix = f"The next run that changes nodes uncordons them, if it may. {_BY_HAND}"
            findings.append(Finding(Code.CORDONED, "error", message, fix, refusal.finding.evidence))

        released = sorted(node for node, done in self._dealt_with.read_all().items() if done)
        if released:
            message = (
                f"These Nodes, which a killed run had left, are uncordoned: {some_of(released)}."
            )
            findings.append(Finding(Code.RECOVERED, "warning", message))
        return findings

    def _warning_of_marks(self) -> list[Finding]:
        marked = self._marked()
        if not marked:
            return []
        message = f"A nodemend run is draining these Nodes, or was killed at it: {some_of(marked)}."
        fix = f"If it has ended, any run that changes nodes uncordons them. {_BY_HAND}"
        return [Finding(Code.CORDONED, "warning", message, fix)]

    def _marked(self) -> list[str]:
        overview = Directory(self._cluster).overview
        marks = overview.drain_marks if overview else {}
        return [node for node in marks if node not in self._dealt_with]
