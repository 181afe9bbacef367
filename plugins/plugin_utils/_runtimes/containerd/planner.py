"""The planner for containerd. It answers the `Runtime` interface from the files beside it."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from ....module_utils._protocol.checks import Check
from ....module_utils._protocol.journal import HealthCheck
from ..._core import names, tables
from ..._core.catalogue import Code
from ..._core.disruptions import Disruption
from ..._core.findings import Finding, Refusal
from ..._core.names import Image
from ..._core.registry import Registry
from ..._core.route import Endpoint, Route
from ..._core.tables import Key
from ..._formats.flags import Flags
from ..._formats.toml import toml_file
from ..._planning import services
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft
from ..._planning.kubelet import Kubelet
from ..._planning.plan import Plan
from ..._planning.restart_wishes import Action
from ..._planning.units.disruptions import UnreadSettings
from ..interface.runtime import Runtime
from . import cgroup_driver, faults, hosts_reader, running, schema, side_effects
from .config import Config, Layout, layout_from_flags
from .dump import FIRST_WITH_DUMP, Dump
from .engine import CONTAINERD, pins_sandbox_image
from .ignored import ignored_settings
from .reading import Reading
from .registries import RegistryEditor
from .schema import CONFIG_PATH, RUNC_V2, SANDBOX_IMAGE
from .transfer import transfer_losses


class Containerd(Runtime):
    name = "containerd"
    engine = CONTAINERD

    def __init__(self, plan: Plan, daemon: Daemon, kubelet: Kubelet | None) -> None:
        super().__init__(plan, daemon, kubelet)
        # The keys that requests set or remove. Those of CRI are as schema.py gives them.
        self.requested = tables.KeySet()
        # The whole paths of those that containerd must be seen to have, or to have lost.
        self.to_confirm: list[Key] = []

    # Its files

    @cached_property
    def layout(self) -> Layout:
        flags = services.current_flags(self.plan.before, self.daemon)
        return layout_from_flags(self.version, flags, self.daemon.working_directory)

    def start_flags(self, files: Draft) -> Flags:
        return services.next_flags(files, self.daemon)

    def read(self, files: Draft) -> Reading:
        return files.remember(("containerd", self.daemon.id), lambda: Reading(files, self.layout))

    def config_files(self, files: Draft) -> list[str]:
        return list(self.read(files).config.documents)

    def config_directories(self) -> list[str]:
        directories = list(self.read(self.plan.before).config.imported_directories)
        if self.plan.before.content(self.layout.config) is None:
            directories.append(posixpath.dirname(self.layout.config))
        return directories

    def _open_config(self) -> Config:
        """Return the configuration to edit and `save`, with CRI switched on if pulls are wanted."""
        config = Reading(self.plan.files, self.layout).config
        if self.must_serve:
            disabling = faults.files_disabling_cri(config)
            if disabling:
                faults.enable_cri(config)
                message = "CRI was disabled, and is now enabled."
                self.plan.note(Code.CRI_NOT_LOADED, message, evidence=", ".join(disabling))
        faults.require_startable(self.plan.files, config)
        return config

    # Registries

    def configured(self, files: Draft) -> set[str]:
        return self.read(files).registries()

    def route(self, files: Draft, name: str) -> Route:
        return self.read(files).route(name)

    def set_registries(self, registries: Sequence[Registry]) -> None:
        RegistryEditor(self, self._open_config()).set_registries(registries)
        for ignored in ignored_settings(self.read(self.plan.files).config, "registry"):
            self.plan.add(ignored.finding)

    def migrate(self) -> None:
        """Move the legacy tables to hosts.toml files."""
        RegistryEditor(self, self._open_config()).migrate()

    def takes_ca_for(self, name: str, endpoint: Endpoint) -> bool:
        return self.version >= (1, 3)

    def unreadable_settings(self, files: Draft, name: str) -> Finding | None:
        directory = self.read(files).hosts.directory(name)
        if directory is None:
            return None
        return (
            hosts_reader.why_unreadable(files, directory, self.version)
            or hosts_reader.misspelt_scheme(files, directory, self.version)
            or hosts_reader.lacks_capabilities(files, directory, self.version, name)
        )

    def is_unsafe_to_ask(self, files: Draft, name: str) -> bool:
        directory = self.read(files).hosts.directory(name)
        if directory is None:
            return False
        return hosts_reader.stops_the_daemon(files, directory, self.version)

    def cannot_show_reach(self) -> str | None:
        if self.version < (1, 3):
            return "containerd 1.2 reports only its last attempt, over HTTPS"
        return None

    # The pause image

    def sandbox_image(self, files: Draft) -> str | None:
        image = self.read(files).config.get(SANDBOX_IMAGE)
        return str(image or schema.default_sandbox_image(self.version))

    def default_sandbox_image(self) -> str | None:
        return schema.default_sandbox_image(self.version)

    def set_sandbox_image(self, image: str) -> None:
        config = self._open_config()
        self.requested.add(SANDBOX_IMAGE)
        if config.get(SANDBOX_IMAGE) != image:
            self.to_confirm.append(schema.spell(2, SANDBOX_IMAGE))
            config.set(SANDBOX_IMAGE, image)
        config.save()

    def sandbox_route(self, files: Draft, name: str) -> Route:
        route = self.route(files, name)
        forgets_logins = self.version == (2, 0, 0) and self.read(files).config_path
        if forgets_logins:
            return tuple(replace(endpoint, login=None) for endpoint in route)
        return route

    @property
    def pins_sandbox_image(self) -> bool:
        return pins_sandbox_image(self.version)

    @property
    def pins_only_what_it_pulls(self) -> bool:
        return self.version < (2,)

    def _recognises(self, spelling: str, image: Image) -> bool:
        if self.version < (2,):
            return True
        as_listed = replace(image, tag=None) if image.digest else image
        return spelling == str(as_listed)

    def advice_on_spelling(self) -> str:
        return (
            "Name it in full, and by its tag or its digest but not both: "
            "containerd pins no other spelling."
        )

    # Its other settings

    @property
    def socket(self) -> str:
        if self.daemon.process or self.daemon.kind != "containerd":
            return super().socket
        flags = services.next_flags(self.plan.before, self.daemon)
        try:
            settings = Config(self.plan.before, self.layout).merged()
        except Refusal:  # an undo may replace a file that cannot be read
            settings = Config(self.plan.files, self.layout).merged()
        address = (
            flags.get("address")
            or flags.get("a")
            or tables.get(settings, ("grpc", "address"))
            or tables.get(settings, ("plugins", "io.containerd.server.v1.grpc", "address"))
        )
        return str(address or super().socket)

    def describe(self, files: Draft) -> dict[str, object]:
        reading = self.read(files)
        return {
            "schema": reading.config.declared(),
            "method": reading.method,
            "hosts_directories": reading.hosts.roots,
        }

    def default_handler(self, files: Draft) -> Key:
        """Return the key of the table for the runtime handler that pods get by default."""
        return ("containerd", "runtimes", cgroup_driver.default_name(self.read(files).config))

    def cni_settings(self, files: Draft) -> object:
        config = self.read(files).config
        return config.get(("cni",)), config.get((*self.default_handler(files), "cni_conf_dir"))

    def cgroup_driver(self, files: Draft) -> str | None:
        return cgroup_driver.written(self.read(files).config)

    def running_cgroup_driver(self) -> str | None:
        if not self.daemon.reported_config.get("containerd"):
            return super().running_cgroup_driver()
        return cgroup_driver.reported(self.daemon.reported_config)

    def set_cgroup_driver(self, driver: str | None) -> None:
        config = Reading(self.plan.files, self.layout).config
        if not cgroup_driver.can_be_set(config):
            message = f"This {self.name} does not start pods with one of its runc shims."
            fix = f"Upgrade it to 1.4 or later, and give its default handler the type {RUNC_V2}."
            raise Refusal(Code.UNSUPPORTED, message, fix)
        if faults.files_disabling_cri(config):
            message = f"CRI is disabled in this {self.name}, so its cgroup driver has no effect."
            fix = "Take cri out of disabled_plugins in the same run, or leave this node out."
            raise Refusal(Code.CRI_NOT_LOADED, message, fix)
        holders, edited = cgroup_driver.edit(config, driver)
        for key in (*holders, *edited):
            self.requested.add(key)
        self.to_confirm += [schema.spell(2, key) for key in holders if key in edited]
        config.save()

    def handlers_without_cgroup_driver(self, driver: str) -> list[str]:
        return cgroup_driver.handlers_without(self.read(self.plan.before).config, driver)

    @property
    def tells_cgroup_driver(self) -> bool:
        return self.version >= (2,)

    # What an edit needs, and what else it does

    def required_action(self) -> Action | None:
        if super().required_action() is None:
            if any(self._is_requested(key) for key in self._live_differences()):
                self.is_stale = True
            return None

        after = self.read(self.plan.files)
        if after.has_conflict and not self.read(self.plan.before).has_conflict:
            message = (
                "containerd does not load CRI when `config_path` is set "
                "beside `mirrors` or `tls` tables."
            )
            fix = "Use one of the two; playbooks/migrate_containerd.yml moves to hosts.toml."
            raise Refusal(Code.CONTAINERD_CONFIG, message, fix)
        faults.require_startable(self.plan.files, after.config)
        return "restart"

    def ask_for_activation(self) -> None:
        super().ask_for_activation()
        plan = self.plan
        if not plan.files.is_changed(*self.config_files(plan.files)):
            return
        before = self.read(plan.before)
        after = self.read(plan.files)
        plan.disruptions += side_effects.unrequested_changes(
            before.config, after.config, self.daemon.reported_config, self._is_requested
        )
        plan.disruptions += transfer_losses(plan.before, before, after)

    def side_effects_of_undo(self) -> list[Disruption]:
        plan = self.plan
        if not (self.daemon.is_ready and plan.files.has_changes()):
            return []
        try:
            return transfer_losses(plan.before, self.read(plan.before), self.read(plan.files))
        except Refusal:
            return []  # an undo may bring back a file that cannot be read

    def moved_storage(self) -> list[str]:
        before = Config(self.plan.before, self.layout)
        after = Config(self.plan.files, self.layout)
        return side_effects.moved_storage(before, after)

    def _is_requested(self, key: Key) -> bool:
        """Return whether the plan's requests are about this setting."""
        if key == CONFIG_PATH and self.named:
            return True
        if _registry_of(key) in self.named:
            return True
        return self.requested.overlaps(key)

    # How it is checked

    def validations(self) -> list[Check]:
        if not self.can_dump:
            return []
        return [self.dump.check(self.daemon.binary or self.name)]

    @property
    def can_dump(self) -> bool:
        return self.version >= FIRST_WITH_DUMP and bool(self.daemon.binary)

    @property
    def dump(self) -> Dump:
        return Dump(self.plan, self.layout, self.to_confirm)

    def health(self, files: Draft, action: Action) -> list[HealthCheck]:
        if self._has_cri_disabled(files):
            return [{"type": "service", "unit": self.daemon.id, "steady": 1}]
        return super().health(files, action)

    @property
    def was_working(self) -> bool:
        if self.daemon.process and self._has_cri_disabled(self.plan.before):
            return True  # it serves only Docker
        return super().was_working

    def _has_cri_disabled(self, files: Draft) -> bool:
        return bool(faults.files_disabling_cri(self.read(files).config))

    # What the running daemon shows

    def pending_edits(self, action: Action = "restart") -> list[UnreadSettings]:
        differences = self._live_differences()
        settings = []
        registries = set()
        for key in differences:
            if self._is_requested(key):
                continue
            settings.append(tables.dotted(key))
            registry = _registry_of(key)
            if registry is not None:
                registries.add(registry)

        if CONFIG_PATH in differences:
            woken = self.read(self.plan.before).hosts.registries() - self.named
            settings += [f"hosts for {name}" for name in sorted(woken)]
            registries |= woken
        if not settings:
            return []
        return [UnreadSettings(self.daemon.id, tuple(settings), frozenset(registries))]

    def unread_values(self) -> dict[Key, object]:
        """Return what its files have for the settings that it has not read, besides registries."""
        config = self.read(self.plan.before).config
        keys = [key for key in self._live_differences() if _registry_of(key) is None]
        return {key: config.get(key) for key in keys if config.get(key) is not None}

    def reports_on(self, path: str, action: Action) -> bool:
        if not (self.daemon.reported_config and self.daemon.default_config):
            return False
        if self.version >= (2,):
            return False  # it reports nothing of its registries, pause image or snapshotter
        files = self.plan.before
        flags = services.current_flags(files, self.daemon)
        report = running.Report(self.read(files).config, self.daemon, flags)
        defaults = running.default_settings(toml_file.load(self.daemon.default_config))
        doubts = report.unconfirmed(files, path, defaults) + report.removed(defaults)
        return all(self._is_requested(key) for key in doubts)

    def _live_differences(self) -> list[Key]:
        """Return the settings that the running daemon is seen not to have read."""
        if not self.daemon.reported_config or not self.files_newer_than_daemon("touched"):
            return []
        config = self.read(self.plan.before).config
        flags = services.current_flags(self.plan.before, self.daemon)
        return running.Report(config, self.daemon, flags).differences()


def _registry_of(key: Key) -> str | None:
    """Return the host that a key such as `registry.mirrors.HOST.endpoint` is about."""
    if key[0] == "registry" and len(key) > 2:
        return names.host_of(key[2])
    return None
