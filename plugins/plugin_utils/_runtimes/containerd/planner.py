"""The planner for containerd."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ....module_utils._files import Json
from ..._core import names, tables
from ..._core.catalogue import Code
from ..._core.disruptions import Disruption
from ..._core.findings import Refusal
from ..._core.names import Image
from ..._core.registry import Registry
from ..._core.route import Route
from ..._core.wording import some_of
from ..._formats.toml import toml_file
from ..._planning import services
from ..._planning.draft import Draft
from ..._planning.restart_wishes import Action
from ..._planning.units.disruptions import UnreadSettings
from ..interface.runtime import Runtime
from . import faults, running, schema
from .config import REGISTRY, Config, Layout
from .engine import CONTAINERD, pins_sandbox_image
from .reading import CONFIG_PATH, Reading
from .registries import RegistryEditor
from .schema import Key
from .transfer import transfer_losses

SANDBOX_IMAGE: Key = ("sandbox_image",)
RUNC_V2 = "io.containerd.runc.v2"
_STORAGE = {"root": "/var/lib/containerd", "state": "/run/containerd"}
_DEFAULT_CONFIG = "/etc/containerd/config.toml"


@dataclass(frozen=True)
class ChangesOtherSettings(Disruption):
    path: str
    woken: tuple[str, ...]
    silenced: tuple[str, ...]

    def describe(self) -> str:
        effects = [
            *(f"wakes {key}" for key in self.woken),
            *(f"silences {key}" for key in self.silenced),
        ]
        return f"in {self.path} it {some_of(effects)}"


class Containerd(Runtime):
    name = "containerd"
    engine = CONTAINERD

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.requested: list[
            Key
        ] = []  # paths in config.toml that the request sets or removes, as schema 2 has them
        self.must_print: list[str] = []  # keys that `config dump` shows if this binary knows them

    @cached_property
    def layout(self) -> Layout:
        flags = services.current_flags(self.plan.before, self.daemon)
        cwd = self.daemon.working_directory
        config = posixpath.normpath(
            posixpath.join(cwd, flags.get("config") or flags.get("c") or _DEFAULT_CONFIG)
        )
        home = (
            posixpath.dirname(config)
            if "containerd" in posixpath.dirname(config)
            else "/etc/containerd"
        )
        return Layout(self.version, config, f"{home}/certs.d", f"{home}/tls", cwd)

    @property
    def socket(self) -> str:
        if self.daemon.process or self.daemon.kind != "containerd":
            return super().socket
        flags = services.next_flags(self.plan.before, self.daemon)
        settings = tables.merged(*Config(self.plan.before, self.layout).documents.values())
        keys = (("grpc", "address"), ("plugins", "io.containerd.server.v1.grpc", "address"))
        written = (
            flags.get("address"),
            flags.get("a"),
            *(tables.get(settings, key) for key in keys),
        )
        return str(next(filter(None, written), super().socket))

    def read(self, files: Draft) -> Reading:
        return files.remember(("containerd", self.daemon.id), lambda: Reading(files, self.layout))

    def config_files(self, files: Draft) -> list[str]:
        return list(self.read(files).config.documents)

    def configured(self, files: Draft) -> set[str]:
        return self.read(files).registries()

    def route(self, files: Draft, name: str) -> Route:
        return self.read(files).route(name)

    def cannot_show_reach(self) -> str | None:
        return (
            "containerd 1.2 reports only its last attempt, over HTTPS"
            if self.version < (1, 3)
            else None
        )

    def describe(self, files: Draft) -> Json:
        reading = self.read(files)
        return {
            "schema": reading.config.declared(),
            "method": reading.method,
            "hosts_directories": reading.hosts.roots,
        }

    def open_config(self) -> Config:
        """The configuration, to edit and then `save`. If pulls are wanted, CRI is switched on."""
        config = Reading(self.plan.files, self.layout).config
        if self.must_serve and (disabling := faults.files_disabling_cri(config)):
            faults.enable_cri(config)
            self.plan.note(
                Code.CRI_NOT_LOADED,
                "CRI was disabled, and is now enabled.",
                evidence=", ".join(disabling),
            )
        faults.require_startable(self.plan.files, config)
        return config

    def set_registries(self, registries: Sequence[Registry]) -> None:
        RegistryEditor(self, self.open_config()).apply(registries)
        for ignored in faults.ignored_settings(self.read(self.plan.files).config, REGISTRY[0]):
            self.plan.add(ignored.finding)

    def sandbox_image(self, files: Draft) -> str | None:
        return str(
            self.read(files).config.get(SANDBOX_IMAGE) or schema.default_sandbox_image(self.version)
        )

    def set_sandbox_image(self, image: str) -> None:
        config = self.open_config()
        self.requested.append(SANDBOX_IMAGE)
        if config.get(SANDBOX_IMAGE) != image:
            config.set(SANDBOX_IMAGE, image)
        config.save()

    def sandbox_route(self, files: Draft, name: str) -> Route:
        route = self.route(files, name)
        forgets_logins = self.version == (2, 0, 0) and self.read(files).config_path
        return tuple(replace(each, login=None) for each in route) if forgets_logins else route

    def default_handler(self, files: Draft) -> Key:
        name = self.read(files).config.get(("containerd", "default_runtime_name")) or "runc"
        return ("containerd", "runtimes", str(name))

    def cgroup_driver(self, files: Draft) -> str | None:
        config, handler = self.read(files).config, self.default_handler(files)
        is_modelled = (
            config.binary >= (1, 4)
            and (config.get((*handler, "runtime_type")) or RUNC_V2) == RUNC_V2
        )
        if not is_modelled or config.get(("systemd_cgroup",)):
            return None
        return "systemd" if config.get((*handler, "options", "SystemdCgroup")) else "cgroupfs"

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

    @property
    def tells_cgroup_driver(self) -> bool:
        return self.version >= (2,)

    def side_effects_of_undo(self) -> list[Disruption]:
        plan = self.plan
        if not (self.daemon.is_ready and plan.files.changes()):
            return []
        try:
            return list(transfer_losses(plan.before, self.read(plan.before), self.read(plan.files)))
        except Refusal:
            return []  # an undo may bring back a file that cannot be read

    def migrate(self) -> None:
        RegistryEditor(self, self.open_config()).migrate_only()

    def required_action(self) -> Action | None:
        if super().required_action() is None:
            self.is_stale |= any(map(self._is_requested, self._live_differences()))
            return None
        after = self.read(self.plan.files)
        if after.has_conflict and not self.read(self.plan.before).has_conflict:
            message = "containerd does not load CRI when `config_path` is set beside `mirrors` or `tls` tables."
            raise Refusal(
                Code.CONTAINERD_CONFIG,
                message,
                "Use one of the two; playbooks/migrate_containerd.yml moves to hosts.toml.",
            )
        faults.require_startable(self.plan.files, after.config)
        return "restart"

    def ask_for_activation(self) -> None:
        super().ask_for_activation()
        if self.plan.files.is_changed(*self.config_files(self.plan.files)):
            self.plan.disruptions += self._side_effects()
            before, after = self.read(self.plan.before), self.read(self.plan.files)
            self.plan.disruptions += transfer_losses(self.plan.before, before, after)

    def health(self, files: Draft, action: Action) -> list[Json]:
        if faults.files_disabling_cri(self.read(files).config):
            return [{"type": "service", "unit": self.daemon.id, "steady": 1}]
        return super().health(files, action)

    @property
    def was_working(self) -> bool:
        serves_docker_only = self.daemon.process and faults.files_disabling_cri(
            self.read(self.plan.before).config
        )
        return super().was_working or bool(serves_docker_only)

    def validations(self) -> list[Json]:
        if self.version < (1, 3) or not self.daemon.binary:
            return []
        argv = [self.daemon.binary, "--config", self.layout.config, "config", "dump"]
        check = {"type": "command", "argv": argv, "cwd": self.layout.cwd, "prints": self.must_print}
        return [
            {
                **check,
                "code": Code.CONTAINERD_CONFIG,
                "message": "containerd rejects the configuration.",
            }
        ]

    def _side_effects(self) -> list[Disruption]:
        """Settings that the edit wakes or silences without being asked to, as adding a `version` can."""
        before, after = (
            self.read(files).config.in_force() for files in (self.plan.before, self.plan.files)
        )
        live = self.daemon.reported_config
        woken: list[str] = []
        silenced: list[str] = []
        for path in dict.fromkeys([*before, *after]):
            key, value = schema.cri_key(path), after.get(path)
            if (
                before.get(path) == value
                or (key and key[0] == REGISTRY[0])
                or self._is_requested(key or path)
            ):
                continue
            if not (key and path in after and running.agrees(live, key, value)) and (
                value or before.get(path)
            ):
                (woken if path in after else silenced).append(tables.dotted(key or path))
        return (
            [ChangesOtherSettings(self.layout.config, tuple(woken), tuple(silenced))]
            if woken or silenced
            else []
        )

    def _live_differences(self) -> list[Key]:
        live = self.daemon.reported_config
        if not live or not self.files_newer_than_daemon("touched"):
            return []
        config, flags = (
            self.read(self.plan.before).config,
            services.current_flags(self.plan.before, self.daemon),
        )
        moved = running.moved_places(config, live, self.daemon.socket or "")
        return [*running.differences(config, live), *(key for key in moved if key[-1] not in flags)]

    def _is_requested(self, key: Key) -> bool:
        is_for_named = key == CONFIG_PATH or (len(key) > 2 and names.host_of(key[2]) in self.named)
        if key[0] == REGISTRY[0] and self.named and is_for_named:
            return True
        return any(key[: len(each)] == each or each[: len(key)] == key for each in self.requested)

    def pending_edits(self, action: Action = "restart") -> list[UnreadSettings]:
        differences = self._live_differences()
        keys = [key for key in differences if not self._is_requested(key)]
        settings = list(map(tables.dotted, keys))
        registries = {
            names.host_of(key[2]) for key in keys if key[0] == REGISTRY[0] and len(key) > 2
        }
        if CONFIG_PATH in differences:
            woken = self.read(self.plan.before).hosts.registries() - self.named
            settings += [f"hosts for {name}" for name in sorted(woken)]
            registries |= woken
        return (
            [UnreadSettings(self.daemon.id, tuple(settings), frozenset(registries))]
            if settings
            else []
        )

    def moved_storage(self) -> list[str]:
        drafts = (self.plan.before, self.plan.files)
        before, after = (
            tables.merged(*Config(files, self.layout).documents.values()) for files in drafts
        )
        return [
            key
            for key, default in _STORAGE.items()
            if (before.get(key) or default) != (after.get(key) or default)
        ]

    def config_directories(self) -> list[str]:
        config = self.read(self.plan.before).config
        is_missing = self.plan.before.content(self.layout.config) is None
        return [
            *config.imported_directories,
            *([posixpath.dirname(self.layout.config)] if is_missing else []),
        ]

    def reports_on(self, path: str, action: Action) -> bool:
        """From 2.0 on, containerd reports nothing of its registries, pause image or snapshotter."""
        live = self.daemon.reported_config
        if not (live and self.daemon.default_config) or self.version >= (2,):
            return False
        files = self.plan.before
        flags = services.current_flags(files, self.daemon)
        report = running.Report(
            self.read(files).config, live, toml_file.load(self.daemon.default_config)
        )
        doubts = [
            *report.unconfirmed(files, path),
            *report.removed(self.daemon.socket or "", flags),
        ]
        return all(map(self._is_requested, doubts))
