"""The runs that are timed. Each returns its seconds, and fails if it did not do its work."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import network, shortcuts
from ..core import Lab, each
from ..host import LabError
from ..node import Node
from ..spec import Spec

MAIN_JOB = "fix-insecure-registry.yml"
CERTS = "/etc/containerd/certs.d"
CONFIG = f'version = 2\n[plugins."io.containerd.grpc.v1.cri".registry]\n  config_path = "{CERTS}"\n'
# Docker stays installed and stopped, as on every lab image. Only its init script is left.
NO_DOCKER_UNITS = {
    "/usr/lib/systemd/system/docker.service": None,
    "/usr/lib/systemd/system/docker.socket": None,
}
NODE = Spec(
    "containerd-1.7",
    files={"/etc/containerd/config.toml": CONFIG, **NO_DOCKER_UNITS},
    kubelet="1.34",
    shortcuts=False,
)
TEMPLATE = """\
server = "http://{{ item }}"
[host."http://{{ item }}"]
  capabilities = ["pull", "resolve"]
"""


@dataclass(frozen=True)
class Jobs:
    lab: Lab
    checkout: Path
    pipelining: bool = True

    @property
    def env(self) -> dict[str, str]:
        """Ansible's own defaults, but for pipelining."""
        return {
            **shortcuts.CONTROLLER_ENV_WITHOUT,
            "ANSIBLE_PIPELINING": str(self.pipelining),
            "ANSIBLE_FORKS": "5",
        }

    def floor(self, nodes: Sequence[Node]) -> float:
        return self._time(floor_playbook(), nodes, {}, changes=False)

    def installers(self, nodes: Sequence[Node], count: int) -> float:
        (network.FOLDER / "hosts.toml.j2").write_text(TEMPLATE)
        folder = CERTS + "/{{ item }}"
        directory = {"path": folder, "state": "directory", "mode": "0755"}
        template = {"src": "hosts.toml.j2", "dest": f"{folder}/hosts.toml", "mode": "0640"}
        tasks: list[dict[str, object]] = [
            {"ansible.builtin.file": directory, "loop": registries(count)},
            {"ansible.builtin.template": template, "loop": registries(count)},
        ]
        reset(nodes)
        return self._time(_playbook("installers", tasks), nodes, {}, changes=True)

    def ours(self, nodes: Sequence[Node], count: int, changes: bool = True) -> float:
        if changes:
            reset(nodes)
        return self._time(MAIN_JOB, nodes, {"nodemend_registry": registries(count)}, changes)

    def _time(
        self, playbook: str, nodes: Sequence[Node], variables: dict[str, object], changes: bool
    ) -> float:
        variables = {"nodemend_report_dir": "", **variables}
        run = self.lab.playbook(
            playbook, nodes, variables, env=self.env, cwd=self.checkout, quiet=True
        )
        expected_changes = len(nodes) if changes else 0
        if not run.ok or len(run.changed) != expected_changes:
            raise LabError(f"{playbook} did not do what was to be timed:\n{run.output}")
        return run.seconds


def floor_playbook() -> str:
    ping: dict[str, object] = {"ansible.builtin.ping": {}}
    return _playbook("floor", [ping, ping])


def _playbook(name: str, tasks: list[dict[str, object]]) -> str:
    path = network.FOLDER / f"{name}.json"
    play = {"hosts": "all", "become": True, "gather_facts": False, "tasks": tasks}
    path.write_text(json.dumps([play]))
    return str(path)


def registries(count: int) -> list[str]:
    return [f"many.test:{6000 + number}" for number in range(count)]


def reset(nodes: Sequence[Node]) -> None:
    each(nodes, lambda node: node.run(f"rm -rf {CERTS}; mkdir {CERTS}"))
