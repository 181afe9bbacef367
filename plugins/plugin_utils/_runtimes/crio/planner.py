"""The planner for CRI-O."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ....module_utils._files import Json
from ... import _services as services
from ..._draft import Draft
from ..._findings import Finding, Refusal
from ..._wanted.registries import Login, Registry
from ..base import Action, Runtime
from ..route import Route
from .audit import audit
from .config import PAUSE_IMAGE, default_pause_image
from .reading import Reading
from .registries import RegistryEditor

_FIRST_WITH_DROP_INS = (1, 18)


class Crio(Runtime):
    name = "crio"
    engine = "crio"
    refresh = "reload"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._sets_sandbox_image = False

    def read(self, files: Draft) -> Reading:
        return files.remember(("crio", self.daemon.id), lambda: Reading(files, self.daemon, self.version))

    def config_files(self, files: Draft) -> list[str]:
        reading = self.read(files)
        return [*reading.config.documents, *reading.conf.paths]

    def configured(self, files: Draft) -> set[str]:
        return self.read(files).registries()

    def route(self, files: Draft, name: str) -> Route:
        return self.read(files).route(name)

    def describe(self, files: Draft) -> Json:
        reading = self.read(files)
        return {"registries_files": reading.conf.paths, "logins_files": reading.logins.paths}

    def audit(self) -> Iterator[Finding]:
        """CRI-O's own traps, for diagnosis."""
        try:
            reading = self.read(self.plan.before)
        except Refusal as refusal:
            yield refusal.finding
            return
        yield from audit(self.plan.before, reading, self.version)
        if live := self._stale_sandbox_image():
            message = "CRI-O is not using the pause image that its files name."
            yield Finding("stale-daemon", "warning", message, f"Run `systemctl reload {self.daemon.id}`.", live)

    def set_registries(self, registries: Sequence[Registry]) -> None:
        self._require_drop_ins()
        RegistryEditor(self).apply(registries)

    def _require_drop_ins(self) -> None:
        if self.version < _FIRST_WITH_DROP_INS:
            raise self.unsupported("read drop-in files", "Upgrade it to 1.18 or later.")

    def sandbox_image(self, files: Draft) -> str | None:
        written = self.read(files).config.get(PAUSE_IMAGE)
        return str(written) if written else default_pause_image(self.version)

    def set_sandbox_image(self, image: str) -> None:
        self._require_drop_ins()
        self._sets_sandbox_image = True
        config = self.read(self.plan.files).config
        if config.get(PAUSE_IMAGE) != image:
            self.needs_daemon_reload |= config.set(PAUSE_IMAGE, image)

    def sandbox_route(self, files: Draft, name: str) -> Route:
        return self.read(files).route(name, for_pause=True)

    def store_sandbox_login(self, name: str, login: Login) -> None:
        self.read(self.plan.files).logins.store_for_pause(name, login)

    @property
    def pins_sandbox_image(self) -> bool:
        return self.version >= (1, 28)

    def _stale_sandbox_image(self) -> str | None:
        """The running daemon's pause image, if its files name another."""
        live = (self.daemon.live.get("config") or {}).get("sandboxImage")
        written = self.read(self.plan.before).config.get(PAUSE_IMAGE)
        return str(live) if live and written and live != written else None

    def required_action(self) -> Action | None:
        before, after = self.plan.before, self.plan.files
        if not (after.changes() or self._sets_sandbox_image):
            return None  # and a file that cannot be read is no obstacle to diagnosis
        self.is_contradicted |= self._sets_sandbox_image and bool(self._stale_sandbox_image())
        old_flags, new_flags = (services.next_flags(files, self.daemon).words for files in (before, after))
        if old_flags != new_flags or self.read(before).insecure != self.read(after).insecure:
            return "restart"
        if self.is_contradicted or after.is_changed(*self.config_files(before), *self.config_files(after)):
            return "restart" if self.read(after).config.lost_on_reload or not self.daemon.is_ready else "reload"
        return None

    def pending_edits(self) -> list[str]:
        if self._stale_sandbox_image() and not self._sets_sandbox_image:
            return [f"{self.daemon.id} would take up an earlier edit of {PAUSE_IMAGE}"]
        return []

    @property
    def restart_stops_containers(self) -> bool:
        """Each container's monitor, conmon, lives outside the unit's control group."""
        return False

    def activations(self, action: Action) -> tuple[Json, Json]:
        if action == "reload" and self.read(self.plan.files).config.lost_on_reload:
            action = "restart"
        both = super().activations(action)
        for each in both if action == "reload" else ():
            # A reload is only a signal, and nothing shows when CRI-O has acted on it.
            each["checks"].append({"type": "service", "unit": self.daemon.id, "steady": 1})
        return both
