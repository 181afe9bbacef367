"""The inventory variables that make the fix for a pause image permanent."""

from __future__ import annotations

from ..._core.registry import Access
from ..inventory import access_settings
from .change import PauseImage
from .name import PauseName


class RememberedPauseImage(PauseImage):
    """A change for a pause image, whose result shows its inventory variables."""

    def __init__(self, name: PauseName, access: Access, store_login: bool, ca: str | None) -> None:
        """`ca` is the option as it was given: the path of a file, or PEM text."""
        super().__init__(name, access, store_login)
        self._ca = ca

    def as_inventory(self) -> dict[str, object]:
        name = self.wanted.name
        inventory: dict[str, object] = {"nodemend_pause_image": str(name)}
        settings = access_settings(self.wanted.stored_access, self.transport, self._ca)
        if settings:
            inventory["nodemend_registries"] = [{"name": name.registry, **settings}]
        return inventory
