"""The fixes that containerd's audit proposes."""

from __future__ import annotations

from ...._core import tables
from ...._core.fixes import RunPlaybook
from .. import schema

MIGRATE = RunPlaybook("migrate_containerd")


def set_config(settings: dict[str, object]) -> RunPlaybook:
    return RunPlaybook("apply", {"containerd_config": settings})


def cri_setting(*key: str) -> str:
    """Return a CRI setting's name as `nodemend_containerd_config` takes it."""
    return tables.dotted(schema.spell(2, key))
