"""What both ways of opening firewalld to one pod range have in common."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

from ..addresses import Network, networks_among
from ..fix_builder import FirewallCommand
from ..host_ports import HostPorts
from ..ports import PortRange, Verdicts, shared, without
from ..state import NetworkState
from .rich_rules import RichRule, accept_ports, judge
from .zones import TRUSTED, Zone, Zones

_FORWARDED_SOURCE = re.compile(r" FORWARD \S+ -s (\S+) -j ACCEPT$")


class Opening(ABC):
    def __init__(self, state: NetworkState, zones: Zones, network: Network) -> None:
        self.zones = zones
        self.network = network
        self.host = state.host
        self.ports = HostPorts(state)
        self.pod_interfaces = state.pod_interfaces

    @property
    @abstractmethod
    def is_made(self) -> bool:
        """Return whether an earlier run made the opening, which then only has to be kept up."""

    @property
    @abstractmethod
    def operators_rules(self) -> list[RichRule]:
        """Return the rules that pod traffic to the host meets, in the order that they are tried."""

    @abstractmethod
    def obstacles(self) -> Iterator[str]:
        """Yield why the opening would fail, do nothing, or overrule someone's choice."""

    @abstractmethod
    def commands(self) -> list[FirewallCommand]:
        """Return what is left to do.

        No port that should be closed is open between two of them, whether they are run or undone.
        """

    @property
    def is_wide_open(self) -> bool:
        """Return whether someone has put pods in a zone that lets in whatever no rule denies."""
        return not self.is_made and all(zone.accepts for zone in self._current_zones)

    @property
    def is_unfinished(self) -> bool:
        return not self.is_wide_open and bool(self.commands())

    @property
    def lacks_asked_port(self) -> bool:
        """Return whether a port that the operator asked for is neither open nor denied."""
        return bool(without(self.ports.asked, self.verdicts.opened + self.verdicts.denied))

    @property
    def _current_zones(self) -> list[Zone]:
        return self.zones.of_pods(self.network, self.pod_interfaces)

    @cached_property
    def home_zones(self) -> list[Zone]:
        """Return the zones that pods are in without us."""
        return self.zones.of_pods(self.network, self.pod_interfaces, besides=TRUSTED)

    @cached_property
    def verdicts(self) -> Verdicts[RichRule]:
        if self.is_wide_open:
            return self.judge(rules_of(self._current_zones))
        return self.judge(self.operators_rules)

    def judge(self, rules: Sequence[RichRule]) -> Verdicts[RichRule]:
        return judge(rules, self.network, self.host.firewalld_services)

    def opened_sources(self) -> list[Network]:
        """Return the ranges that are in an accepting zone, are forwarded, or may reach the API."""
        sources = self.zones.accepted_sources
        for direct_rule in self.zones.direct_rules:
            sources += networks_among(_FORWARDED_SOURCE.findall(direct_rule))
        if shared(self.ports.api, self.verdicts.opened):
            return sources
        for rule in self.operators_rules:
            if not rule.accepts or rule.source_network is None:
                continue
            if shared(self.ports.api, rule.ports(self.host.firewalld_services)):
                sources.append(rule.source_network)
        return sources

    @cached_property
    def open_to_other_hosts(self) -> list[PortRange]:
        """Return the ports that the uplink's zone adds to those of the pods' zones."""
        if self.zones.of_uplink in self.home_zones:
            return []
        return without(self.judge(self.zones.of_uplink.rules).opened, self.ports.datastore)

    @property
    def reachable_ports(self) -> list[PortRange]:
        """Return the ports that pods can reach once the opening is made."""
        added = without(self.ports.needed + self.open_to_other_hosts, self.verdicts.denied)
        return self.verdicts.opened + added

    @property
    def wants_icmp(self) -> bool:
        return not any(zone.lists_allowed_icmp for zone in self.home_zones)

    def service_rules(self) -> list[RichRule]:
        """Return the rules that let pods reach the service addresses that belong to the host."""
        rules = []
        for services in self.ports.service_networks(self.network.version):
            for ports in self.ports.service_ports:
                rules.append(accept_ports(self.network, ports, services))
        return rules

    def bans(self) -> Iterator[str]:
        """Yield the rules that shut pods out altogether, or out of the API server."""
        for rule in self.operators_rules:
            denies_everything = rule.denies and not (rule.element or rule.destination)
            names_address = rule.source and not rule.has_opaque_source
            if denies_everything and names_address and rule.limited_to(self.network):
                yield str(rule)
        for rule, denied in self.verdicts.denials.items():
            if shared(denied, self.ports.api):
                yield str(rule)


def rules_of(zones: Sequence[Zone]) -> list[RichRule]:
    rules = []
    for zone in zones:
        rules += zone.rules
    return rules


def ports_opened_to(parts: Sequence[Network], rules: Sequence[RichRule]) -> list[PortRange]:
    """Return the ports that rules open to just one of these parts, as an earlier run's rules do."""
    ports = []
    for rule in rules:
        opens_port = rule.accepts and rule.element.startswith("port ") and not rule.destination
        if opens_port and rule.source_network in parts:
            ports += rule.ports(services={})
    return ports
