"""Where k3s and RKE2 keep the settings of the cluster's network."""

from __future__ import annotations

from collections.abc import Iterator

from ..._formats.yaml import yaml_file
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft
from ..interface.cluster_network import ClusterNetwork, RangeSetting, port_flag, range_flag

_API_PORT_OPTION = "https-listen-port"


class RancherNetwork(ClusterNetwork):
    configures_kubelet = True

    def __init__(self, files: Draft, daemon: Daemon) -> None:
        super().__init__(files)
        self._daemon = daemon
        self._config_path = f"/etc/rancher/{daemon.kind}/config.yaml"
        self._unit_paths = daemon.unit["files"] if daemon.unit else []

    def pod_range_settings(self) -> Iterator[RangeSetting]:
        return self._range_settings("cluster-cidr", default="10.42.0.0/16")

    def service_range_settings(self) -> Iterator[RangeSetting]:
        return self._range_settings("service-cidr", default="10.43.0.0/16")

    def configured_api_port(self) -> str | None:
        if self._daemon.kind != "k3s":
            return None
        port = None
        for path in self._config_paths():
            port = self._option_in(path, _API_PORT_OPTION) or port
        for path in self._unit_paths:
            port = port_flag(self.files, path, _API_PORT_OPTION) or port
        return port

    def cluster_dns_advice(self) -> str:
        return f"Set cluster-dns in {self._config_path} on the servers."

    def _range_settings(self, option: str, default: str) -> Iterator[RangeSetting]:
        for path in reversed(self._unit_paths):
            yield range_flag(self.files, path, option)
        for path in reversed(self._config_paths()):
            yield RangeSetting(self._option_in(path, option), path)
        # An agent is told the ranges by its server, so the default holds only for a server.
        if self._is_server_in_use:
            yield RangeSetting(default, f"{self._daemon.kind}'s default")

    @property
    def _is_server_in_use(self) -> bool:
        if "agent" in self._daemon.id:
            return False
        return self._daemon.starts_at_boot or not self._daemon.is_stopped

    def _config_paths(self) -> list[str]:
        return [self._config_path, *self.files.glob(f"{self._config_path}.d/*.y*ml")]

    def _option_in(self, path: str, option: str) -> str:
        return str(self.files.load(path, yaml_file).get(option, ""))
