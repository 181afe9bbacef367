"""Time the main job beside the least that Ansible can do, and beside the way that installers do it."""

from __future__ import annotations

import json
import resource
from collections.abc import Callable, Sequence
from statistics import median

from . import network
from .core import Lab, each
from .host import LabError, say
from .node import Node
from .spec import Spec

ROUNDS = 15
SLOW_ROUNDS = 3
CERTS = "/etc/containerd/certs.d"
CONFIG = f'version = 2\n[plugins."io.containerd.grpc.v1.cri".registry]\n  config_path = "{CERTS}"\n'
# Every lab image has Docker too, unlike the usual containerd node.
NO_DOCKER = {f"/usr/lib/systemd/system/docker.{kind}": None for kind in ("service", "socket")}
NODE = Spec("containerd-1.7", files={"/etc/containerd/config.toml": CONFIG, **NO_DOCKER})
TEMPLATE = 'server = "http://{{ item }}"\n[host."http://{{ item }}"]\n  capabilities = ["pull", "resolve"]\n'


class Bench:
    def __init__(self, lab: Lab, pipelining: bool) -> None:
        self._lab = lab
        # Ansible's own defaults, but for the setting under test.
        self._env = {"ANSIBLE_PIPELINING": str(pipelining), "ANSIBLE_FORKS": "5"}
        (network.FOLDER / "hosts.toml.j2").write_text(TEMPLATE)

    def _time(self, playbook: str, nodes: Sequence[Node], variables: dict[str, object], changes: bool) -> float:
        run = self._lab.playbook(playbook, nodes, {"nodemend_report_dir": "", **variables}, env=self._env, quiet=True)
        if not run.ok or len(run.changed) != (len(nodes) if changes else 0):
            raise LabError(f"{playbook} did not do what was to be timed:\n{run.output}")
        return run.seconds

    def _play(self, name: str, tasks: list[dict[str, object]]) -> str:
        path = network.FOLDER / f"{name}.json"
        path.write_text(json.dumps([{"hosts": "all", "become": True, "gather_facts": False, "tasks": tasks}]))
        return str(path)

    def floor(self, nodes: Sequence[Node]) -> float:
        return self._time(self._play("floor", [{"ansible.builtin.ping": {}}] * 2), nodes, {}, changes=False)

    def installers(self, nodes: Sequence[Node], count: int) -> float:
        folder = CERTS + "/{{ item }}"
        template = {"src": "hosts.toml.j2", "dest": f"{folder}/hosts.toml", "mode": "0640"}
        tasks: list[dict[str, object]] = [
            {"ansible.builtin.file": {"path": folder, "state": "directory", "mode": "0755"}, "loop": _names(count)},
            {"ansible.builtin.template": template, "loop": _names(count)},
        ]
        _reset(nodes)
        return self._time(self._play("installers", tasks), nodes, {}, changes=True)

    def ours(self, nodes: Sequence[Node], count: int, changes: bool = True) -> float:
        if changes:
            _reset(nodes)
        return self._time("fix-insecure-registry.yml", nodes, {"nodemend_registry": _names(count)}, changes)


def _names(count: int) -> list[str]:
    return [f"many.test:{6000 + number}" for number in range(count)]


def _reset(nodes: Sequence[Node]) -> None:
    each(nodes, lambda node: node.run(f"rm -rf {CERTS}; mkdir {CERTS}"))


def _fastest(cases: dict[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """The cases take turns. Other load on the machine only ever adds time, so the fastest run is the steadiest."""
    turns = [[case() for case in cases.values()] for _ in range(rounds)]
    times = dict(zip(cases, zip(*turns, strict=True), strict=True))
    for name, seconds in times.items():
        print(f"  {name:<44} {min(seconds):6.2f} s   median {median(seconds):.2f} s of {rounds}")
    return {name: min(seconds) for name, seconds in times.items()}


def _judge(what: str, value: float, limit: float) -> bool:
    print(f"  {what:<44} {value:6.2f}   target {limit:<5g} {'met' if value <= limit else 'MISSED'}")
    return value <= limit


def _one_node(bench: Bench, nodes: Sequence[Node]) -> list[bool]:
    bench.floor(nodes)  # opens the SSH connection that the others reuse
    cases: dict[str, Callable[[], float]] = {
        "floor": lambda: bench.floor(nodes),
        "1 registry": lambda: bench.ours(nodes, 1),
        "nothing to change": lambda: bench.ours(nodes, 1, changes=False),
        "10 registries": lambda: bench.ours(nodes, 10),
    }
    slow_cases: dict[str, Callable[[], float]] = {
        "100 registries": lambda: bench.ours(nodes, 100),
        "installers, 1": lambda: bench.installers(nodes, 1),
        "installers, 10": lambda: bench.installers(nodes, 10),
    }
    seconds = _fastest(cases, ROUNDS) | _fastest(slow_cases, SLOW_ROUNDS)
    limits = {"1 registry": 1.3, "nothing to change": 1.1, "10 registries": 1.5, "100 registries": 3}
    return [
        *(_judge(f"{name} / floor", seconds[name] / seconds["floor"], limit) for name, limit in limits.items()),
        _judge("10 registries / installers", seconds["10 registries"] / seconds["installers, 10"], 0.33),
    ]


def _fleets(bench: Bench, nodes: Sequence[Node]) -> list[bool]:
    bench.floor(nodes)
    cases: dict[str, Callable[[], float]] = {
        "50 nodes, 10 registries": lambda: bench.ours(nodes, 10),
        "5 nodes, 10 registries": lambda: bench.ours(nodes[:5], 10),
        "10 nodes, 10 registries": lambda: bench.ours(nodes[:10], 10),
        "10 nodes, installers": lambda: bench.installers(nodes[:10], 10),
    }
    fifty, five, ten, installers = _fastest(cases, rounds=1).values()
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    return [
        _judge("10 nodes / installers", ten / installers, 0.5),
        _judge("time per node, 50 nodes / 5 nodes", (fifty / 50) / (five / 5), 1),
        _judge("largest controller process, MB", largest, 250),
    ]


def bench() -> bool:
    """False if a target is missed."""
    with Lab() as lab:
        nodes = list(lab.start({"node0": NODE}).values())
        outcomes = []
        for pipelining in (False, True):
            say(f"one node, pipelining {'on' if pipelining else 'off'}")
            outcomes += _one_node(Bench(lab, pipelining), nodes)
        say("fleets, pipelining on")
        nodes += lab.start({f"node{number}": NODE for number in range(1, 50)}).values()
        return all(outcomes + _fleets(Bench(lab, pipelining=True), nodes))
