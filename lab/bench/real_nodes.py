"""The main job on real nodes, as a multiple of the floor."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..host import say
from ..node import Node
from .figures import judge, paired_ratio
from .jobs import NODE, Jobs

PAIRS = 9
SLOW_PAIRS = 3
FLEET_SIZE = 20
# In this order, since a run that changes nothing needs the run before it.
TARGETS = {"1 registry": 1.3, "nothing to change": 1.15, "10 registries": 1.4, "100 registries": 3}


def one_node(jobs: Jobs, node: Node) -> list[bool]:
    say("one node, pipelining on")
    outcomes = []
    for name, ratio in _ratios(jobs, node).items():
        outcomes.append(judge(f"{name} / floor", ratio, TARGETS[name]))
    against_installers = paired_ratio(
        "10 registries, and the installers' way",
        partial(jobs.installers, [node], 10),
        partial(jobs.ours, [node], 10),
        SLOW_PAIRS,
    )
    outcomes.append(judge("10 registries / installers", against_installers, 0.33))

    say("one node, pipelining off")
    for name, ratio in _ratios(replace(jobs, pipelining=False), node).items():
        judge(f"{name} / floor", ratio)
    return outcomes


def _ratios(jobs: Jobs, node: Node) -> dict[str, float]:
    floor = partial(jobs.floor, [node])
    floor()  # opens the SSH connection that the others reuse
    cases = {
        "1 registry": partial(jobs.ours, [node], 1),
        "nothing to change": partial(jobs.ours, [node], 1, changes=False),
        "10 registries": partial(jobs.ours, [node], 10),
        "100 registries": partial(jobs.ours, [node], 100),
    }
    return {name: paired_ratio(name, floor, job, PAIRS) for name, job in cases.items()}


def fleet(jobs: Jobs, node: Node) -> list[bool]:
    say(f"{FLEET_SIZE} nodes, pipelining on")
    others = jobs.lab.start({f"node{number}": NODE for number in range(1, FLEET_SIZE)})
    nodes = [node, *others.values()]
    floor = partial(jobs.floor, nodes)
    floor()
    ratio = paired_ratio("10 registries", floor, partial(jobs.ours, nodes, 10), SLOW_PAIRS)
    jobs.lab.remove(others)
    return [judge(f"10 registries on {FLEET_SIZE} nodes / floor", ratio, 1.4)]
