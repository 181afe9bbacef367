"""containerd's answers to diagnosis."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from ...._core.catalogue import Code
from ...._core.findings import Finding
from ...._core.names import Image
from ...._core.route import Endpoint, Route
from ...._planning.kubelet import Kubelet
from ...interface.audit import Audit, FileCheck, Lookalike
from ...interface.sandbox_setup import SandboxSetup
from ...interface.unread_setting import UnreadSetting
from ..config import HOME
from ..faults import files_disabling_cri
from ..inexpressible import in_config, in_hosts_files
from ..planner import Containerd
from ..sandbox_setup import ContainerdSandboxSetup
from . import config_toml, entries, fixes, unread, voided
from .kubelet import version_faults

C = TypeVar("C", bound=Containerd)


class ContainerdAudit(Audit[C]):
    def file_checks(self) -> list[FileCheck]:
        return [FileCheck("containerd's files", lambda: config_toml.audit(self.runtime))]

    def unread_settings(self) -> Iterable[UnreadSetting]:
        return unread.unread_settings(self.runtime)

    def inexpressible(self) -> Iterator[tuple[str, str]]:
        reading = self.runtime.read(self.files)
        yield from in_config(reading)
        yield from in_hosts_files(reading.hosts)

    def restated_edits(self) -> dict[str, object]:
        values = self.runtime.unread_values()
        settings = {fixes.cri_setting(*key): value for key, value in values.items()}
        return super().restated_edits() | ({"containerd_config": settings} if settings else {})

    def borrowed_directories(self) -> list[str]:
        return self.runtime.read(self.files).listed_roots

    def missing_handler(self, name: str) -> Iterator[Finding]:
        if name == "runc":
            return
        reading = self.runtime.read(self.files)
        if not reading.config.get(("containerd", "runtimes", name)):
            message = f"containerd has no runtime handler {name} among the settings that it reads."
            fix = voided.handler_fix(self.runtime, reading, name) or (
                "Define it beside the other CRI settings, "
                "or keep pods of that RuntimeClass off the node."
            )
            yield Finding(Code.CONTAINERD_CONFIG, "error", message, fix, self.runtime.layout.config)

    def is_cri_switched_off(self) -> bool:
        return bool(files_disabling_cri(self.runtime.read(self.files).config))

    def sandbox_setup(self) -> SandboxSetup:
        return ContainerdSandboxSetup(self.runtime, self.runtime.read(self.files).config)

    def version_faults(self, kubelet: Kubelet) -> Iterable[Finding]:
        return version_faults(self.runtime, kubelet)

    def unpacking_faults(self) -> Iterable[Finding]:
        return config_toml.unserved_snapshotter(self.runtime.daemon, self.runtime.read(self.files))

    def route_as_taken(self, name: str, image: Image | None, route: Route) -> Route:
        return entries.route_as_taken(self.runtime, name, image, route)

    def wrong_paths(self, name: str, endpoint: Endpoint) -> Iterable[UnreadSetting]:
        return entries.wrong_paths(self.runtime, name, endpoint)

    def misread_entries(
        self, name: str, endpoint: Endpoint, code: str | None
    ) -> Iterable[UnreadSetting]:
        return entries.misread_entries(self.runtime, name, endpoint, code)

    def lookalike_files(self, name: str) -> Iterator[Lookalike]:
        proper_path = self.file_for(name)
        for directory in (*self.runtime.read(self.files).hosts.roots, HOME):
            yield Lookalike(f"{directory}/hosts.toml", proper_path)
            yield Lookalike(f"{directory}/{name}.toml", proper_path)

    def file_for(self, name: str) -> str:
        """Return the file in which a registry's settings would count."""
        hosts = self.runtime.read(self.files).hosts
        if hosts.roots:
            return f"{hosts.own_directory(name) or hosts.new_directory(name)}/hosts.toml"
        return self.runtime.layout.config

    def hosts_with_logins(self) -> list[str]:
        return sorted(self.runtime.read(self.files).auth.hosts)
