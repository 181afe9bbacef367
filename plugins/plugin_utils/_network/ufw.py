"""ufw. Its commands change the running rules and its files together, and put a new rule after the operator's.

A rule that differs from an existing one only in its action replaces that one. So only traffic that no rule decides
gets a rule.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from .filters import forwarding_severity, opened_parts, pairs, stopping_drop
from .host_ports import HostPorts, denied_ports
from .iptables import Drop, Network, Packet, Ruleset
from .ports import EVERY_PORT, PROTOCOLS, PortRange, listing, merged, shared, without
from .survey import Fault, Repair, Survey

_PORTS_IN_A_RULE = 7  # iptables takes 15 numbers, and a range has two
_PASSAGES = (
    ("FORWARD", "from pods to other pods or nodes", "route allow from", "forward what comes from the pod range"),
    ("OUTPUT", "from the host to pods", "allow out to", "out to the pod range"),
)


@dataclass
class _Ports:
    """What becomes of packets to some ports of the host."""

    opened: list[PortRange] = field(default_factory=list)
    undecided: list[PortRange] = field(default_factory=list)
    denials: dict[str, list[PortRange]] = field(default_factory=dict)


def ufw(survey: Survey) -> Iterator[Fault]:
    for ruleset, network in pairs(survey):
        if ruleset.has_ufw:
            passages = list(_passages(survey, ruleset, network))
            yield from _host(survey, ruleset, network, is_mending=any(fault.mend for fault in passages))
            yield from passages


def _is_default(drop: Drop) -> bool:
    return drop.position is None or bool(re.match(r"-A ufw6?-(reject|skip-to-policy)-", drop.rule))


def _passages(survey: Survey, ruleset: Ruleset, network: Network) -> Iterator[Fault]:
    for chain, way, words, effect in _PASSAGES:
        drop = stopping_drop(survey, ruleset, chain, network)
        if drop is None:
            continue
        message, rule = f"ufw blocks traffic {way}.", [*words.split(), str(network)]
        severity = forwarding_severity(survey)
        if _is_default(drop):
            remedy, mend = f"The fix lets the host {effect}.", partial(_allow, rule)
            evidence = str(survey.pod_ranges)
            if parts := opened_parts(survey, ruleset, chain, network):
                message, evidence = survey.partly_open("ufw", parts)
            yield Fault(message, evidence, remedy, mend, severity, opens_firewall=True)
        else:
            yield Fault(message, drop.rule, _how_to_overrule(rule), severity=severity)


def _host(survey: Survey, ruleset: Ruleset, network: Network, *, is_mending: bool) -> Iterator[Fault]:
    """Where pods get along as it is, only the ports that were asked for are opened."""
    ports = HostPorts(survey)
    from_pods = Packet(network, None, incoming=next(iter(survey.pod_interfaces), ""), is_local=True)
    found = _follow(ruleset, from_pods, ports.needed)
    message, evidence = "ufw blocks traffic from pods to the host.", str(survey.pod_ranges)
    severity = survey.severity("node")
    if parts := opened_parts(survey, ruleset, "INPUT", network):
        message, evidence = survey.partly_open("ufw", parts)
    misses_api = bool(parts) or not survey.host.reaches_api(network.version)
    for rule, denied in found.denials.items():
        if misses_api and (api := shared(ports.api, denied)):
            [opening, *_more] = _input_rules(network, None, api)
            yield Fault(message, rule, _how_to_overrule(opening), severity=severity)
            return
        if asked := shared(ports.asked, denied):
            yield denied_ports(asked, rule)

    wanted = ports.asked
    is_mending |= misses_api and bool(shared(ports.api, found.undecided))
    if is_mending:
        found = _follow(ruleset, from_pods, EVERY_PORT)
        from_outside = Packet(None, None, incoming=survey.host.uplink, is_local=True)
        open_to_other_hosts = _follow(ruleset, from_outside, EVERY_PORT).opened
        if not without(EVERY_PORT, open_to_other_hosts):
            open_to_other_hosts = []  # the whole interface is trusted, which says nothing about pods
        wanted = [*ports.needed, *without(open_to_other_hosts, ports.datastore)]
        yield from ports.unknown_service_range()
    missing = shared(wanted, found.undecided)
    rules = _input_rules(network, None, missing)
    for services in ports.service_networks(network.version):
        to_services = _follow(ruleset, replace(from_pods, destination=services), ports.service_ports)
        rules += _input_rules(network, services, to_services.undecided)
    if not rules:
        return

    def mend(repair: Repair) -> None:
        for words in rules:
            _allow(words, repair)
        if is_mending:
            repair.closed_listeners += ports.closed_listeners([*found.opened, *missing])

    remedy = f"The fix lets them reach {listing(missing) or 'service addresses'}."
    yield Fault(message, evidence, remedy, mend, severity, opens_firewall=True)


def _follow(ruleset: Ruleset, packet: Packet, ranges: Sequence[PortRange]) -> _Ports:
    found = _Ports()
    for ports, drop in ruleset.drops_by_port("INPUT", packet, ranges):
        if drop is None:
            found.opened.append(ports)
        elif _is_default(drop):
            found.undecided.append(ports)
        else:
            found.denials.setdefault(drop.rule, []).append(ports)
    return found


def _input_rules(network: Network, destination: Network | None, ranges: Sequence[PortRange]) -> list[list[str]]:
    rules = []
    for protocol in PROTOCOLS:
        numbers = [ports.numbers(":") for ports in merged(ranges) if ports.protocol == protocol]
        for start in range(0, len(numbers), _PORTS_IN_A_RULE):
            listed = ",".join(numbers[start : start + _PORTS_IN_A_RULE])
            rules.append(f"allow proto {protocol} from {network} to {destination or 'any'} port {listed}".split())
    return rules


def _how_to_overrule(rule: list[str]) -> str:
    overruling = " ".join(_command("prepend", rule))
    return f"That rule was someone's choice, so it stands. To overrule it, run `{overruling}`."


def _command(verb: str, rule: list[str]) -> list[str]:
    place = rule.index("allow")
    return ["ufw", *rule[:place], verb, *rule[place:]]


def _allow(rule: list[str], repair: Repair) -> None:
    repair.run(["ufw", *rule, "comment", "nodemend"], _command("delete", rule))
