"""Faults that are only reported, since fixing them is a decision about the whole cluster."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from .addresses import Network
from .fault import Fault
from .firewalld.zones import Zone, Zones
from .host import Host
from .iptables import Packet, Ruleset
from .state import NetworkState

_WIREGUARD_PORTS = {"wireguard.cali": 51820, "flannel-wg": 51820, "cilium_wg0": 51871}
_KERNELS_VXLAN_PORT = 8472
_IP_IN_IP = "4"


class _Tunnel(NamedTuple):
    interface: str
    protocol: str
    port: int | None


def check_pod_range(state: NetworkState) -> Iterator[Fault]:
    hazards = state.range_hazards()
    if hazards:
        yield Fault(
            message="The pod range overlaps the node's own networks, or is far too wide.",
            evidence="; ".join(hazards),
            advice="Move the cluster's pods to a range that nothing else uses.",
        )
    if not state.pod_networks and _has_firewall(state.host):
        is_failing = state.severity_for("node", "service", "pod") == "error"
        yield Fault(
            message="The pod range could not be found, so the node's firewall was not checked.",
            severity="warning" if is_failing else "note",
            advice="Give it with `-e nodemend_pod_cidr=...` (`pod_cidr`).",
        )


def _has_firewall(host: Host) -> bool:
    if host.is_active("firewalld"):
        return True
    return any(ruleset.drop("FORWARD", Packet(None, None)) for ruleset in host.rulesets)


def check_iptables_backends(state: NetworkState) -> Iterator[Fault]:
    host = state.host
    in_use = []
    for ruleset in host.rulesets:
        if ruleset.version == 4 and (ruleset.chains or ruleset.owners):
            in_use.append(ruleset)
    uses_nft = any(ruleset.is_nft for ruleset in in_use)
    uses_legacy = any(not ruleset.is_nft for ruleset in in_use)
    # A snap or a container brings its own legacy program to a host that has none.
    lacks_legacy_program = all(ruleset.is_nft for ruleset in host.rulesets)
    has_unread_legacy = lacks_legacy_program and "nat" in host.legacy_tables
    if not (uses_nft and (uses_legacy or has_unread_legacy)):
        return

    contents = []
    for ruleset in in_use:
        owners = ", ".join(ruleset.owners) or "host rules"
        contents.append(f"{ruleset.program}: {owners}")
    cluster_uses_both = uses_legacy and all(ruleset.owners for ruleset in in_use)
    yield Fault(
        message="Both iptables back ends, legacy and nft, hold rules. A packet must pass both.",
        evidence="; ".join(contents),
        severity="warning" if cluster_uses_both else "note",
        advice=(
            "Have kube-proxy and the network plugin use the host's "
            "(for Calico, FELIX_IPTABLESBACKEND), then reboot."
        ),
    )


def check_overlay_ports(state: NetworkState) -> Iterator[Fault]:
    message = (
        "The firewall does not admit the overlay network, "
        "so pods on other nodes cannot reach this one."
    )
    for tunnel in _tunnels_to_other_nodes(state.host):
        # In VXLAN a reply is a new flow, so one that came in shows that the port is open.
        is_vxlan = " vxlan " in state.host.links[tunnel.interface]
        if is_vxlan and state.host.is_answered_through(tunnel.interface):
            continue
        closed_by = []
        for ruleset in state.host.rulesets:
            if _iptables_drops(state, ruleset, tunnel):
                closed_by.append(ruleset.program)
        if _firewalld_rejects(state, tunnel):
            closed_by.append("firewalld")
        if not closed_by:
            continue
        traffic = f"{tunnel.port}/{tunnel.protocol}" if tunnel.port else "IP protocol 4"
        yield Fault(
            message=message,
            evidence=f"{traffic} for {tunnel.interface}, in {', '.join(closed_by)}",
            advice=f"Open {traffic} to the other nodes' addresses, and to no others.",
        )


def _tunnels_to_other_nodes(host: Host) -> Iterator[_Tunnel]:
    routed = set()
    for route in host.routes:
        if route.gateway or route.interface in _WIREGUARD_PORTS:
            routed.add(route.interface)

    for name, details in host.links.items():
        port = re.search(r"\b(?:vxlan|geneve) .*dstport (\d+)", details)
        is_used_by_cilium = name.startswith("cilium_") and "cilium_host" in routed
        if port and (name in routed or is_used_by_cilium):
            yield _Tunnel(name, "udp", int(port[1]) or _KERNELS_VXLAN_PORT)
        elif name in routed and name in _WIREGUARD_PORTS:
            yield _Tunnel(name, "udp", _WIREGUARD_PORTS[name])
        elif name in routed and name == "tunl0":
            yield _Tunnel(name, _IP_IN_IP, None)


def _iptables_drops(state: NetworkState, ruleset: Ruleset, tunnel: _Tunnel) -> bool:
    if ruleset.version != state.ip_versions[0] or ruleset.has_firewalld:
        return False
    if ruleset.jumps("INPUT", "cali-INPUT"):
        return False  # Calico makes its own opening

    sources: list[Network | None] = [None]
    for network in ruleset.sources:
        if state.may_be_other_nodes(network):
            sources.append(network)
    for source in sources:
        packet = Packet(
            source,
            None,
            incoming=state.host.uplink,
            protocol=tunnel.protocol,
            port=tunnel.port,
            is_local=True,
        )
        if ruleset.drop("INPUT", packet) is None:
            return False
    return True


def _firewalld_rejects(state: NetworkState, tunnel: _Tunnel) -> bool:
    if "zones" not in state.host.printed:
        return False
    zones = Zones(state.host, "running")
    zones_of_nodes = [zone for zone in zones.all if _may_hold_other_nodes(state, zone)]
    zones_of_nodes.append(zones.of_interface(state.host.uplink))
    names = {"ANY", *(zone.name for zone in zones_of_nodes)}
    for policy in zones.policies:
        if "HOST" in policy.words("egress-zones") and names & set(policy.words("ingress-zones")):
            zones_of_nodes.append(policy)
    services = state.host.firewalld_services
    openings = [_without_rules_for_pods(state, zone) for zone in zones_of_nodes]
    return not any(zone.opens(tunnel.protocol, tunnel.port, services) for zone in openings)


def _without_rules_for_pods(state: NetworkState, zone: Zone) -> Zone:
    text = zone.text
    for rule in zone.rich_rules:
        if rule.source_network and not state.may_be_other_nodes(rule.source_network):
            text = text.replace(str(rule), "")
    return Zone(zone.name, text)


def _may_hold_other_nodes(state: NetworkState, zone: Zone) -> bool:
    if any(state.may_be_other_nodes(source) for source in zone.sources):
        return True
    return any("ipset:" in source for source in zone.words("sources"))
