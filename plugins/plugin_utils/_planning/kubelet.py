"""A kubelet's effective settings, and the runtime that they lead to."""

from __future__ import annotations

import posixpath
from functools import cached_property
from typing import Any

from ...module_utils._files import Json
from .._core.versions import Version, parse_version
from .._formats.flags import Flags
from .._formats.yaml import yaml_file
from . import services
from .daemon import Daemon
from .draft import Draft

DOCKERSHIM = "dockershim"
PAUSE_FLAG = "pod-infra-container-image"
_DEFAULT_ENDPOINT = "/run/containerd/containerd.sock"
DEFAULT_HEALTH_PORT = 10248
_REACHED_BY_LOOPBACK = ("127.0.0.1", "0.0.0.0", "::", "localhost")
_NEWEST: Version = (99,)


def socket_path(endpoint: str) -> str:
    """Return one spelling for a socket's path or `unix:` URL."""
    path = posixpath.normpath("/" + endpoint.removeprefix("unix:").lstrip("/"))
    if path.startswith("/var/run/"):
        return path.removeprefix("/var")
    return path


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
        return self._path_in_flag("config-dir")

    @property
    def credential_providers_path(self) -> str | None:
        return self._path_in_flag("image-credential-provider-config")

    @property
    def credential_providers_directory(self) -> str | None:
        return self._path_in_flag("image-credential-provider-bin-dir")

    @property
    def root(self) -> str:
        return self._path_in_flag("root-dir") or "/var/lib/kubelet"

    def _path_in_flag(self, name: str) -> str | None:
        path = self.flags.get(name)
        if not path:
            return None
        return posixpath.normpath(posixpath.join(self.daemon.working_directory, path))

    @cached_property
    def config_paths(self) -> list[str]:
        """Return its config file, and then its drop-ins."""
        paths = []
        main_file = self._path_in_flag("config")
        if main_file:
            paths.append(main_file)
        if self.config_directory:
            paths += self._files.glob(f"{self.config_directory}/*.conf")
        return paths

    @cached_property
    def config(self) -> Json:
        """Return the top-level keys of its config file and drop-ins."""
        config: Json = {}
        for path in self.config_paths:
            config.update(self._files.load(path, yaml_file))
        return config

    def setting(self, flag: str, key: str) -> Any:
        """Return a flag's value, or else that of the same setting in the config file."""
        return self.flags.get(flag) or self.config.get(key)

    @property
    def is_configured(self) -> bool:
        """Return False on a node that has not joined a cluster, and so lacks the config file."""
        main_file = self._path_in_flag("config")
        if self.daemon.process or not main_file:
            return True
        return self._files.content(main_file) is not None

    @property
    def health_port(self) -> int | None:
        """Return None if it has none that loopback reaches."""
        address = self.setting("healthz-bind-address", "healthzBindAddress") or "127.0.0.1"
        configured = self.config.get("healthzPort", DEFAULT_HEALTH_PORT)
        port = str(self.flags.get("healthz-port", configured))
        if not port.isdecimal() or address not in _REACHED_BY_LOOPBACK:
            return None
        return int(port) or None  # 0 switches it off

    @property
    def cgroup_driver(self) -> str:
        return str(self.setting("cgroup-driver", "cgroupDriver") or "cgroupfs")

    @property
    def makes_pod_cgroups(self) -> bool:
        """Without them, it names no cgroup parent for a sandbox."""
        per_class = self.flags.get("cgroups-per-qos", self.config.get("cgroupsPerQOS", True))
        return str(per_class).lower() != "false"

    @property
    def endpoint(self) -> str:
        """Return the socket that it sends pulls to, or DOCKERSHIM."""
        if self.version < (1, 24) and self.flags.get("container-runtime", "docker") == "docker":
            return DOCKERSHIM
        config = self.config if self.version >= (1, 27) else {}
        for_images = self.flags.get("image-service-endpoint") or config.get("imageServiceEndpoint")
        for_containers = self.flags.get("container-runtime-endpoint") or config.get(
            "containerRuntimeEndpoint"
        )
        return socket_path(str(for_images or for_containers or _DEFAULT_ENDPOINT))
