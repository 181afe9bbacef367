"""A Molecule scenario: its nodes.py, and the steps that all scenarios share."""

from __future__ import annotations

import json
import os
import runpy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from . import control, core, images, network, registry, slots
from .core import Lab
from .host import REPOSITORY, LabError, locked, require_root
from .node import Node
from .spec import Spec

SCENARIOS = REPOSITORY / "molecule"
BEFORE = network.FOLDER / "before.json"
_NODES = network.FOLDER / "nodes.json"


def names() -> list[str]:
    return sorted(path.parent.name for path in SCENARIOS.glob("*/molecule.yml"))


class Scenario:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name

    @cached_property
    def _definition(self) -> dict[str, Any]:
        path = self.folder / "nodes.py"
        return runpy.run_path(str(path)) if path.exists() else {}

    @property
    def specs(self) -> dict[str, Spec]:
        specs = self._definition.get("NODES")
        if not specs:
            raise LabError(f"The scenario {self.name} has no hosts. Give NODES in its nodes.py.")
        return dict(specs)

    def nodes(self, lab: Lab) -> dict[str, Node]:
        return {name: lab.nodes[name] for name in self.specs}

    def prepare(self, lab: Lab) -> None:
        """Assert the fault, and keep what the scenario noted about the nodes for its tests."""
        prepare = self._definition.get("prepare")
        notes = prepare(lab, self.nodes(lab)) if prepare else None
        BEFORE.write_text(json.dumps(notes))

    def converge(self, lab: Lab) -> None:
        run = lab.playbook(self.folder / "converge.yml", self.nodes(lab), env=control.COLLECTION)
        if not run.ok:
            raise LabError(f"{self.name}/converge.yml exited {run.rc}.")


class MoleculeLab:
    """A scenario's lab, which lives on from one Molecule command to the next."""

    def __init__(self, folder: Path) -> None:
        self._scenario = Scenario(folder)
        self._molecule_folder = Path(os.environ["MOLECULE_EPHEMERAL_DIRECTORY"])

    def reserve(self) -> None:
        """Choose the slot. It is a step of its own, since a process learns its slot on import."""
        require_root()
        images.require_built()
        slots.reserve(self._scenario.folder)

    def create(self) -> None:
        specs = self._scenario.specs
        with locked(network.NAME):
            core.set_up()
            nodes = Lab().start(specs).values()
            _NODES.write_text(json.dumps([asdict(node) for node in nodes]))
        control.write_inventory(self._molecule_folder / "inventory/lab.json", nodes)
        (self._molecule_folder / "ssh_config").write_text(control.SSH_CONFIG)

    def prepare(self) -> None:
        with self.attach() as lab:
            self._scenario.prepare(lab)

    def destroy(self) -> None:
        if self._has_slot():
            with locked(network.NAME):
                core.tear_down()
                slots.release(network.SLOT)

    @contextmanager
    def attach(self) -> Iterator[Lab]:
        """Yield the lab that `create` started."""
        if not self._has_slot() or not _NODES.exists():
            name = self._scenario.name
            raise LabError(f"The lab of {name} is not up. Run `molecule converge -s {name}` first.")
        with locked(network.NAME):
            lab = Lab()
            for fields in json.loads(_NODES.read_text()):
                lab.nodes[fields["name"]] = Node(**fields)
            _remove_nodes_of_killed_tests(lab)
            # An earlier test may have rebooted a node, which gives it a new process id.
            core.each(lab.nodes, Node.wait_for_boot)
            yield lab

    def _has_slot(self) -> bool:
        return slots.reserved_by(self._scenario.folder) is not None


def _remove_nodes_of_killed_tests(lab: Lab) -> None:
    wanted = {node.container for node in lab.nodes.values()} | {registry.CONTAINER}
    network.remove(*(set(network.containers()) - wanted))
