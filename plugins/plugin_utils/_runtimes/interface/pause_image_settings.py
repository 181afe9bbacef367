"""The part of a runtime that reads and edits the image of pods' sandboxes."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping

from ..._core.names import Image, valid_image
from ..._core.registry import Login
from ..._core.route import Route
from ..._planning.draft import Draft


class PauseImageSettings(ABC):
    def why_no_sandbox_image(self) -> str | None:
        """Return a sentence on why this runtime makes no sandboxes here, if that is so."""
        return None

    @abstractmethod
    def sandbox_image(self, files: Draft) -> str | None:
        """Return the image as the files spell it, or else this version's default, if known."""

    def default_sandbox_image(self) -> str | None:
        """Return the image that this version has if nobody chooses one, where that is known."""
        return None

    @abstractmethod
    def set_sandbox_image(self, image: str) -> None:
        """Edit `plan.files`, where this runtime really reads it."""

    @abstractmethod
    def running_sandbox_image(self) -> str | None:
        """Return the image that the running process uses, where that can be seen."""

    @abstractmethod
    def sandbox_route(self, files: Draft, name: str) -> Route:
        """Return the route of a sandbox's pull, for which the kubelet sends no login."""

    def store_sandbox_login(self, name: str, login: Login) -> None:
        """Store a registry's login again, for a runtime that looks elsewhere for a sandbox's."""
        return

    # Pinning tells the kubelet to spare an image when it collects garbage.

    @property
    def pins_sandbox_image(self) -> bool:
        return False

    @property
    def reports_pins(self) -> bool:
        """Its own list of images shows which of them are pinned."""
        return self.pins_sandbox_image

    @property
    def pins_only_what_it_pulls(self) -> bool:
        """A copy that was loaded by hand stays unpinned."""
        return False

    @property
    def always_spares_sandbox_image(self) -> bool:
        """Where it cannot pin the image, it gives its kubelet the flag that does as much."""
        return False

    def written_pins(self, files: Draft) -> list[str]:
        """Return the further images that its settings pin, if that is where it keeps pins."""
        return []

    def write_pins(self, pins: Mapping[str, bool]) -> None:
        """Edit `plan.files`, if that is where it keeps pins."""
        return

    def pins(self, spelling: str) -> bool:
        """Return whether it pins the image if its setting is spelt like this."""
        image = valid_image(spelling)
        if not self.pins_sandbox_image or image is None:
            return False
        return self._recognises(spelling, image)

    def _recognises(self, spelling: str, image: Image) -> bool:
        """Some runtimes pin an image only if the setting is spelt exactly as they list it."""
        return True

    def advice_on_spelling(self) -> str:
        """Return how to name the image so that it is pinned."""
        return "Give its whole name."
