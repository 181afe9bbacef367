"""Where a cluster keeps its network settings. The defaults are those of kubeadm."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..._planning.draft import Draft
from ..._planning.kubelet import Kubelet
from ..._planning.requests import Change


class RangeSetting(NamedTuple):
    """A place that may name address ranges."""

    text: str  # as it is written there, with any quotes and commas; empty if it names none
    source: str


class FlagRemoval(NamedTuple):
    path: str  # the file that has the flag
    change: Change


class ClusterNetwork:
    """A distribution's folder overrides whatever that distribution does in its own way."""

    api_server_file = "/etc/kubernetes/manifests/kube-apiserver.yaml"  # has the server's flags
    usual_api_port = 6443
    always_needs_br_netfilter = False  # even with a network plugin that has no bridge
    configures_kubelet = False  # it chooses its kubelet's DNS settings and node name itself

    def __init__(self, files: Draft) -> None:
        self.files = files

    def pod_range_settings(self) -> Iterator[RangeSetting]:
        """Yield its own places for the pod range, best first. They are tried before kubeadm's."""
        return iter(())

    def service_range_settings(self) -> Iterator[RangeSetting]:
        """Yield its places for the service range besides `api_server_file`, best first."""
        return iter(())

    def configured_api_port(self) -> str | None:
        """Return the API server's port, if it is set somewhere other than `api_server_file`."""
        return None

    def userspace_proxy_removal(self) -> FlagRemoval | None:
        """Return how to remove kube-proxy's userspace mode, if a file that we can edit sets it."""
        return None

    def cluster_dns_advice(self) -> str | None:
        """Return how to set the cluster DNS address, if the cluster's servers choose it."""
        return None

    def picks_resolv_conf(self, kubelet: Kubelet) -> bool:
        """Return whether the kubelet's launcher picks a good resolv.conf when none is named."""
        return False

    def node_name(self, host_name: str) -> str:
        """Return the name under which a host registers."""
        return host_name.lower()


def find_in_file(files: Draft, path: str, pattern: str) -> list[str]:
    """Return what the pattern's group matches in a file, outside its comment lines."""
    text = re.sub(r"(?m)^[ \t]*#.*", "", files.lenient_text(path) or "")
    return re.findall(pattern, text)


def range_flag(files: Draft, path: str, flag: str) -> RangeSetting:
    """Return the last value of a flag in a manifest, a unit or an args file."""
    values = find_in_file(files, path, rf"--{flag}[=\s\\\"']+(\S+)")
    return RangeSetting(values[-1] if values else "", path)


def port_flag(files: Draft, path: str, flag: str) -> str:
    """Return the last number that a file gives to a flag, or no text if it gives none."""
    values = find_in_file(files, path, rf"--{flag}[=\s\\\"']+(\d+)")
    return values[-1] if values else ""
