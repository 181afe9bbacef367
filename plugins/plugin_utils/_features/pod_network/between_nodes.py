"""Faults that are only reported, since mending them is a decision about the whole cluster."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .firewalld.zones import running_zones
from .iptables import Network, Packet, Ruleset, covers
from .survey import Fault, Survey

_WIREGUARD_PORTS = {"wireguard.cali": 51820, "flannel-wg": 51820, "cilium_wg0": 51871}


def pod_range(survey: Survey) -> Iterator[Fault]:
    if hazards := survey.hazards():
        message = "The pod range overlaps the node's own networks, or is far too wide."
        yield Fault(
            message,
            "; ".join(hazards),
            "Move the cluster's pods to a range that nothing else uses.",
        )
    has_firewall = survey.host.is_active("firewalld") or any(
        ruleset.drop("FORWARD", Packet(None, None)) for ruleset in survey.host.rulesets
    )
    if has_firewall and not survey.networks:
        message = "The pod range could not be found, so the node's firewall was not checked."
        is_failing = survey.severity("node", "service", "pod") == "error"
        advice = "Give it with `-e nodemend_pod_cidr=...` (`pod_cidr`)."
        yield Fault(message, "", advice, severity="warning" if is_failing else "note")


def iptables_backends(survey: Survey) -> Iterator[Fault]:
    used = [
        each for each in survey.host.rulesets if each.version == 4 and (each.chains or each.owners)
    ]
    nft, legacy = [each for each in used if each.is_nft], [each for each in used if not each.is_nft]
    # A snap or a container brings its own legacy program to a host that has none.
    is_unreadable = "nat" in survey.host.legacy_tables and all(
        each.is_nft for each in survey.host.rulesets
    )
    if not (nft and (legacy or is_unreadable)):
        return
    message = "Both iptables back ends, legacy and nft, hold rules. A packet must pass both."
    advice = "Have kube-proxy and the network plugin use the host's (for Calico, FELIX_IPTABLESBACKEND), then reboot."
    is_split = all(each.owners for each in used) and bool(legacy)
    evidence = "; ".join(
        f"{each.program}: {', '.join(each.owners) or 'host rules'}" for each in used
    )
    yield Fault(message, evidence, advice, severity="warning" if is_split else "note")


def overlay_ports(survey: Survey) -> Iterator[Fault]:
    for interface, protocol, port in _overlays(survey):
        closed_by = [
            each.program for each in survey.host.rulesets if _drops(survey, each, protocol, port)
        ]
        closed_by += ["firewalld"] if _firewalld_rejects(survey, protocol, port) else []
        if closed_by:
            what = f"{port}/{protocol}" if port else "IP protocol 4"
            message = "The firewall does not admit the overlay network, so pods on other nodes cannot reach this one."
            evidence = f"{what} for {interface}, in {', '.join(closed_by)}"
            yield Fault(
                message, evidence, f"Open {what} to the other nodes' addresses, and to no others."
            )


def _overlays(survey: Survey) -> Iterator[tuple[str, str, int | None]]:
    """The tunnels that lead to other nodes."""
    routes = [
        route
        for route in survey.host.routes
        if "via" in route or route.get("dev") in _WIREGUARD_PORTS
    ]
    used = {route.get("dev") for route in routes}
    for name, details in survey.host.links.items():
        port = re.search(r"\b(?:vxlan|geneve) .*dstport (\d+)", details)
        if port and (name in used or (name.startswith("cilium_") and "cilium_host" in used)):
            yield name, "udp", int(port[1]) or 8472
        elif name in used and name in _WIREGUARD_PORTS:
            yield name, "udp", _WIREGUARD_PORTS[name]
        elif name in used and name == "tunl0":
            yield name, "4", None


def _may_be_peers(survey: Survey, source: Network) -> bool:
    return not any(
        covers(network, source) for network in (*survey.networks, *survey.service_networks)
    )


def _drops(survey: Survey, ruleset: Ruleset, protocol: str, port: int | None) -> bool:
    """The peers' addresses are not known here, so an opening for any source counts. Calico makes its own."""
    if (
        ruleset.version != survey.versions[0]
        or ruleset.has_firewalld
        or ruleset.jumps("INPUT", "cali-INPUT")
    ):
        return False
    sources = [
        None,
        *(each for each in ruleset.sources if _may_be_peers(survey, each) and not each.is_loopback),
    ]
    packets = (
        Packet(each, None, survey.host.uplink, protocol=protocol, port=port, is_local=True)
        for each in sources
    )
    return all(ruleset.drop("INPUT", packet) for packet in packets)


def _firewalld_rejects(survey: Survey, protocol: str, port: int | None) -> bool:
    zones = running_zones(survey.host)
    if zones is None:
        return False
    for_peers = [
        zone
        for zone in zones.all
        if any(_may_be_peers(survey, source) for source in zone.sources)
        or "ipset:" in " ".join(zone.words("sources"))
    ]
    return not any(
        zone.opens(protocol, port) for zone in (zones.of_interface(survey.host.uplink), *for_peers)
    )
