"""One playbook's progress over a fleet: each node's plan, then its result."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import asdict

from ...module_utils._files import Json
from .._findings import Finding
from . import results
from .batches import Waiting, batches
from .flow import Prepared
from .ledger import Shelf

_STOPPED = Finding(
    "not-attempted",
    "note",
    "The rollout stopped before this node, since more nodes failed than nodemend_max_failures allows.",
)


class Rollout:
    def __init__(self) -> None:
        self._plans = Shelf("plans")
        self._waiting = Shelf("waiting")
        self._results = Shelf("results")
        self._failures = Shelf("failures")
        self._verdicts = Shelf("verdicts")

    @property
    def playbook(self) -> str:
        return str(Shelf("run").get("playbook"))

    @playbook.setter
    def playbook(self, name: str) -> None:
        Shelf("run").put("playbook", name)

    def hold(self, node: str, prepared: Prepared, serial: list[str], max_failures: int) -> None:
        result = prepared.result
        self._plans.put(node, asdict(prepared))
        waiting = Waiting(node, result["runtime"], result["status"] == "changed", prepared.goes_alone)
        self._waiting.put(node, {"waiting": waiting, "serial": serial, "max_failures": max_failures})
        stopped = results.refused(result["change"], "not_attempted", [_STOPPED])
        self._results.put(node, stopped | {"runtime": result["runtime"], "version": result["version"]})

    def finish(self, node: str, result: Json) -> None:
        self._results.put(node, {key: value for key, value in result.items() if key != "diff"})
        if result["status"] in results.FAILED:
            self._failures.put(node, True)

    def batches(self, inventory_order: Sequence[str]) -> list[list[str]]:
        held = dict(self._waiting.items())
        ordered = [held[node] for node in dict.fromkeys([*inventory_order, *held]) if node in held]
        if not ordered or self._has_stopped(ordered[0], ()):
            return []
        return batches([Waiting(*each["waiting"]) for each in ordered], ordered[0]["serial"])

    def take(self, node: str, batch: Collection[str]) -> Prepared | None:
        """The node's plan, unless it has none or the failures before its batch have stopped the rollout."""
        held = self._waiting.get(node)
        if held is None or self._has_stopped(held, batch):
            return None
        prepared = Prepared(**self._plans.get(node))
        self._plans.remove(node)
        return prepared

    def _has_stopped(self, held: Json, batch: Collection[str]) -> bool:
        counted = [node for node, _failed in self._failures.items() if node not in batch or not self._waiting.get(node)]
        return len(counted) > int(held["max_failures"])

    def results(self) -> dict[str, Json]:
        return dict(self._results.items())

    def reporters(self, inventory_order: Sequence[str]) -> list[str]:
        """The nodes that must fail after the report; if there are none, any one node will do to make it."""
        found = self.results()
        planned = [node for node in dict.fromkeys([*inventory_order, *found]) if node in found]
        return [node for node in planned if results.fails_run(found[node])] or planned[:1]

    def close(self, final: dict[str, Json]) -> None:
        """Leave only the verdicts, so that another playbook can follow in the same run."""
        for node, result in final.items():
            self._verdicts.put(node, result)
            for shelf in (self._plans, self._waiting, self._results, self._failures):
                shelf.remove(node)

    def verdict(self, node: str) -> Json | None:
        verdict: Json | None = self._verdicts.get(node)
        self._verdicts.remove(node)
        return verdict
