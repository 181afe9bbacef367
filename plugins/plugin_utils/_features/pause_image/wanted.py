"""The wanted pause image, and how its registry is reached."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..._core.registry import Access, Login, Registry
from .name import PauseName


@dataclass(frozen=True)
class WantedPauseImage:
    name: PauseName
    access: Access  # as it was given
    store_login: bool

    @property
    def registry(self) -> Registry:
        """Return the entry for its registry, with all that was given."""
        return Registry(self.name.registry, self.access, image=self.name.whole)

    @property
    def stored_access(self) -> Access:
        """Return the part of `access` that the node is to keep."""
        if self.store_login:
            return self.access
        return replace(self.access, login=None)

    @property
    def unstored_login(self) -> Login | None:
        """Return a login that serves only to pre-pull."""
        if self.store_login:
            return None
        return self.access.login
