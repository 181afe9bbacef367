"""What both ways of opening firewalld to one pod range have in common."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property

from ..host_ports import HostPorts
from ..iptables import Network, as_network
from ..ports import PortRange, shared, without
from ..survey import Command, Survey
from .rich_rules import RichRule, Verdicts, accept_ports, judge
from .zones import Zone, Zones

TRUSTED = "trusted"


class Opening(ABC):
    def __init__(self, survey: Survey, zones: Zones, network: Network) -> None:
        self.zones = zones
        self.network = network
        self.host = survey.host
        self.ports = HostPorts(survey)
        self.pod_interfaces = survey.pod_interfaces

    @property
    @abstractmethod
    def is_made(self) -> bool:
        """Whether an earlier run made the opening, which then only has to be kept up to date."""

    @property
    @abstractmethod
    def operators_rules(self) -> list[RichRule]:
        """The rules that pod traffic to the host meets, in the order in which they are tried."""

    @abstractmethod
    def obstacles(self) -> Iterator[str]:
        """Why the opening would fail, do nothing, or overrule someone's choice."""

    @abstractmethod
    def commands(self) -> list[Command]:
        """What is left to do. No port that should be closed is open between two of them, in either direction."""

    def opened_sources(self) -> Iterator[Network | None]:
        """The ranges that an accepting zone holds, that a direct rule forwards, or that may reach the API server."""
        for zone in self.zones.all:
            yield from zone.sources if zone.accepts else ()
        for direct in self.zones.direct_rules:
            yield from map(as_network, re.findall(r" FORWARD \S+ -s (\S+) -j ACCEPT$", direct))
        if not shared(self.ports.api, self.verdicts.opened):
            for rule in self.operators_rules:
                if rule.accepts and shared(
                    self.ports.api, rule.ports(self.host.firewalld_services)
                ):
                    yield rule.source_network

    def ports_opened_to(
        self, parts: Sequence[Network], rules: Sequence[RichRule]
    ) -> list[PortRange]:
        """By rules that name just such a part, as those of an earlier run for a narrower range do."""
        own = [
            rule
            for rule in rules
            if rule.accepts and rule.source_network in parts and not rule.destination
        ]
        return [
            ports for rule in own if rule.element.startswith("port ") for ports in rule.ports({})
        ]

    @property
    def is_wide(self) -> bool:
        """Whether pods are in a zone that lets in whatever no rule denies."""
        zones = self.zones.of_pods(self.network, self.pod_interfaces)
        return not self.is_made and all(zone.accepts for zone in zones)

    @cached_property
    def home_zones(self) -> list[Zone]:
        """The zones that pods are in without us."""
        return self.zones.of_pods(self.network, self.pod_interfaces, besides=TRUSTED)

    @cached_property
    def verdicts(self) -> Verdicts:
        if self.is_wide:
            zones = self.zones.of_pods(self.network, self.pod_interfaces)
            return self.judge([rule for zone in zones for rule in zone.rules])
        return self.judge(self.operators_rules)

    def judge(self, rules: Sequence[RichRule]) -> Verdicts:
        return judge(rules, self.network, self.host.firewalld_services)

    @cached_property
    def open_to_other_hosts(self) -> list[PortRange]:
        """What the uplink's zone adds to that of the pods."""
        if self.zones.of_uplink in self.home_zones:
            return []
        return without(self.judge(self.zones.of_uplink.rules).opened, self.ports.datastore)

    @property
    def reachable(self) -> list[PortRange]:
        added = without([*self.ports.needed, *self.open_to_other_hosts], self.verdicts.denied)
        return [*self.verdicts.opened, *added]

    @property
    def wants_icmp(self) -> bool:
        return not any(zone.lists_allowed_icmp for zone in self.home_zones)

    def service_rules(self) -> list[RichRule]:
        rules = []
        for services in self.ports.service_networks(self.network.version):
            rules += [
                accept_ports(self.network, ports, services) for ports in self.ports.service_ports
            ]
        return rules

    def bans(self) -> Iterator[str]:
        """Rules that shut pods out altogether, or out of the API server."""
        for rule in self.operators_rules:
            is_total = rule.denies and not (rule.element or rule.destination)
            if (
                is_total
                and rule.source
                and not rule.has_opaque_source
                and rule.limited_to(self.network)
            ):
                yield str(rule)
        for rule, denied in self.verdicts.denials.items():
            if shared(denied, self.ports.api):
                yield str(rule)

    def add_rules(self, zone: str, rules: Sequence[RichRule]) -> list[Command]:
        """One command, or none for no rules."""
        if not rules:
            return []
        start = [*self.zones.command, f"--zone={zone}"]
        add = [*start, *(f"--add-rich-rule={rule}" for rule in rules)]
        remove = [*start, *(f"--remove-rich-rule={rule}" for rule in rules)]
        # Given several rules, firewall-cmd succeeds if it takes any one of them.
        witness = [*start, "--list-rich-rules"]
        return [Command(add, remove, witness=witness, prints=[str(rule) for rule in rules])]
