"""The options of k3s or RKE2. Flags beat config.yaml.d, which beats config.yaml, which beats the environment."""

from __future__ import annotations

import posixpath
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..._formats.flags import Flags
from ..._formats.yaml import yaml_file
from ..._planning import services
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft
from ..._planning.kubelet import Kubelet, socket_path

PAUSE_OPTION = "pause-image"

_SWITCHES = (
    "debug",
    "docker",
    "disable-agent",
    "disable-default-registry-endpoint",
    "embedded-registry",
)
_EMBEDDED_SHIM = "/run/k3s/cri-dockerd/cri-dockerd.sock"


class Options:
    def __init__(self, files: Draft, daemon: Daemon) -> None:
        self._files = files
        self._daemon = daemon
        self.home = f"/etc/rancher/{daemon.kind}"
        # The unit is asked, since k3s wipes its own command line to hide the cluster's token.
        self.flags = Flags(services.next_flags(files, daemon).words, _SWITCHES)
        service = services.read_service(files, daemon)
        self.environment = (
            {name: each.value for name, each in service.environment.items()} if service else {}
        )
        named = self.flags.get("config") or self.flags.get("c") or self._variable("config-file")
        self.config = _absolute(named or f"{self.home}/config.yaml")

    @classmethod
    def of(cls, files: Draft, daemon: Daemon) -> Options:
        return files.remember(("options", daemon.id), lambda: cls(files, daemon))

    @cached_property
    def documents(self) -> dict[str, dict[str, Any]]:
        """In the order of loading. The main file may be missing."""
        drop_ins = [
            each
            for each in self._files.glob(f"{self.config}.d/*")
            if each.lower().endswith((".yaml", ".yml"))
        ]
        return {path: self._files.load(path, yaml_file) for path in (self.config, *drop_ins)}

    def _variable(self, name: str) -> str | None:
        return self.environment.get(f"{self._daemon.kind}_{name}".upper().replace("-", "_"))

    def _in_files(self, name: str) -> list[str]:
        values: list[Any] = []
        for document in self.documents.values():
            for key, value in document.items():
                if key in (name, f"{name}+") and value is not None:
                    values = (values if key != name else []) + (
                        value if isinstance(value, list) else [value]
                    )
        return [str(each).lower() if isinstance(each, bool) else str(each) for each in values]

    def get(self, name: str, *, from_environment: bool = False) -> str | None:
        written = self.flags.get(name) or next(reversed(self._in_files(name)), None)
        return written or (self._variable(name) if from_environment else None)

    def is_on(self, name: str) -> bool:
        return (self.get(name) or "").lower() in ("true", "t", "1")

    def all(self, name: str) -> list[str]:
        """For an option that may be repeated, where flags add to the files."""
        return self._in_files(name) + [each.value or "" for each in self.flags.all(name)]

    def set(self, name: str, value: str) -> bool:
        """Edit the source that wins, and say whether systemd must reload its units."""
        if name in self.flags:
            return services.edit_flags(self._files, self._daemon, {name: value})
        holders = [
            path for path, each in self.documents.items() if name in each or f"{name}+" in each
        ]
        path = holders[-1] if holders else self.config
        kept = {key: item for key, item in self.documents[path].items() if key != f"{name}+"}
        self._files.save(path, yaml_file, {**kept, name: value})
        return False

    @property
    def is_server(self) -> bool:
        return "server" in self.flags.positionals or not (
            "agent" in self.flags.words or "agent" in self._daemon.id
        )

    @property
    def registries_path(self) -> str:
        return _absolute(self.get("private-registry") or f"{self.home}/registries.yaml")

    @property
    def generated_directory(self) -> str:
        data = self.get("data-dir", from_environment=True) or self.flags.get("d")
        return f"{_absolute(data or f'/var/lib/rancher/{self._daemon.kind}')}/agent/etc/containerd"

    @property
    def other_runtime(self) -> str | None:
        """The socket that pulls go to, if not to the bundled containerd."""
        if self.is_on("docker"):
            return _EMBEDDED_SHIM
        endpoint = self.get("image-service-endpoint") or self.get("container-runtime-endpoint")
        return socket_path(endpoint) if endpoint else None

    @property
    def runs_containerd(self) -> bool:
        return not (
            self.is_on("disable-agent")
            or self.is_on("docker")
            or self.get("container-runtime-endpoint")
        )


class BundledKubelet(Kubelet):
    """The kubelet inside k3s or under RKE2. Its `flags` are only those that `kubelet-arg` adds."""

    has_editable_flags = False

    def __init__(self, files: Draft, daemon: Daemon) -> None:
        # The version of a running daemon is its containerd's.
        super().__init__(
            files, replace(daemon, version=None if daemon.reported_version else daemon.version)
        )
        self._options = Options.of(files, daemon)

    @cached_property
    def flags(self) -> Flags:
        return Flags(f"--{each.lstrip('-')}" for each in self._options.all("kubelet-arg"))

    def next_flags(self, files: Draft) -> Flags:
        return BundledKubelet(files, self.daemon).flags

    @property
    def endpoint(self) -> str:
        return self._options.other_runtime or socket_path(self.daemon.socket or "")


def _absolute(path: str) -> str:
    return posixpath.normpath(posixpath.join("/", path))
