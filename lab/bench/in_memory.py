"""What the controller spends on large fleets, whose nodes are stand-ins that cost nothing."""

from __future__ import annotations

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from .. import control, host, network
from ..node import Node
from .figures import judge
from .jobs import MAIN_JOB, Jobs, floor_playbook, registries, reset

SMALL = 500
LARGE = 5000


class Cost(NamedTuple):
    milliseconds: float  # of CPU time for each node, in all the controller's processes
    megabytes: float  # in the largest of them


def fleets(jobs: Jobs, node: Node) -> list[bool]:
    host.say("in-memory nodes")
    reset([node])
    for playbook in (floor_playbook(), MAIN_JOB):
        _run(jobs, node, playbook, size=1, records=True)

    outcomes = []
    costs = {}
    for size in (SMALL, LARGE):
        floor = _run(jobs, node, floor_playbook(), size)
        judge(f"{size} nodes, the floor: CPU ms for each", floor.milliseconds)
        judge(f"{size} nodes, the floor: MB", floor.megabytes)
        costs[size] = _run(jobs, node, MAIN_JOB, size)
        outcomes.append(judge(f"{size} nodes: CPU ms for each", costs[size].milliseconds, 45))
        outcomes.append(judge(f"{size} nodes: MB", costs[size].megabytes, 250))
    growth = costs[LARGE].milliseconds / costs[SMALL].milliseconds
    return [*outcomes, judge(f"CPU for each of {LARGE} / of {SMALL}", growth, 1.2)]


def _run(jobs: Jobs, node: Node, playbook: str, size: int, records: bool = False) -> Cost:
    folder = network.FOLDER / "in-memory"
    folder.mkdir(exist_ok=True)
    (folder / "inventory").write_text(f"[nodes]\nmemory[1:{size}]\n")
    variables = {
        "nodemend_registry": registries(1),
        "nodemend_change": "bench",  # so that every run sends the recorded requests
        "nodemend_report_dir": str(folder),
    }
    lab_node = {
        "folder": str(folder),
        "records": records,
        "shell": [*host.PODMAN, "exec", "--interactive", node.container, "sh", "-c"],
        "boot_id": node.read("/proc/sys/kernel/random/boot_id").strip(),
    }
    env = {
        **control.environment(),
        **jobs.env,
        "ANSIBLE_CONNECTION_PLUGINS": str(Path(__file__).with_name("connection")),
        "NODEMEND_LAB_RECORDED": json.dumps(lab_node),
    }
    command = ["ansible-playbook", "-c", "recorded", "-i", str(folder / "inventory"), playbook]
    with open(folder / "output", "w") as output:
        process = subprocess.Popen(
            [*command, "-e", json.dumps(variables)],
            cwd=jobs.checkout,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        _pid, status, usage = os.wait4(process.pid, 0)
    if status != 0 or (playbook == MAIN_JOB and _changed(folder / "report.json") != size):
        raise host.LabError(f"{playbook} failed:\n{(folder / 'output').read_text()[-5000:]}")
    return Cost(1000 * (usage.ru_utime + usage.ru_stime) / size, usage.ru_maxrss / 1024)


def _changed(report: Path) -> int:
    changed: int = json.loads(report.read_text())["counts"].get("changed", 0)
    return changed
