"""Every known cause, by the name that `skip` takes, in the order in which they are mended."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..._core.catalogue import Code
from . import between_nodes, filters, kernel, kubernetes, network_manager, ranges
from .firewalld import faults as firewalld
from .survey import Fault, Survey
from .ufw import faults as ufw
from .ufw import rules as ufw_rules

PATHS = (
    *ranges.PATHS,
    *filters.PATHS,
    *ufw_rules.PATHS,
    *kernel.PATHS,
    *kubernetes.PATHS,
    *network_manager.PATHS,
)


@dataclass(frozen=True)
class Cause:
    name: str
    find: Callable[[Survey], Iterator[Fault]]
    code: Code = Code.POD_NETWORK
    can_cut_off_api: bool = False


CAUSES = (
    Cause("firewalld", firewalld.firewalld, can_cut_off_api=True),
    Cause("ufw", ufw.ufw, can_cut_off_api=True),
    Cause("forward-chain", filters.forward_chain, can_cut_off_api=True),
    Cause("ip-forward", kernel.ip_forward, can_cut_off_api=True),
    Cause("br-netfilter", kernel.br_netfilter, can_cut_off_api=True),
    Cause("proxy-mode", kubernetes.proxy_mode, can_cut_off_api=True),
    Cause("network-manager", network_manager.network_manager, can_cut_off_api=True),
    Cause("cluster-dns", kubernetes.cluster_dns, Code.CLUSTER_DNS),
    Cause("resolv-conf", kubernetes.resolv_conf, Code.CLUSTER_DNS),
)
REPORTS = (
    Cause("pod-range", between_nodes.pod_range, can_cut_off_api=True),
    Cause("input-chain", filters.input_chain, can_cut_off_api=True),
    Cause("iptables-backends", between_nodes.iptables_backends, can_cut_off_api=True),
    Cause("overlay-ports", between_nodes.overlay_ports),
    Cause("host-name", kubernetes.host_name),
)
NAMES = tuple(cause.name for cause in CAUSES)
