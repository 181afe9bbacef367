"""The commands that we print, fitted to this run's inventory and to the place of the collection."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._core.fixes import RunPlaybook
from .host_patterns import limit_argument

_LONG_LIMIT = 20  # past this, a --limit that names every host is only in the way


@dataclass(frozen=True)
class Commands:
    inventories: Sequence[str]
    playbooks: str | None  # their directory, or None for an installed collection
    all_hosts: Sequence[str]

    @classmethod
    def of_run(cls, task_vars: Mapping[str, Any]) -> Commands:
        sources = task_vars.get("ansible_inventory_sources") or ["inventory"]
        root = Path(__file__).resolve().parents[3]
        is_checkout = (root / "fix-insecure-registry.yml").exists() and root.parents[
            1
        ].name != "ansible_collections"
        playbooks = _short(str(root / "playbooks")) if is_checkout else None
        return cls(
            [_short(source) for source in sources], playbooks, list(task_vars["groups"]["all"])
        )

    def localised(self, text: str, nodes: Sequence[str]) -> str:
        if len(nodes) > _LONG_LIMIT and len(nodes) == len(self.all_hosts):
            nodes = []
        return localised(text, self.inventories, self.playbooks, nodes)

    def rollback(self, **variables: str) -> str:
        return self.localised(str(RunPlaybook("rollback", variables)), [])


def _short(path: str) -> str:
    return os.path.relpath(path) if path.startswith(os.getcwd() + os.sep) else path


_COMMAND = re.compile(r"ansible-playbook -i inventory playbooks/(\w+)\.yml")


def localised(
    text: str, inventories: Sequence[str], playbooks: str | None, nodes: Sequence[str] = ()
) -> str:
    """`playbooks` is their directory, or None for an installed collection."""

    def fitted(match: re.Match[str]) -> str:
        words = [
            "ansible-playbook",
            *(word for inventory in inventories for word in ("-i", inventory)),
        ]
        words.append(f"{playbooks}/{match[1]}.yml" if playbooks else f"nodemend.k8s.{match[1]}")
        return shlex.join([*words, *(["--limit", limit_argument(nodes)] if nodes else [])])

    return _COMMAND.sub(fitted, text)
