"""The planner for CRI-O."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence

from ....module_utils._protocol.journal import HealthCheck, LogCheck
from ..._core import tables
from ..._core.catalogue import Code
from ..._core.registry import Login, Registry
from ..._core.route import Route
from ..._planning import services
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft
from ..._planning.kubelet import Kubelet
from ..._planning.plan import Plan
from ..._planning.restart_wishes import Action
from ..._planning.units.disruptions import UnreadSettings
from ..interface.engine import Engine
from ..interface.runtime import Runtime
from .config import CGROUP_MANAGER, CONMON_CGROUP, PAUSE_IMAGE, PINNED, default_pause_image
from .registries import RegistryEditor
from .registries_conf import SYSTEM_FILE
from .settings import CrioSettings

_FIRST_WITH_DROP_INS = (1, 18)
_FIRST_THAT_PINS = (1, 28)
_FIRST_THAT_TELLS_DRIVER = (1, 28)


class Crio(Runtime):
    name = "crio"
    engine = Engine("crio", Code.CRIO_CONFIG, shares_store_with_podman=True)
    refresh = "reload"

    def __init__(self, plan: Plan, daemon: Daemon, kubelet: Kubelet | None) -> None:
        super().__init__(plan, daemon, kubelet)
        self._sets_sandbox_image = False
        self._sets_cgroup_driver = False

    def read(self, files: Draft) -> CrioSettings:
        return files.remember(
            ("crio", self.daemon.id), lambda: CrioSettings(files, self.daemon, self.version)
        )

    def describe(self, files: Draft) -> dict[str, object]:
        settings = self.read(files)
        return {
            "registries_files": settings.registries_conf.paths,
            "logins_files": settings.logins.paths,
        }

    def _require_drop_ins(self) -> None:
        if self.version < _FIRST_WITH_DROP_INS:
            raise self.unsupported("read drop-in files", "Upgrade it to 1.18 or later.")

    # Registries

    def configured(self, files: Draft) -> set[str]:
        return self.read(files).registries()

    def route(self, files: Draft, name: str) -> Route:
        return self.read(files).route(name)

    def set_registries(self, registries: Sequence[Registry]) -> None:
        self._require_drop_ins()
        RegistryEditor(self).apply(registries)

    # The pause image

    def sandbox_image(self, files: Draft) -> str | None:
        written = self.read(files).config.get(PAUSE_IMAGE)
        return str(written) if written else default_pause_image(self.version)

    def default_sandbox_image(self) -> str | None:
        return default_pause_image(self.version)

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
        return self.version >= _FIRST_THAT_PINS

    def written_pins(self, files: Draft) -> list[str]:
        pins = self.read(files).config.get(PINNED)
        return [str(pin) for pin in pins] if isinstance(pins, list) else []

    def write_pins(self, pins: Mapping[str, bool]) -> None:
        old = self.written_pins(self.plan.files)
        new = [name for name in dict.fromkeys([*old, *pins]) if pins.get(name, True)]
        if set(new) != set(old):
            self._require_drop_ins()
            self.needs_daemon_reload |= self.read(self.plan.files).config.set(PINNED, new)

    def stale_sandbox_image(self) -> str | None:
        """Return the running daemon's pause image, if its files name another."""
        running = self.running_sandbox_image()
        written = self.read(self.plan.before).config.get(PAUSE_IMAGE)
        if written and running != written:
            return running
        return None

    # The cgroup driver

    def cgroup_driver(self, files: Draft) -> str | None:
        default = "systemd" if self.version >= _FIRST_WITH_DROP_INS else None
        written = self.read(files).config.get(CGROUP_MANAGER)
        return str(written) if written else default

    @property
    def tells_cgroup_driver(self) -> bool:
        return self.version >= _FIRST_THAT_TELLS_DRIVER

    def set_cgroup_driver(self, driver: str | None) -> None:
        self._require_drop_ins()
        self._sets_cgroup_driver = True
        files = self.plan.files
        if driver is None:
            if self.cgroup_driver(files) == "cgroupfs":
                self.needs_daemon_reload |= self.read(files).config.remove(CONMON_CGROUP)
            self.needs_daemon_reload |= self.read(files).config.remove(CGROUP_MANAGER)
            return
        if self.cgroup_driver(files) != driver:
            self.needs_daemon_reload |= self.read(files).config.set(CGROUP_MANAGER, driver)
            # It does not start with cgroupfs and a slice for its monitors, which is their default.
            if driver == "cgroupfs":
                self.needs_daemon_reload |= self.read(files).config.set(CONMON_CGROUP, "pod")

    # What it has read

    def config_files(self, files: Draft) -> list[str]:
        settings = self.read(files)
        return [*settings.config.documents, *settings.registries_conf.paths]

    def config_directories(self) -> list[str]:
        settings = self.read(self.plan.before)
        directories = [settings.config.directory, f"{SYSTEM_FILE}.d"]
        for path in settings.registries_conf.paths:
            directory = posixpath.dirname(path)
            if directory.endswith(".d"):
                directories.append(directory)
        return list(dict.fromkeys(directories))

    def pending_edits(self, action: Action = "restart") -> list[UnreadSettings]:
        if self.stale_sandbox_image() and not self._sets_sandbox_image:
            return [UnreadSettings(self.daemon.id, (PAUSE_IMAGE,), action=action)]
        return []

    def reports_on(self, path: str, action: Action) -> bool:
        config = self.read(self.plan.before).config
        if path in config.documents:
            # Of its own settings, CRI-O reports only the pause image.
            keys = [key[-1] for key, _value in tables.leaves(config.documents[path])]
            return keys == [PAUSE_IMAGE] and self.running_sandbox_image() is not None
        if path == config.directory:
            return False
        # It does not report its registries, but they are in force from its last reload on.
        reloaded_at = self.daemon.unit["reloaded"] if self.daemon.unit else None
        return self.plan.snapshot.changed_at(path, "edited") <= (reloaded_at or 0)

    # How it takes up an edit

    @property
    def reads_request_only_at_start(self) -> bool:
        return self._sets_cgroup_driver

    def required_action(self) -> Action | None:
        before = self.plan.before
        after = self.plan.files
        if not (after.changes() or self._sets_sandbox_image):
            return None  # so a file that cannot be read is no obstacle to diagnosis
        if self._sets_sandbox_image and self.stale_sandbox_image():
            self.is_stale = True

        old_flags = services.next_flags(before, self.daemon)
        new_flags = services.next_flags(after, self.daemon)
        if old_flags.words != new_flags.words:
            return "restart"
        if self.cgroup_driver(before) != self.cgroup_driver(after):
            return "restart"
        if list(self.read(before).insecure_list) != list(self.read(after).insecure_list):
            return "restart"
        if self.is_stale or after.is_changed(*self.config_files(before), *self.config_files(after)):
            return "reload"
        return None

    def ask_for_activation(self) -> None:
        super().ask_for_activation()
        is_reloaded = self.is_usable and self.required_action() == "reload" and self.can_reload
        if is_reloaded and not self.read(self.plan.files).config.logs_reloads:
            message = "With its log settings, CRI-O does not say whether a reload succeeded."
            fix = "Name an `image` to have a pull show it."
            self.plan.note(Code.NOT_PROVEN, message, fix)

    @property
    def can_reload(self) -> bool:
        return super().can_reload and not self.read(self.plan.files).config.lost_on_reload

    def health(self, files: Draft, action: Action) -> list[HealthCheck]:
        checks = super().health(files, action)
        if action != "reload":
            return checks
        # Whatever stopped a reload may stop the one that puts the old files back, too.
        is_change = files is self.plan.files and not self.plan.work.recovery
        if not (is_change and self._confirms_reload):
            checks.append({"type": "service", "unit": self.daemon.id, "steady": 1})
        if is_change:
            checks.append(self._check_of_log())
        return checks

    @property
    def _confirms_reload(self) -> bool:
        return self.plan.settings.prove and self.read(self.plan.files).config.logs_reloads

    def _check_of_log(self) -> LogCheck:
        # A reload is only a signal. It stops at its first error, which is only logged.
        return {
            "type": "log",
            "unit": self.daemon.id,
            "success": "(?i)applied new registry configuration|configuration reload completed",
            "failure": "(?i)unable to reload configuration",
            "may_be_silent": not self._confirms_reload,
            "code": Code.CRIO_CONFIG.value,
        }
