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
from ...interface.unread_setting import UnreadSetting
from ..config import HOME
from ..planner import Containerd
from . import config_toml, entries, unread
from .kubelet import cgroup_driver_fault, outdated_cgroup_driver, version_faults

C = TypeVar("C", bound=Containerd)


class ContainerdAudit(Audit[C]):
    def file_checks(self) -> list[FileCheck]:
        return [FileCheck("containerd's files", lambda: config_toml.audit(self.runtime))]

    def unread_settings(self) -> Iterable[UnreadSetting]:
        return unread.unread_settings(self.runtime)

    def borrowed_directories(self) -> list[str]:
        return self.runtime.read(self.files).listed_roots

    def missing_handler(self, name: str) -> Iterator[Finding]:
        if name == "runc":
            return
        if not self.runtime.read(self.files).config.get(("containerd", "runtimes", name)):
            message = f"containerd has no runtime handler {name} among the settings that it reads."
            fix = (
                "Define it beside the other CRI settings, "
                "or keep pods of that RuntimeClass off the node."
            )
            yield Finding(Code.CONTAINERD_CONFIG, "error", message, fix, self.runtime.layout.config)

    def version_faults(self, kubelet: Kubelet) -> Iterable[Finding]:
        return version_faults(self.runtime, kubelet)

    def cgroup_driver_faults(self, of_runtime: str, of_kubelet: str) -> Iterable[Finding]:
        kubelet = self.runtime.kubelet
        if kubelet and self.runtime.gives_cgroup_driver_to(kubelet):
            return [outdated_cgroup_driver(kubelet, of_runtime, of_kubelet)]
        return [cgroup_driver_fault(self.runtime, of_kubelet)]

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
        roots = self.runtime.read(self.files).hosts.roots
        if roots:
            return f"{roots[0]}/{name}/hosts.toml"
        return self.runtime.layout.config

    def hosts_with_logins(self) -> list[str]:
        return sorted(self.runtime.read(self.files).auth.hosts)
