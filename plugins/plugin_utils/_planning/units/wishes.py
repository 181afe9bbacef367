"""What requests and runtimes ask of the restart planner. Nothing is decided until all have asked."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from .unit import Unit

Action = Literal["reload", "restart"]


@dataclass
class Wish:
    unit: Unit
    action: Action
    must_work: bool = True  # false for a return to files with which the daemon did not work
    only_if_proof_fails: bool = False


class Wishes:
    def __init__(self) -> None:
        self._by_unit: dict[str, Wish] = {}

    def __iter__(self) -> Iterator[Wish]:
        return iter(self._by_unit.values())

    def want(self, unit: Unit, action: Action, *, must_work: bool = True) -> None:
        """Each unit is activated once. Asked twice, it takes the stronger action."""
        earlier = self._by_unit.get(unit.daemon.id)
        if earlier is None or earlier.only_if_proof_fails:
            self._by_unit[unit.daemon.id] = Wish(unit, action, must_work)
            return
        earlier.must_work |= must_work
        if action == "restart":
            earlier.action = action

    def want_if_proof_fails(self, unit: Unit, action: Action) -> None:
        self._by_unit.setdefault(unit.daemon.id, Wish(unit, action, only_if_proof_fails=True))
