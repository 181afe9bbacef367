"""The MicroK8s snap's places, markers and args files. Paths go through `current`, since a refresh ends a revision."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cached_property

from ..._formats.flags import Flags
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft, parsing
from ..._planning.kubelet import Kubelet
from ..._planning.snapshot import Snapshot
from . import args_file
from .places import MICROK8S_COMMON, MICROK8S_DATA, MICROK8S_LIBRARY, MICROK8S_SNAPS

ARGS = f"{MICROK8S_DATA}/args"
# From 1.21 these run inside kubelite, which reads their files itself. Before, each had a unit of this name.
COMPONENTS = {
    "kubelet": "kubelet",
    "kube-proxy": "proxy",
    "kube-apiserver": "apiserver",
    "kube-scheduler": "scheduler",
    "kube-controller-manager": "controller-manager",
}
# A launcher rewrites some of its files before it starts its daemon, under the same process id.
LAUNCH_SECONDS = 30

_VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")


def unit_name(daemon: str) -> str:
    return f"snap.microk8s.daemon-{daemon}.service"


class Snap:
    def __init__(self, files: Draft) -> None:
        self._files = files

    @cached_property
    def root(self) -> str:
        found = (
            each
            for each in MICROK8S_SNAPS
            if self._files.content(f"{each}/meta/snap.yaml") is not None
        )
        return next(found, MICROK8S_SNAPS[0])

    @property
    def version(self) -> str | None:
        """That of Kubernetes. It says nothing about the template, which a refresh leaves as it was."""
        text = self._files.lenient_text(f"{self.root}/meta/snap.yaml") or ""
        found = re.search(r"^version:\W*v?(\d+\.\d+(?:\.\d+)?)", text, re.MULTILINE)
        return found[1] if found else None

    def has_lock(self, name: str) -> bool:
        return name in self._files.names(f"{MICROK8S_DATA}/var/lock")

    @property
    def is_lite(self) -> bool:
        return self.has_lock("lite.lock")

    @property
    def is_worker(self) -> bool:
        return self.has_lock("clustered.lock")

    @property
    def is_stopped(self) -> bool:
        return self.has_lock("stopped.lock")

    def unit_of(self, service: str) -> str:
        """Beside kubelite the old units may still exist, as stubs whose restart succeeds and changes nothing."""
        return unit_name(
            "kubelite"
            if service in COMPONENTS and self.is_lite
            else COMPONENTS.get(service, service)
        )

    def parser(self, service: str) -> args_file.Parser:
        return "kubelite" if service in COMPONENTS and self.is_lite else "bash"

    def flags(self, service: str) -> Flags:
        """With the snap's variables replaced."""
        path = f"{ARGS}/{service}"
        with parsing(path):
            written = args_file.read(self._files.lenient_text(path) or "", self.parser(service))
        values = {"SNAP": self.root, "SNAP_DATA": MICROK8S_DATA, "SNAP_COMMON": MICROK8S_COMMON}
        return Flags(
            _VARIABLE.sub(lambda name: values.get(name[1] or name[2], name[0]), word)
            for word in written.words
        )

    def deletes(self, service: str, flag: str, value: str | None) -> bool:
        """Kubelite's launcher strips retired flags. They differ by release, so the snap's own list is read."""
        if service not in COMPONENTS or not self.is_lite or self.has_lock("no-arg-sanitisation"):
            return False
        script = self._files.lenient_text(f"{self.root}/{MICROK8S_LIBRARY}") or ""
        functions = re.findall(
            r"^sanitise_args\w*\(\) \{$(.*?)^\}", script, re.MULTILINE | re.DOTALL
        )
        body = next((each for each in functions if f'remove_args "{service}"' in each), "")
        retired = re.findall(r'(?m)^\s*"([\w=-]+)"\s*$', body) + re.findall(
            r'grep -- "--([\w=-]+)"', body
        )
        return flag in retired or any(
            "=" in each and f"{flag}={value}".startswith(each) for each in retired
        )

    def expand_template(self, text: str) -> str:
        """The launcher leaves ${SNAP_COMMON}, and any name without braces, as typed."""
        return text.replace("${SNAP_DATA}", MICROK8S_DATA).replace("${SNAP}", self.root)


class SnapKubelet(Kubelet):
    """Its flags come from args/kubelet, since kubelite's command line shows none."""

    restarts_with_control_plane = True

    def __init__(self, files: Draft, daemon: Daemon) -> None:
        process = daemon.process and {**daemon.process, "cwd": MICROK8S_DATA}
        super().__init__(
            files, replace(daemon, process=process, version=Snap(files).version or daemon.version)
        )

    @classmethod
    def find(cls, snapshot: Snapshot, files: Draft) -> SnapKubelet | None:
        unit = Snap(files).unit_of("kubelet")
        return next(
            (cls(files, each) for each in snapshot.of_kind("microk8s-kubelet") if each.id == unit),
            None,
        )

    @cached_property
    def flags(self) -> Flags:
        return Snap(self._files).flags("kubelet")

    def next_flags(self, files: Draft) -> Flags:
        return Snap(files).flags("kubelet")

    def deletes_flag(self, name: str, value: str) -> bool:
        return Snap(self._files).deletes("kubelet", name, value)
