"""A Molecule scenario: its nodes.py, and the steps that all scenarios share."""

from __future__ import annotations

import json
import runpy
import subprocess
import sys
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from . import control, network
from .core import INHERITED, Lab
from .host import REPOSITORY, LabError
from .node import Node
from .spec import Spec

SCENARIOS = REPOSITORY / "molecule"
INVENTORY = network.FOLDER / "inventory.json"
BEFORE = network.FOLDER / "before.json"
# converge.yml has no collections folder beside it. Lab.playbook() is what tests the plain checkout.
COLLECTIONS = {"ANSIBLE_COLLECTIONS_PATH": str(REPOSITORY / "collections")}


def names() -> list[str]:
    return sorted(path.parent.name for path in SCENARIOS.glob("*/molecule.yml"))


class Scenario:
    def __init__(self, name: str) -> None:
        if name not in names():
            raise LabError(f"There is no molecule/{name}/molecule.yml. The scenarios are {', '.join(names())}.")
        self.name = name
        self.folder = SCENARIOS / name

    @cached_property
    def _definition(self) -> dict[str, Any]:
        return runpy.run_path(str(self.folder / "nodes.py"))

    @property
    def specs(self) -> dict[str, Spec]:
        return dict(self._definition["NODES"])

    def nodes(self, lab: Lab) -> dict[str, Node]:
        return {name: lab.nodes[name] for name in self.specs}

    def create(self, lab: Lab) -> None:
        control.write_inventory(INVENTORY, lab.start(self.specs).values())

    def prepare(self, lab: Lab) -> None:
        """Assert the fault, and keep what the scenario noted about the nodes for its tests."""
        BEFORE.write_text(json.dumps(self._definition["prepare"](lab, self.nodes(lab))))

    def converge(self, lab: Lab) -> None:
        run = lab.playbook(self.folder / "converge.yml", self.nodes(lab), env=COLLECTIONS)
        if not run.ok:
            raise LabError(f"{self.name}/converge.yml exited {run.rc}.")

    def destroy(self, lab: Lab) -> None:
        lab.remove(lab.nodes)

    def test(self) -> bool:
        """Run `molecule test` in a lab of its own. Molecule passes a scenario with no tests; this does not."""
        junit = network.FOLDER / "junit.xml"
        env = {
            **control.environment(),
            **COLLECTIONS,
            **({} if sys.stdout.isatty() else {"NO_COLOR": "1"}),
            INHERITED: "1",
            "PYTHONPATH": str(REPOSITORY),
            "PYTEST_ADDOPTS": f"--junitxml={junit} -p no:cacheprovider --durations=10",
            "MOLECULE_GLOB": f"molecule/{self.name}/molecule.yml",
            "MOLECULE_EPHEMERAL_DIRECTORY": str(network.FOLDER / "molecule"),
        }
        command = ["molecule", "--base-config", str(SCENARIOS / "shared/base.yml"), "test", "-s", self.name]
        command += ["--no-command-borders", "--no-report"]
        with Lab():
            control.write_inventory(INVENTORY, [])
            if subprocess.call(command, cwd=REPOSITORY, env=env, stdin=subprocess.DEVNULL, timeout=1800):
                return False
            if not _count_executed(junit):
                raise LabError(f"The scenario {self.name} ran no test.")
        return True


def _count_executed(junit: Path) -> int:
    cases = ElementTree.parse(junit).iter("testcase") if junit.exists() else ()
    return sum(case.find("skipped") is None for case in cases)
