"""Running `molecule test` for many scenarios, side by side."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, NamedTuple

from . import slots
from .host import REPOSITORY, say
from .scenario import SCENARIOS

# A scenario spends much of its time waiting for daemons, so two do not keep two cores busy.
SIDE_BY_SIDE = 3
# These go first, so that none of them is left to run alone at the end.
SLOWEST = (
    "restarts",
    "verdicts",
    "mend",
    "registry_model",
    "insecure_registry",
    "pod_network",
    "cluster",
)


class Outcome(NamedTuple):
    name: str
    passed: bool
    seconds: float


def run_scenarios(names: list[str]) -> bool:
    """Return whether all passed. With several, the output of each is printed when it ends."""
    if len(names) == 1:
        return _molecule_test(names[0], dict(os.environ), log=None)
    in_order = [name for name in SLOWEST if name in names]
    in_order += sorted(set(names) - set(SLOWEST), key=_size, reverse=True)
    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        outcomes = list(pool.map(_run_beside_others, in_order))
    for name, passed, seconds in outcomes:
        verdict = "passed" if passed else "FAILED"
        say(f"{name:<24} {verdict} {seconds:5.0f} s")
    return bool(outcomes) and all(outcome.passed for outcome in outcomes)


def _size(name: str) -> int:
    return sum(path.stat().st_size for path in (SCENARIOS / name).glob("tests/*.py"))


def _run_beside_others(name: str) -> Outcome:
    say(f"starting {name}")
    started = time.monotonic()
    env = dict(os.environ)
    env.pop(slots.VARIABLE, None)  # each takes a free slot
    env["NO_COLOR"] = "1"
    # A file, not a pipe: SSH's lingering master processes would hold a pipe open.
    with tempfile.TemporaryFile() as log:
        passed = _molecule_test(name, env, log)
        log.seek(0)
        print(log.read().decode(errors="replace"), flush=True)
    return Outcome(name, passed, time.monotonic() - started)


def _molecule_test(name: str, env: dict[str, str], log: IO[bytes] | None) -> bool:
    molecule = Path(sys.executable).with_name("molecule")
    code = subprocess.call(
        [molecule, "test", "-s", name, "--no-command-borders"],  # borders would wrap pytest's lines
        cwd=REPOSITORY,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        timeout=1800,
    )
    return code == 0
