"""The changes that a fix from a runtime's audit stands for, so that diagnosis can rehearse it."""

from __future__ import annotations

from .._core.fields import Fields
from .._core.fixes import RunPlaybook
from .._core.registry import Access, Registry
from .._planning.requests import Change
from .migrate_containerd import MigrateContainerd
from .registries.change import Registries
from .wanted_state import read_wanted_state


def changes_for(fix: RunPlaybook) -> list[Change]:
    variables = Fields(fix.variables, fix.variables.keys(), lambda name: None)
    if fix.playbook == "apply":
        return read_wanted_state(variables)
    if fix.playbook == "migrate_containerd":
        return [MigrateContainerd()]
    if fix.playbook == "fix_insecure_registry":
        access = Access(transport=variables.text("transport"))
        registry = Registry(variables.required("registry"), access)
        return [Registries([registry])]
    raise ValueError(f"The playbook {fix.playbook} cannot be rehearsed.")
