"""The planner for CRI-O."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from typing import Any

from ....module_utils._files import Json
from ..._core import tables
from ..._core.registry import Login, Registry
from ..._core.route import Route
from ..._planning import services
from ..._planning.draft import Draft
from ..._planning.restart_wishes import Action
from ..._planning.units.disruptions import UnreadSettings
from ..interface.engine import Engine
from ..interface.runtime import Runtime
from .config import PAUSE_IMAGE, default_pause_image
from .reading import Reading
from .registries import RegistryEditor

_FIRST_WITH_DROP_INS = (1, 18)


class Crio(Runtime):
    name = "crio"
    engine = Engine("crio")
    refresh = "reload"

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self._sets_sandbox_image = False

    def read(self, files: Draft) -> Reading:
        return files.remember(
            ("crio", self.daemon.id), lambda: Reading(files, self.daemon, self.version)
        )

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

    def stale_sandbox_image(self) -> str | None:
        """The running daemon's pause image, if its files name another."""
        live = self.daemon.reported_config.get("sandboxImage")
        written = self.read(self.plan.before).config.get(PAUSE_IMAGE)
        return str(live) if live and written and live != written else None

    def required_action(self) -> Action | None:
        before, after = self.plan.before, self.plan.files
        if not (after.changes() or self._sets_sandbox_image):
            return None  # and a file that cannot be read is no obstacle to diagnosis
        self.is_stale |= self._sets_sandbox_image and bool(self.stale_sandbox_image())
        old_flags, new_flags = (
            services.next_flags(files, self.daemon).words for files in (before, after)
        )
        if old_flags != new_flags or self.read(before).insecure != self.read(after).insecure:
            return "restart"
        if self.is_stale or after.is_changed(*self.config_files(before), *self.config_files(after)):
            return "reload"
        return None

    def pending_edits(self, action: Action = "restart") -> list[UnreadSettings]:
        if self.stale_sandbox_image() and not self._sets_sandbox_image:
            return [UnreadSettings(self.daemon.id, (PAUSE_IMAGE,), action=action)]
        return []

    def config_directories(self) -> list[str]:
        reading = self.read(self.plan.before)
        drop_ins = [
            posixpath.dirname(path)
            for path in reading.conf.paths
            if posixpath.dirname(path).endswith(".d")
        ]
        return list(
            dict.fromkeys(
                [reading.config.directory, "/etc/containers/registries.conf.d", *drop_ins]
            )
        )

    def reports_on(self, path: str, action: Action) -> bool:
        """CRI-O reports only its pause image. But its registries are in force from its last reload on."""
        reading = self.read(self.plan.before)
        if path in reading.config.documents:
            keys = [key[-1] for key, _value in tables.leaves(reading.config.documents[path])]
            return keys == [PAUSE_IMAGE] and bool(self.daemon.reported_config.get("sandboxImage"))
        reloaded = (self.daemon.unit or {}).get("reloaded") or 0
        return (
            path != reading.config.directory
            and self.plan.snapshot.changed_at(path, "edited") <= reloaded
        )

    @property
    def can_reload(self) -> bool:
        return super().can_reload and not self.read(self.plan.files).config.lost_on_reload

    def health(self, files: Draft, action: Action) -> list[Json]:
        checks = super().health(files, action)
        if action == "reload":
            # A reload is only a signal, and nothing shows when CRI-O has acted on it.
            checks.append({"type": "service", "unit": self.daemon.id, "steady": 1})
        return checks
