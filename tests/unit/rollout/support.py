"""Real ansible-playbook runs over the in-memory nodes of callback/stand_in_nodes.py."""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
PLAYBOOK = "playbooks/apply.yml"
REGISTRIES = [{"name": "registry.test:5000", "transport": "http"}]
ROLE = {"ansible.builtin.import_role": {"name": "nodemend.k8s.registries"}}
MODULE = {
    "nodemend.k8s.registries": {"registries": REGISTRIES, "prove": False},
    "register": "nodemend_result",
}
BROKEN = {"stand_in": {"config": "{broken"}}


def node(**behaviour):
    return {"stand_in": behaviour}


def play(*tasks, **keywords):
    return [{"hosts": "all", "gather_facts": False, "tasks": list(tasks), **keywords}]


@dataclass
class Run:
    rc: int
    output: str
    folder: Path

    @property
    def report(self):
        return json.loads((self.folder / "report/report.json").read_text())

    @property
    def artifact(self):
        return json.loads((self.folder / "artifacts").read_text())["nodemend_summary"]

    @property
    def statuses(self):
        return {name: result["status"] for name, result in self.report["nodes"].items()}

    def codes(self, name):
        return [finding["code"] for finding in self.report["nodes"][name]["findings"]]

    @property
    def events(self):
        return [json.loads(line) for line in (self.folder / "events").read_text().splitlines()]

    @property
    def touched(self):
        """The hosts on which a change began, in order."""
        return [event["host"] for event in self.events if event["event"] == "begin"]

    @property
    def steps(self):
        return [(event["event"], event["host"]) for event in self.events]

    @property
    def limit(self):
        """The arguments that the summary gives for going on."""
        lines = [line for line in self.output.splitlines() if line.startswith("  --limit")]
        return shlex.split(lines[0])


def run(folder, playbook, hosts, *arguments, groups=None, shared=None, **variables):
    """Run a playbook, given as a path or as a list of plays.

    The nodes keep their files from one run in `folder` to the next.
    """
    (folder / "nodes").mkdir(exist_ok=True)
    (folder / "events").write_text("")
    if not isinstance(playbook, str):
        (folder / "play.yml").write_text(json.dumps(playbook, indent=1))
        playbook = folder / "play.yml"
    children = {
        group: {"hosts": dict.fromkeys(members)} for group, members in (groups or {}).items()
    }
    inventory = {"all": {"children": {"nodes": {"hosts": hosts}, **children}, "vars": shared or {}}}
    (folder / "inventory.yml").write_text(json.dumps(inventory))
    wanted = {
        "registries": REGISTRIES,
        "prove": False,
        "report_dir": str(folder / "report"),
        **variables,
    }
    (folder / "vars.json").write_text(
        json.dumps({f"nodemend_{name}": value for name, value in wanted.items()})
    )
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")
    } | {
        "LC_ALL": "C.UTF-8",
        "PYTHONPATH": str(ROOT),
        "STAND_IN_FOLDER": str(folder),
        "ANSIBLE_HOME": str(folder / "ansible"),
        "ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections"),
        "ANSIBLE_CALLBACK_PLUGINS": str(HERE / "callback"),
        "ANSIBLE_CONNECTION_PLUGINS": str(HERE / "connection"),
    }
    program = os.environ.get(
        "NODEMEND_TEST_ANSIBLE_PLAYBOOK", Path(sys.executable).with_name("ansible-playbook")
    )
    command = [
        program,
        "-c",
        "nowhere",
        "-i",
        folder / "inventory.yml",
        playbook,
        "-e",
        f"@{folder}/vars.json",
    ]
    with open(folder / "output", "w") as output:
        rc = subprocess.call(
            [*command, *arguments],
            cwd=ROOT,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            timeout=400,
        )
    text = (folder / "output").read_text()
    print(text)
    return Run(rc, text, folder)
