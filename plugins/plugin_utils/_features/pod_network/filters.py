"""What the node's packet filters do with the traffic of pods."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from ..._core.findings import Severity
from .addresses import Network
from .fault import Fault
from .host import Host
from .iptables import Drop, Packet, Ruleset
from .state import NetworkState

Chain = Literal["INPUT", "FORWARD", "OUTPUT"]

_USUAL_API_PORT = 6443
_NFT_TABLE = re.compile(r"(?ms)^table (\S+ \S+) \{(.*?)^\}")


class _Traffic(NamedTuple):
    packet: Packet
    is_seen_to_pass: bool  # such a connection was seen to work


def rulesets_with_ranges(state: NetworkState) -> Iterator[tuple[Ruleset, Network]]:
    """Yield each ruleset with each pod range of its IP version."""
    for ruleset in state.host.rulesets:
        for network in state.pod_networks:
            if network.version == ruleset.version:
                yield ruleset, network


def stopping_drop(
    state: NetworkState, ruleset: Ruleset, chain: Chain, network: Network
) -> Drop | None:
    """Return what stops pod traffic in a chain.

    Traffic that was seen to pass is not stopped, unless only a part of the range lets it pass.
    """
    for traffic in _pod_traffic(state, chain, network):
        drop = ruleset.drop(chain, traffic.packet)
        if drop is None:
            continue
        if not traffic.is_seen_to_pass or opened_parts(state, ruleset, chain, network):
            return drop
    return None


def opened_parts(
    state: NetworkState, ruleset: Ruleset, chain: Chain, network: Network
) -> list[Network]:
    """Return the parts of the range that a chain lets through, though it stops the whole."""
    packets = [traffic.packet for traffic in _pod_traffic(state, chain, network)]
    stopped = [packet for packet in packets if ruleset.drop(chain, packet)]
    parts = []
    for part in state.local_parts(network, ruleset.sources):
        if any(ruleset.drop(chain, _narrowed(packet, part)) is None for packet in stopped):
            parts.append(part)
    return parts


def _narrowed(packet: Packet, part: Network) -> Packet:
    """Return the packet with a part of the pod range wherever it has the whole."""
    if packet.source:
        packet = replace(packet, source=part)
    if packet.destination:
        packet = replace(packet, destination=part)
    return packet


def _pod_traffic(state: NetworkState, chain: Chain, network: Network) -> list[_Traffic]:
    """Return the traffic that a chain has to let through."""
    host = state.host
    interface = state.first_pod_interface
    if chain == "OUTPUT":
        to_pods = Packet(None, network, outgoing=interface)
        return [_Traffic(to_pods, is_seen_to_pass=False)]
    if chain == "INPUT":
        port = host.tried_api_ports[0] if host.tried_api_ports else _USUAL_API_PORT
        to_api = Packet(network, None, incoming=interface, port=port, is_local=True)
        return [_Traffic(to_api, host.reaches_api(network.version))]

    between_pods = Packet(network, network, incoming=interface, outgoing=interface)
    forwarded = [_Traffic(between_pods, state.is_seen_to_forward(network.version))]
    if host.misses_remote_api:
        to_api = Packet(network, None, interface, outgoing=host.uplink, port=_USUAL_API_PORT)
        forwarded.append(_Traffic(to_api, is_seen_to_pass=False))
    if host.misses_other_nodes:
        to_far_pods = Packet(network, network, interface, outgoing=host.uplink)
        forwarded.append(_Traffic(to_far_pods, is_seen_to_pass=False))
    return forwarded


def forwarding_severity(state: NetworkState) -> Severity:
    if state.host.misses_remote_api:
        return "error"
    return state.severity_for("pod")


def dropping_nft_chains(host: Host, hook: str, message: str) -> Iterator[Fault]:
    """Yield a fault for each chain in nft's own terms that drops by default.

    A packet must pass every table, so no rule of ours can help against such a chain.
    """
    advice = (
        "Accept the pod range as a source in that chain, and in the file that it is loaded from."
    )
    iptables_uses_nft = any(ruleset.is_nft for ruleset in host.rulesets)
    for table, body in _NFT_TABLE.findall(host.printed.get("nft_chains", "")):
        if "firewalld" in table:
            continue
        for chain in re.findall(rf"chain (\S+) \{{\s+type filter hook {hook} .*policy drop", body):
            belongs_to_iptables = iptables_uses_nft and chain == hook.upper()
            if not belongs_to_iptables:
                evidence = f"table {table}, chain {chain}"
                yield Fault(message=message, evidence=evidence, advice=advice)
