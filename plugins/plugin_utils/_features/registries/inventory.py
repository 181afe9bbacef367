"""The entries of `nodemend_registries` that make the fix for named registries permanent."""

from __future__ import annotations

from collections.abc import Sequence

from ..._core.registry import Registry
from ..inventory import access_settings
from .change import Registries


class RememberedRegistries(Registries):
    """A change for named registries, whose result shows their inventory entries."""

    def __init__(self, registries: Sequence[Registry], ca: str | None) -> None:
        """`ca` is the option as it was given: the path of a file, or PEM text."""
        super().__init__(registries)
        self._ca = ca

    def as_inventory(self) -> dict[str, object]:
        entries = []
        for registry in self.registries:
            entry: dict[str, object] = {"name": registry.name}
            if registry.absent:
                entry["state"] = "absent"
            entry.update(access_settings(registry.access, self.transports[registry.name], self._ca))
            entries.append(entry)
        return {"nodemend_registries": entries}
