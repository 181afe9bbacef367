"""A kubelet's effective settings, and the runtime that they lead to."""

from __future__ import annotations

import posixpath
from functools import cached_property
from typing import Any

from .._core.versions import Version, parse_version
from .._formats.flags import Flags
from .._formats.yaml import yaml_file
from . import services
from .daemon import Daemon
from .draft import Draft

DOCKERSHIM = "dockershim"
PAUSE_FLAG = "pod-infra-container-image"
_DEFAULT_ENDPOINT = "/run/containerd/containerd.sock"
_DEFAULT_HEALTH_PORT = 10248
_REACHED_BY_LOOPBACK = ("127.0.0.1", "0.0.0.0", "::", "localhost")
_NEWEST: Version = (99,)


def socket_path(endpoint: str) -> str:
    path = posixpath.normpath("/" + endpoint.removeprefix("unix:").lstrip("/"))
    return path.removeprefix("/var") if path.startswith("/var/run/") else path


class Kubelet:
    """One that runs by itself. A distribution's folder refines this for the one that it brings."""

    has_editable_flags = True
    restarts_with_control_plane = False

    def __init__(self, files: Draft, daemon: Daemon) -> None:
        self._files = files
        self.daemon = daemon
        self.version = parse_version(daemon.version) or _NEWEST

    @classmethod
    def at_next_start(cls, files: Draft, daemon: Daemon) -> Kubelet:
        kubelet = cls(files, daemon)
        kubelet.flags = services.next_flags(files, daemon)
        return kubelet

    @property
    def is_version_known(self) -> bool:
        return self.version != _NEWEST

    @cached_property
    def flags(self) -> Flags:
        return services.current_flags(self._files, self.daemon)

    def next_flags(self, files: Draft) -> Flags:
        """Return the flags that its next start would take from these files."""
        return services.next_flags(files, self.daemon)

    def deletes_flag(self, name: str, value: str) -> bool:
        """Return whether its launcher takes this flag out again at every start."""
        return False

    @cached_property
    def config_directory(self) -> str | None:
        directory = self.flags.get("config-dir")
        return self._absolute(directory) if directory else None

    @cached_property
    def config_paths(self) -> list[str]:
        """Its config file, and then its drop-ins."""
        paths = [self._absolute(path)] if (path := self.flags.get("config")) else []
        if self.config_directory:
            paths += self._files.glob(f"{self.config_directory}/*.conf")
        return paths

    @cached_property
    def config(self) -> dict[str, Any]:
        """The top-level keys of its config file and drop-ins."""
        documents = [self._files.load(path, yaml_file) for path in self.config_paths]
        return {key: value for document in documents for key, value in document.items()}

    @property
    def credential_providers_path(self) -> str | None:
        path = self.flags.get("image-credential-provider-config")
        return self._absolute(path) if path else None

    def _absolute(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.daemon.working_directory, path))

    def setting(self, flag: str, key: str) -> Any:
        return self.flags.get(flag) or self.config.get(key)

    @property
    def is_configured(self) -> bool:
        """False for a kubelet package on a node that has not joined a cluster: its config file is not there yet."""
        path = self.flags.get("config")
        return (
            bool(self.daemon.process)
            or not path
            or self._files.content(self._absolute(path)) is not None
        )

    @property
    def health_port(self) -> int | None:
        """None if it has none that loopback reaches."""
        address = self.setting("healthz-bind-address", "healthzBindAddress") or "127.0.0.1"
        port = str(
            self.flags.get("healthz-port", self.config.get("healthzPort", _DEFAULT_HEALTH_PORT))
        )
        return int(port) or None if port.isdecimal() and address in _REACHED_BY_LOOPBACK else None

    @property
    def cgroup_driver(self) -> str:
        return str(self.setting("cgroup-driver", "cgroupDriver") or "cgroupfs")

    @property
    def root(self) -> str:
        return self._absolute(self.flags.get("root-dir") or "/var/lib/kubelet")

    @property
    def endpoint(self) -> str:
        """The socket that it sends pulls to, or DOCKERSHIM."""
        if self.version < (1, 24) and self.flags.get("container-runtime", "docker") == "docker":
            return DOCKERSHIM
        config = self.config if self.version >= (1, 27) else {}
        images = self.flags.get("image-service-endpoint") or config.get("imageServiceEndpoint")
        runtime = self.flags.get("container-runtime-endpoint") or config.get(
            "containerRuntimeEndpoint"
        )
        return socket_path(str(images or runtime or _DEFAULT_ENDPOINT))
