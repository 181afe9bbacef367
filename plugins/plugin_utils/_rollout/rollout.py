"""The state of one playbook, role or module task over its hosts, shared by all forks.

A host enters, is held with its plan if it needs a change, and finishes. From the moment that it
enters, it has a stored result that is true if nothing more is heard of it.
"""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.node_result import FAILED, NodeResult
from .._flow.flow import Prepared
from . import unfinished
from .batches import Waiting, batches
from .control_planes import Queue
from .run_store import Cell, KeySet, Table, file_name
from .stop_rules import TOO_MANY_FAILURES, Held, Limits, StopRules

# The later steps of a playbook or role find their rollout's name here.
_LATEST: Cell[str] = Cell("latest")
_CURRENT_BY_NODE: Table[str] = Table("current")
_EMPTY = "none"  # the name of a rollout that no host has entered

Presenter = Callable[[NodeResult], NodeResult]


class Rollout:
    def __init__(self, name: str) -> None:
        self.name = name
        self._playbook: Cell[str] = Cell(name, "playbook")
        self._batch_count: Cell[int] = Cell(name, "batch-count")
        self._passed: Cell[set[str]] = Cell(name, "passed")
        self._entry_times: Table[float] = Table(name, "entry-times")
        self._plans: Table[Prepared] = Table(name, "plans")
        self._held: Table[Held] = Table(name, "held")
        self._results: Table[NodeResult] = Table(name, "results")
        self._presenters: Table[Presenter] = Table(name, "presenters")
        self._kubernetes_names: Table[str] = Table(name, "kubernetes-names")
        self._has_cluster: Cell[bool] = Cell(name, "has-cluster")
        self._finished = KeySet(name, "finished")
        self._unreported = KeySet(name, "unreported")
        self._first_name_by_machine: Table[str] = Table(name, "first-names")
        self._first_name_by_alias: Table[str] = Table(name, "aliases")
        self.control_planes = Queue(name, self._finished)
        self.stop_rules = StopRules(name, place=name.partition("-")[0])

    # Finding a rollout.

    @classmethod
    def enter(cls, place: str, node: str) -> Rollout:
        """Join the rollout of a place in the playbook.

        All batches of a play share one, but each round of a loop has its own.
        """
        visits: Table[int] = Table("visits", file_name(place))
        visit = (visits.get(node) or 0) + 1
        visits.put(node, visit)
        rollout = cls(f"{file_name(place)}-{visit}")
        rollout._entry_times.put(node, time.time())
        rollout._unreported.mark(node)
        rollout._results.put(node, unfinished.refused(unfinished.PROCESS_ENDED))
        return rollout

    def make_current(self, node: str) -> None:
        """Let `current` and `latest` find this rollout."""
        _CURRENT_BY_NODE.put(node, self.name)
        _LATEST.put(self.name)

    @classmethod
    def current(cls, node: str) -> Rollout:
        """Return the rollout of the playbook or role that the node has entered last."""
        return cls(_CURRENT_BY_NODE.get(node) or _EMPTY)

    @classmethod
    def latest(cls) -> Rollout:
        """Return the rollout that a playbook's first play planned: empty, if no host matched."""
        rollout = cls(_LATEST.get(default=_EMPTY))
        if rollout.awaits_report:
            return rollout
        return cls(_EMPTY)

    def name_playbook(self, playbook: str) -> bool:
        """Note which file of `_playbooks` is run. Return whether this host is the first to."""
        return self._playbook.add(playbook)

    @property
    def playbook(self) -> str:
        return self._playbook.get(default="")

    # Planning.

    def present_with(self, node: str, presenter: Presenter) -> None:
        """Have the node's final result go through this, wherever its findings come from."""
        self._presenters.put(node, presenter)

    def note_cluster(self) -> None:
        self._has_cluster.add(True)

    @property
    def has_cluster(self) -> bool:
        return self._has_cluster.get(default=False)

    def name_in_cluster(self, node: str, kubernetes_name: str | None) -> None:
        if kubernetes_name:
            self._kubernetes_names.put(node, kubernetes_name)

    def _named(self, node: str, result: NodeResult) -> NodeResult:
        return replace(result, kubernetes_name=self._kubernetes_names.get(node))

    def recognise(self, node: str, machine: str | None) -> None:
        """Note when two inventory names lead to one machine."""
        if not machine:
            return
        is_first_name = self._first_name_by_machine.add(machine, node)
        if not is_first_name:
            self._first_name_by_alias.put(node, self._first_name_by_machine[machine])

    def hold(self, node: str, prepared: Prepared, limits: Limits) -> None:
        """Keep a node's plan until its turn comes."""
        result = prepared.result
        changes = result.status == "changed" or prepared.recovers
        held = Held(
            waiting=Waiting(node, result.runtime, changes, prepared.goes_alone),
            drains_alone=bool(prepared.reasons_to_drain) and not limits.is_serial_given,
            limits=limits,
            machine=prepared.machine or node,
            planned_at=self._entry_times[node],
        )
        self._plans.put(node, prepared)
        self._held.put(node, held)
        not_reached = unfinished.not_attempted(result, unfinished.NOT_REACHED)
        self._results.put(node, self._named(node, not_reached))
        if prepared.goes_alone:
            self.control_planes.join(node)

    def held(self, node: str) -> Held | None:
        """Return None for a node that has no turn to wait for."""
        if node in self._finished:
            return None
        return self._held.get(node)

    def plan(self, node: str) -> Prepared:
        return self._plans[node]

    def batches(self, inventory: Sequence[str]) -> list[list[str]]:
        """Return the batches to change; none, if too many nodes have failed already."""
        held_by_node = self._held.read_all()
        held_nodes = [held_by_node[node] for node in in_inventory_order(held_by_node, inventory)]
        if not held_nodes:
            return []
        limits = held_nodes[0].limits
        if self.stop_rules.has_too_many_failures(limits):
            return []
        in_order = batches([held.waiting for held in held_nodes], limits.serial)
        self._batch_count.put(len(in_order))
        return in_order

    @property
    def batch_count(self) -> int:
        """Zero for a role, whose batches are those of the operator's own play."""
        return self._batch_count.get(default=0)

    def count_finished(self, nodes: Collection[str]) -> int:
        return len(self._finished.file_names() & {file_name(node) for node in nodes})

    # Changing.

    def begin_change(self, node: str, held: Held) -> None:
        """Count the node as failed until `finish` says otherwise."""
        result = unfinished.outcome_unknown(self._results[node], unfinished.PROCESS_ENDED)
        self._store(node, held, result)

    def finish(self, node: str, result: NodeResult, *, was_lost: bool = False) -> NodeResult:
        """Store the node's final result, and return it.

        An unreachable node counts as a failure only if it `was_lost`, not if it was down all along.
        """
        first_name = self._first_name_by_alias.get(node)
        if first_name:
            result = replace(result, findings=[_same_node_note(first_name), *result.findings])
        presenter = self._presenters.get(node)
        if presenter is not None:
            result = presenter(result)
        result = self._named(node, result)
        held = self._held.get(node)
        self._store(node, held, result)
        is_left_to_do = result.has_refused_parts and held is None
        if (result.status in FAILED and not is_left_to_do) or was_lost or result.stops_rollout:
            if held is None:
                self.stop_rules.count_failed_plan(node)
            else:
                self.stop_rules.count_failed_change(node)
        self._plans.remove(node)
        self._finished.mark(node)
        return result

    def abandon(self, node: str, cause: Finding = unfinished.PROCESS_ENDED) -> NodeResult:
        """Finish a node on which our own work broke off."""
        return self.finish(node, unfinished.broken_off(self._results[node], cause))

    def give_up_on(self, node: str) -> None:
        """Finish a node whose task failed in Ansible, before or around our own work."""
        if node not in self._finished:
            self.abandon(node, unfinished.NEVER_STARTED)

    def _store(self, node: str, held: Held | None, result: NodeResult) -> None:
        stored = replace(result, diff=None)
        # What cannot be JSON must fail here, for this node alone, and not in the report.
        json.dumps(stored.as_dict())
        self._results.put(node, stored)
        if held is not None and result.status != "not_attempted":
            self.stop_rules.record_change(held, "failed" if result.stops_rollout else result.status)

    # Reporting.

    @property
    def awaits_report(self) -> bool:
        return not self._unreported.is_empty()

    def awaits_report_on(self, node: str) -> bool:
        return node in self._unreported

    def note_reported(self, nodes: Collection[str]) -> None:
        for node in nodes:
            self._unreported.remove(node)

    def note_passed(self, batch: Collection[str]) -> set[str]:
        """Note that a batch of a role's play is over. Return the hosts of all that are."""
        passed = self._passed.get(default=set()) | set(batch)
        self._passed.put(passed)
        return passed

    def result(self, node: str) -> NodeResult | None:
        result = self._results.get(node)
        if result is None or result.status != "not_attempted":
            return result
        held = self.held(node)
        if held is not None and self.stop_rules.has_too_many_failures(held.limits):
            return unfinished.not_attempted(result, TOO_MANY_FAILURES)
        return result

    def results(self) -> dict[str, NodeResult]:
        results = self._results.read_all()
        still_waiting = [
            node
            for node, result in results.items()
            if result.status == "not_attempted" and node not in self._finished
        ]
        if not still_waiting:
            return results
        if self.stop_rules.has_too_many_failures(self._held[still_waiting[0]].limits):
            for node in still_waiting:
                results[node] = unfinished.not_attempted(results[node], TOO_MANY_FAILURES)
        return results


def in_inventory_order(nodes: Collection[str], inventory: Sequence[str]) -> list[str]:
    """Return the nodes as the inventory lists them, and then any that it lacks."""
    candidates = dict.fromkeys([*inventory, *nodes])
    return [node for node in candidates if node in nodes]


def _same_node_note(first_name: str) -> Finding:
    message = "This machine has another name in the inventory. A change is made to it only once."
    return Finding(Code.SAME_NODE, "note", message, evidence=first_name)
