"""Finding the cluster's pod and service ranges."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ..._planning.draft import Draft
from ..._runtimes.interface.cluster_network import (
    ClusterNetwork,
    RangeSetting,
    find_in_file,
    range_flag,
)
from .addresses import Network, list_networks, networks_among
from .cni import CniConfig
from .host import Host

_CONTROLLER_MANAGER = "/etc/kubernetes/manifests/kube-controller-manager.yaml"
_FLANNEL = "/run/flannel/subnet.env"
PATHS = (_CONTROLLER_MANAGER, ClusterNetwork.api_server_file, _FLANNEL)

_SERVICE_FLAG = "service-cluster-ip-range"


@dataclass(frozen=True)
class PodRanges:
    networks: tuple[Network, ...] = ()
    source: str = ""
    is_one_nodes_share: bool = False

    def __str__(self) -> str:
        return f"{list_networks(self.networks)} from {self.source}"

    def misses_pods(self, host: Host) -> bool:
        """Return whether the pods are elsewhere. Each IP version that both have must hold one."""
        if not host.pods:
            return False
        shared_versions = set()
        versions_holding_a_pod = set()
        for network in self.networks:
            for pod in host.pods:
                if pod.version == network.version:
                    shared_versions.add(pod.version)
                if pod in network:
                    versions_holding_a_pod.add(pod.version)
        return not versions_holding_a_pod or versions_holding_a_pod != shared_versions

    def without_version(self, version: int) -> PodRanges:
        kept = tuple(network for network in self.networks if network.version != version)
        return replace(self, networks=kept)


def find_pod_ranges(
    files: Draft, distributions: Iterable[ClusterNetwork], host: Host, cni: CniConfig
) -> PodRanges:
    """Return the first setting that the running pods bear out.

    A network plugin may ignore what the control plane was told.
    """
    for ranges in _pod_range_candidates(files, distributions, host, cni):
        if not ranges.networks or ranges.misses_pods(host):
            continue
        for version in (4, 6):
            if host.pods_lack(version):
                ranges = ranges.without_version(version)
        return ranges
    return PodRanges()


def _pod_range_candidates(
    files: Draft, distributions: Iterable[ClusterNetwork], host: Host, cni: CniConfig
) -> Iterator[PodRanges]:
    for setting in _cluster_wide_settings(files, distributions, host):
        yield PodRanges(_networks_in(setting.text), setting.source)
    yield PodRanges(_networks_in(" ".join(cni.subnets)), cni.path, is_one_nodes_share=True)


def _cluster_wide_settings(
    files: Draft, distributions: Iterable[ClusterNetwork], host: Host
) -> Iterator[RangeSetting]:
    """Yield the places that may name the pod range, best first. Each is read only when reached."""
    for distribution in distributions:
        yield from distribution.pod_range_settings()
    yield range_flag(files, _CONTROLLER_MANAGER, "cluster-cidr")
    yield RangeSetting(host.flags.get("cluster-cidr", ""), "a running --cluster-cidr")

    flannel_networks = find_in_file(files, _FLANNEL, r"FLANNEL_(?:IPV6_)?NETWORK=(\S+)")
    yield RangeSetting(" ".join(flannel_networks), _FLANNEL)

    not_masqueraded = re.findall(r"! -s (\S+) .*KUBE-MARK-MASQ", "\n".join(host.service_rules))
    yield RangeSetting(" ".join(not_masqueraded), "kube-proxy's rules")


def find_service_networks(
    files: Draft, api_server_file: str, distributions: Iterable[ClusterNetwork], host: Host
) -> tuple[Network, ...]:
    texts = [range_flag(files, api_server_file, _SERVICE_FLAG).text]
    for distribution in distributions:
        texts += [setting.text for setting in distribution.service_range_settings()]
    texts.append(host.flags.get(_SERVICE_FLAG, ""))
    for text in texts:
        networks = _networks_in(text)
        if networks:
            return networks
    return ()


def _networks_in(text: str) -> tuple[Network, ...]:
    networks = networks_among(re.findall(r"[0-9A-Fa-f.:]+/\d+", text))
    return tuple(dict.fromkeys(networks))
