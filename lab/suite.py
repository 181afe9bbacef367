"""Running many scenarios, two at a time, since much of a scenario's time is spent waiting."""

from __future__ import annotations

import os
import queue
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from . import network
from .host import REPOSITORY, say
from .scenario import Scenario

SIDE_BY_SIDE = 2


class Outcome(NamedTuple):
    name: str
    passed: bool
    seconds: float


def run_scenarios(scenarios: list[Scenario]) -> bool:
    """Each runs in a process and a slot of its own, and its output is printed when it ends."""
    slots: queue.Queue[int] = queue.Queue()
    for offset in range(SIDE_BY_SIDE):
        slots.put(network.SLOT + offset)

    def run_in_free_slot(scenario: Scenario) -> Outcome:
        slot = slots.get()
        try:
            return _run(scenario, slot)
        finally:
            slots.put(slot)

    # The largest go first, so that none of them is left to run alone at the end.
    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        outcomes = list(pool.map(run_in_free_slot, sorted(scenarios, key=_size, reverse=True)))
    for name, passed, seconds in outcomes:
        say(f"{name:<24} {'passed' if passed else 'FAILED'} {seconds:5.0f} s")
    return bool(outcomes) and all(outcome.passed for outcome in outcomes)


def _size(scenario: Scenario) -> int:
    return sum(path.stat().st_size for path in scenario.folder.glob("tests/*.py"))


def _run(scenario: Scenario, slot: int) -> Outcome:
    say(f"starting {scenario.name}")
    started = time.monotonic()
    # A file, not a pipe: SSH's lingering master processes would hold a pipe open.
    with tempfile.TemporaryFile() as log:
        code = subprocess.call(
            [sys.executable, "-m", "lab", "test", scenario.name],
            cwd=REPOSITORY,
            env={**os.environ, "NODEMEND_LAB_SLOT": str(slot)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        log.seek(0)
        print(log.read().decode(errors="replace"), flush=True)
    return Outcome(scenario.name, code == 0, time.monotonic() - started)
