"""firewalld's zones and policies, read from the listings of `firewall-cmd`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ..addresses import Network, covers, networks_among
from ..host import Host
from ..iptables import names_interface
from ..ports import one_port, shared
from .rich_rules import RichRule, Services, parse_rule

Scope = Literal["running", "permanent"]

TRUSTED = "trusted"
_BLOCK = re.compile(r"(?m)^(\S+).*\n((?:[ \t].*\n?)*)")
_IP_IN_IP = ("4", "ipencap", "ipip", "ipv4")


@dataclass(frozen=True)
class Zone:
    """A zone or a policy. Their listings have the same form."""

    name: str
    text: str

    def words(self, key: str) -> list[str]:
        return " ".join(re.findall(rf"(?m)^ +{key}:(.*)", self.text)).split()

    def _number(self, key: str) -> int:
        words = self.words(key)
        return int(words[0]) if words else 0

    @property
    def accepts(self) -> bool:
        return self.words("target") == ["ACCEPT"]

    @property
    def refuses(self) -> bool:
        return self.words("target") in (["DROP"], ["REJECT"], ["%%REJECT%%"])

    @property
    def lists_allowed_icmp(self) -> bool:
        return self.words("icmp-block-inversion") == ["yes"]

    @property
    def sources(self) -> list[Network]:
        """Return its sources other than ipsets and MAC addresses."""
        return networks_among(self.words("sources"))

    @property
    def rank(self) -> tuple[int, str]:
        """Return its place among the zones whose sources match. firewalld takes the lowest."""
        return self._number("ingress-priority"), self.name

    @property
    def priority(self) -> int:
        """Return a policy's priority. It runs before the zone if that is negative, else after."""
        return self._number("priority")

    @cached_property
    def rich_rules(self) -> list[RichRule]:
        rules = []
        for text in re.findall(r"(?m)^\s+(rule .*)", self.text):
            rule = parse_rule(text)
            if rule is not None:
                rules.append(rule)
        return rules

    @cached_property
    def rules(self) -> list[RichRule]:
        """Return all that it accepts or denies, as rich rules in the order that they are tried."""
        rules = [*self.rich_rules, *self._settings_as_rules()]
        deciding = [rule for rule in rules if rule.accepts or rule.denies]
        # At one priority, denials come first.
        return sorted(deciding, key=lambda rule: (rule.priority, rule.accepts))

    def _settings_as_rules(self) -> Iterator[RichRule]:
        for name in self.words("services"):
            yield RichRule("accept", f'service name="{name}"')
        for kind in ("port", "source-port"):
            for word in self.words(f"{kind}s"):
                numbers, _slash, protocol = word.partition("/")
                yield RichRule("accept", f'{kind} port="{numbers}" protocol="{protocol}"')
        for protocol in self.words("protocols"):
            yield RichRule("accept", f'protocol value="{protocol}"')
        icmp_action = "accept" if self.lists_allowed_icmp else "reject"
        for name in self.words("icmp-blocks"):
            yield RichRule(icmp_action, f'icmp-type name="{name}"')

    def opens(self, protocol: str, port: int | None, services: Services) -> bool:
        """Return whether it opens a port to any source at all. No port stands for IP-in-IP."""
        if self.accepts:
            return True
        if port is None:
            return any(rule.accepts and _takes_ip_in_ip(rule, services) for rule in self.rules)
        wanted = [one_port(port, protocol)]
        return any(rule.accepts and shared(rule.ports(services), wanted) for rule in self.rules)


class Zones:
    """The running or the permanent configuration."""

    def __init__(self, host: Host, scope: Scope) -> None:
        self._host = host
        self._scope = scope
        self.command = ["firewall-cmd"]
        prefix = ""
        if scope == "permanent":
            self.command.append("--permanent")
            prefix = "permanent_"
        zones = _parse_listing(host.printed[f"{prefix}zones"])
        self.all = sorted(zones, key=lambda zone: zone.rank)
        self.policies = _parse_listing(host.printed.get(f"{prefix}policies", ""))
        self.direct_rules = host.printed.get(f"{prefix}direct_rules", "").splitlines()
        self.default = self.named(host.printed.get("default_zone", "").strip())

    def named(self, name: str) -> Zone:
        """Return the zone of this name, or an empty one."""
        for zone in self.all:
            if zone.name == name:
                return zone
        return Zone(name, "")

    def of_source(self, network: Network, besides: str = "") -> Zone | None:
        for zone in self.all:
            if zone.name != besides and any(covers(source, network) for source in zone.sources):
                return zone
        return None

    def of_interface(self, interface: str) -> Zone:
        for zone in self.all:
            if any(names_interface(pattern, interface) for pattern in zone.words("interfaces")):
                return zone
        return self.default

    def of_pods(self, network: Network, interfaces: Sequence[str], besides: str = "") -> list[Zone]:
        """Return the zones of this node's pods, ignoring the sources of the zone `besides`."""
        zone = self.of_source(network, besides)
        if zone:
            return [zone]
        zones = [self.of_interface(interface) for interface in interfaces or [""]]
        return list(dict.fromkeys(zones))

    @cached_property
    def of_uplink(self) -> Zone:
        """Return the zone of other hosts."""
        return self.of_incoming(self._host.uplink)

    def of_incoming(self, interface: str) -> Zone:
        zone = self.of_interface(interface)
        if self._scope == "permanent" and zone == self.default:
            # NetworkManager's choice of it shows only in the running configuration.
            return self.named(Zones(self._host, "running").of_interface(interface).name)
        return zone

    @property
    def accepted_sources(self) -> list[Network]:
        """Return the sources of the zones whose target is ACCEPT."""
        sources = []
        for zone in self.all:
            if zone.accepts:
                sources += zone.sources
        return sources


def _takes_ip_in_ip(rule: RichRule, services: Services) -> bool:
    return not rule.element or any(name in _IP_IN_IP for name in rule.protocols(services))


def running_and_permanent(host: Host) -> list[Zones]:
    """Return both configurations, or neither if firewalld does not show them."""
    needed = {"zones", "permanent_zones", "default_zone", "firewalld_version"}
    if not needed <= host.printed.keys():
        return []
    return [Zones(host, "running"), Zones(host, "permanent")]


def _parse_listing(listing: str) -> list[Zone]:
    zones = []
    for name, text in _BLOCK.findall(listing):
        if "disable: yes" not in text:
            zones.append(Zone(name, text))
    return zones
