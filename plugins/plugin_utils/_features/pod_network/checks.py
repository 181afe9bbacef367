"""Every check of the pod network, in the order in which their faults are fixed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..._core.catalogue import Code
from ..._core.findings import Finding, Severity
from . import (
    between_nodes,
    cni,
    forward_chain,
    input_chain,
    kernel,
    kubelet_port,
    kubernetes,
    network_manager,
    ranges,
    reach,
)
from .fault import Fault
from .firewalld.faults import check_firewalld
from .state import NetworkState
from .ufw import rules as ufw_rules
from .ufw.faults import check_ufw

PATHS = (
    *ranges.PATHS,
    *cni.PATHS,
    *forward_chain.PATHS,
    *ufw_rules.PATHS,
    *kernel.PATHS,
    *kubernetes.PATHS,
    *network_manager.PATHS,
)


@dataclass(frozen=True)
class NetworkCheck:
    name: str  # as `skip` takes it, and as the result lists it
    find_faults: Callable[[NetworkState], Iterator[Fault]]
    code: Code = Code.POD_NETWORK
    can_cut_off_api: bool = False  # its faults can keep pods from the API server

    def skipped_finding(self, fault: Fault, severity: Severity) -> Finding:
        fix = f"Left alone, since {self.name} is skipped."
        return Finding(self.code, severity, fault.message, fix, fault.evidence)


_CHECKS_THAT_FIX = (
    NetworkCheck("firewalld", check_firewalld, can_cut_off_api=True),
    NetworkCheck("firewalld", kubelet_port.check_firewalld),
    NetworkCheck("ufw", check_ufw, can_cut_off_api=True),
    NetworkCheck("ufw", kubelet_port.check_ufw),
    NetworkCheck("forward-chain", forward_chain.check_forward_chain, can_cut_off_api=True),
    NetworkCheck("ip-forward", kernel.check_ip_forward, can_cut_off_api=True),
    NetworkCheck("br-netfilter", kernel.check_br_netfilter, can_cut_off_api=True),
    NetworkCheck("proxy-mode", kubernetes.check_proxy_mode, can_cut_off_api=True),
    NetworkCheck("network-manager", network_manager.check_network_manager, can_cut_off_api=True),
    NetworkCheck("cluster-dns", kubernetes.check_cluster_dns, Code.CLUSTER_DNS),
    NetworkCheck("resolv-conf", kubernetes.check_resolv_conf, Code.CLUSTER_DNS),
)
_CHECKS_THAT_ONLY_REPORT = (
    NetworkCheck("pod-range", between_nodes.check_pod_range, can_cut_off_api=True),
    NetworkCheck("input-chain", input_chain.check_input_chain, can_cut_off_api=True),
    NetworkCheck("input-chain", kubelet_port.check_input_chain),
    NetworkCheck("iptables-backends", between_nodes.check_iptables_backends, can_cut_off_api=True),
    NetworkCheck("overlay-ports", between_nodes.check_overlay_ports),
    NetworkCheck("pod-routes", reach.check_pod_routes),
    NetworkCheck("host-name", kubernetes.check_host_name),
)
CHECKS = (*_CHECKS_THAT_FIX, *_CHECKS_THAT_ONLY_REPORT)
SKIPPABLE = tuple(dict.fromkeys(check.name for check in _CHECKS_THAT_FIX))
