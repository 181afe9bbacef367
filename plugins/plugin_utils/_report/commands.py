"""Wording fixes as commands that fit this run's inventory and the place of the collection."""

from __future__ import annotations

import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .._core.fixes import Fix, RunPlaybook
from .._core.node_result import NodeResult
from .host_patterns import limit_argument

_LONG_LIMIT = 20  # past this, a --limit that names every host is only in the way
_LOGGING_IN = ("kubeconfig", "context", "cluster")


@dataclass(frozen=True)
class Commands:
    """Advice for an operator at a shell. `_awx/launches.py` has the same for one in AWX."""

    inventories: Sequence[str]
    playbooks: str | None  # their directory, or None for an installed collection
    all_hosts: Sequence[str]
    temporary_directory: Path  # Ansible's own; a long --limit is written beside it
    # The variables that chose the run's cluster, its pods, its pull secret and its drains.
    cluster: Mapping[str, str] = field(default_factory=dict, kw_only=True)

    @classmethod
    def of_run(
        cls, inventories: Sequence[str], all_hosts: Sequence[str], temporary_directory: Path
    ) -> Commands:
        short_inventories = [_shortened(inventory) for inventory in inventories]
        return cls(short_inventories, _playbook_directory(), all_hosts, temporary_directory)

    def word(self, fix: Fix, nodes: Sequence[str] = ()) -> str:
        """Return the text of a fix. A command is limited to `nodes`, if there are any."""
        if isinstance(fix, str):
            return fix
        fix = self._with_cluster(fix)
        if not self._needs_limit(nodes):
            return fix.worded(self.inventories, self.playbooks)
        return fix.worded(self.inventories, self.playbooks, self.limit(nodes))

    def _with_cluster(self, run: RunPlaybook) -> RunPlaybook:
        """A remedy may name no file, so a command gets the kubeconfig only here."""
        wanted: Collection[str] = _LOGGING_IN
        if run.playbook == "mend":
            wanted = self.cluster.keys()
        elif run.playbook == "rollback":
            wanted = (*_LOGGING_IN, "drain")
        added = {name: value for name, value in self.cluster.items() if name in wanted}
        return replace(run, variables={**run.variables, **added})

    def _needs_limit(self, nodes: Sequence[str]) -> bool:
        is_whole_fleet = len(nodes) > _LONG_LIMIT and len(nodes) == len(self.all_hosts)
        return bool(nodes) and not is_whole_fleet

    def limit(self, nodes: Sequence[str]) -> str:
        return limit_argument(nodes, self.temporary_directory)

    def undo(self, change: str) -> str:
        return self.word(RunPlaybook("rollback", {"change": change}))

    def list_changes(self) -> str:
        return self.word(RunPlaybook("rollback"))

    def how_to_mend(self, report_file: str | None) -> list[str]:
        if report_file is None:
            return []
        mend = self.word(RunPlaybook("mend", {"diagnosis": report_file}))
        return ["To apply all of these commands in one rollout:", f"  {mend}"]

    def repeat_on(self, nodes: Sequence[str]) -> str:
        return f"run the same command with:\n  --limit {shlex.quote(self.limit(nodes))}"

    # Our sentences are written for a shell, so these have nothing to do here.

    def sentence(self, text: str) -> str:
        return text

    def reworded(self, result: NodeResult) -> NodeResult:
        return result

    def inventory_text(self, text: str) -> str:
        return text

    def pieces(self, text: str) -> list[str]:
        """Return the text in the parts that must be displayed one by one."""
        return [text]


def _playbook_directory() -> str | None:
    """Return where the playbooks of a checkout are, or None if the collection is installed."""
    root = Path(__file__).resolve().parents[3]
    if not (root / "fix-insecure-registry.yml").exists():
        return None
    if root.parents[1].name == "ansible_collections":
        return None
    return _shortened(str(root / "playbooks"))


def _shortened(path: str) -> str:
    if path.startswith(os.getcwd() + os.sep):
        return os.path.relpath(path)
    return path
