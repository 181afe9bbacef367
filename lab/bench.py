"""Time the main job beside the least that Ansible can do, and beside the installers' way."""

from __future__ import annotations

import json
import resource
from collections.abc import Callable, Sequence
from statistics import median

from . import network, shortcuts
from .core import Lab, each
from .host import LabError, say
from .node import Node
from .spec import Spec

ROUNDS = 15
SLOW_ROUNDS = 3
CERTS = "/etc/containerd/certs.d"
CONFIG = f'version = 2\n[plugins."io.containerd.grpc.v1.cri".registry]\n  config_path = "{CERTS}"\n'
# Every lab image has Docker too, unlike the usual containerd node.
NO_DOCKER = {
    "/usr/lib/systemd/system/docker.service": None,
    "/usr/lib/systemd/system/docker.socket": None,
}
NODE = Spec(
    "containerd-1.7", files={"/etc/containerd/config.toml": CONFIG, **NO_DOCKER}, shortcuts=False
)
TEMPLATE = """\
server = "http://{{ item }}"
[host."http://{{ item }}"]
  capabilities = ["pull", "resolve"]
"""
# The most that each case may take on one node, as a multiple of the floor.
TARGETS = {"1 registry": 1.3, "nothing to change": 1.1, "10 registries": 1.5, "100 registries": 3}

Cases = dict[str, Callable[[], float]]


class Bench:
    def __init__(self, lab: Lab, pipelining: bool) -> None:
        self._lab = lab
        # Ansible's own defaults, but for the setting under test.
        self._env = {
            **shortcuts.CONTROLLER_ENV_WITHOUT,
            "ANSIBLE_PIPELINING": str(pipelining),
            "ANSIBLE_FORKS": "5",
        }
        (network.FOLDER / "hosts.toml.j2").write_text(TEMPLATE)

    def _time(
        self, playbook: str, nodes: Sequence[Node], variables: dict[str, object], changes: bool
    ) -> float:
        variables = {"nodemend_report_dir": "", **variables}
        run = self._lab.playbook(playbook, nodes, variables, env=self._env, quiet=True)
        expected_changes = len(nodes) if changes else 0
        if not run.ok or len(run.changed) != expected_changes:
            raise LabError(f"{playbook} did not do what was to be timed:\n{run.output}")
        return run.seconds

    def _play(self, name: str, tasks: list[dict[str, object]]) -> str:
        path = network.FOLDER / f"{name}.json"
        play = {"hosts": "all", "become": True, "gather_facts": False, "tasks": tasks}
        path.write_text(json.dumps([play]))
        return str(path)

    def floor(self, nodes: Sequence[Node]) -> float:
        ping: dict[str, object] = {"ansible.builtin.ping": {}}
        return self._time(self._play("floor", [ping, ping]), nodes, {}, changes=False)

    def installers(self, nodes: Sequence[Node], count: int) -> float:
        folder = CERTS + "/{{ item }}"
        directory = {"path": folder, "state": "directory", "mode": "0755"}
        template = {"src": "hosts.toml.j2", "dest": f"{folder}/hosts.toml", "mode": "0640"}
        tasks: list[dict[str, object]] = [
            {"ansible.builtin.file": directory, "loop": _names(count)},
            {"ansible.builtin.template": template, "loop": _names(count)},
        ]
        _reset(nodes)
        return self._time(self._play("installers", tasks), nodes, {}, changes=True)

    def ours(self, nodes: Sequence[Node], count: int, changes: bool = True) -> float:
        if changes:
            _reset(nodes)
        variables: dict[str, object] = {"nodemend_registry": _names(count)}
        return self._time("fix-insecure-registry.yml", nodes, variables, changes)


def _names(count: int) -> list[str]:
    return [f"many.test:{6000 + number}" for number in range(count)]


def _reset(nodes: Sequence[Node]) -> None:
    each(nodes, lambda node: node.run(f"rm -rf {CERTS}; mkdir {CERTS}"))


def _fastest(cases: Cases, rounds: int) -> dict[str, float]:
    """Run the cases in turns, and return the fastest time of each."""
    times: dict[str, list[float]] = {name: [] for name in cases}
    for _round in range(rounds):
        for name, case in cases.items():
            times[name].append(case())
    for name, seconds in times.items():
        print(f"  {name:<44} {min(seconds):6.2f} s   median {median(seconds):.2f} s of {rounds}")
    # Other load on the machine only ever adds time, so the fastest run is the steadiest.
    return {name: min(seconds) for name, seconds in times.items()}


def _judge(what: str, value: float, limit: float) -> bool:
    is_met = value <= limit
    verdict = "met" if is_met else "MISSED"
    print(f"  {what:<44} {value:6.2f}   target {limit:<5g} {verdict}")
    return is_met


def _one_node(bench: Bench, nodes: Sequence[Node]) -> list[bool]:
    bench.floor(nodes)  # opens the SSH connection that the others reuse
    cases: Cases = {
        "floor": lambda: bench.floor(nodes),
        "1 registry": lambda: bench.ours(nodes, 1),
        "nothing to change": lambda: bench.ours(nodes, 1, changes=False),
        "10 registries": lambda: bench.ours(nodes, 10),
    }
    slow_cases: Cases = {
        "100 registries": lambda: bench.ours(nodes, 100),
        "installers, 1": lambda: bench.installers(nodes, 1),
        "installers, 10": lambda: bench.installers(nodes, 10),
    }
    seconds = _fastest(cases, ROUNDS) | _fastest(slow_cases, SLOW_ROUNDS)
    outcomes = []
    for name, limit in TARGETS.items():
        outcomes.append(_judge(f"{name} / floor", seconds[name] / seconds["floor"], limit))
    against_installers = seconds["10 registries"] / seconds["installers, 10"]
    outcomes.append(_judge("10 registries / installers", against_installers, 0.33))
    return outcomes


def _fleets(bench: Bench, nodes: Sequence[Node]) -> list[bool]:
    bench.floor(nodes)
    cases: Cases = {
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
    """Return whether every target is met."""
    with Lab() as lab:
        nodes = list(lab.start({"node0": NODE}).values())
        say("one node, pipelining off")
        outcomes = _one_node(Bench(lab, pipelining=False), nodes)
        say("one node, pipelining on")
        outcomes += _one_node(Bench(lab, pipelining=True), nodes)
        say("fleets, pipelining on")
        nodes += lab.start({f"node{number}": NODE for number in range(1, 50)}).values()
        outcomes += _fleets(Bench(lab, pipelining=True), nodes)
    return all(outcomes)
