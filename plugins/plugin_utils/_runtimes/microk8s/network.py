"""Where MicroK8s keeps the settings of the cluster's network."""

from __future__ import annotations

from collections.abc import Iterator

from ..._planning.kubelet import Kubelet
from ..interface.cluster_network import (
    ClusterNetwork,
    FlagRemoval,
    RangeSetting,
    find_in_file,
    range_flag,
)
from .snap import ARGS, Snap

_CALICO_MANIFEST = f"{ARGS}/cni-network/cni.yaml"
_CALICO_POOL = r"name: CALICO_IPV[46]POOL_CIDR\s+value: (\S+)"
_PROXY_ARGS = f"{ARGS}/kube-proxy"


class Microk8sNetwork(ClusterNetwork):
    api_server_file = f"{ARGS}/kube-apiserver"
    usual_api_port = 16443
    always_needs_br_netfilter = True  # without it, some releases fall back to a bad proxy

    def pod_range_settings(self) -> Iterator[RangeSetting]:
        pools = find_in_file(self.files, _CALICO_MANIFEST, _CALICO_POOL)
        yield RangeSetting(" ".join(pools), _CALICO_MANIFEST)
        yield range_flag(self.files, _PROXY_ARGS, "cluster-cidr")

    def userspace_proxy_removal(self) -> FlagRemoval | None:
        if Snap(self.files).flags("kube-proxy").get("proxy-mode") != "userspace":
            return None
        from .args_change import Microk8sArgs  # most runs change no flag

        return FlagRemoval(_PROXY_ARGS, Microk8sArgs("kube-proxy", {}, ["proxy-mode"]))

    def picks_resolv_conf(self, kubelet: Kubelet) -> bool:
        return kubelet.version >= (1, 26)

    def node_name(self, host_name: str) -> str:
        # The kubelet lowers the name's case, but its credentials are made from the name as it is.
        return host_name
