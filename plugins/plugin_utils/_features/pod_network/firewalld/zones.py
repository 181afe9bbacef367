"""firewalld's zones and policies, read from the listings of `firewall-cmd`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ..host import Host
from ..iptables import Network, as_network, covers, names_interface, names_port
from .rich_rules import RichRule, parse_rule

Scope = Literal["running", "permanent"]

_BLOCK = re.compile(r"(?m)^(\S+).*\n((?:[ \t].*\n?)*)")


@dataclass(frozen=True)
class Zone:
    """A zone or a policy. Their listings have the same form."""

    name: str
    text: str

    def words(self, key: str) -> list[str]:
        return " ".join(re.findall(rf"(?m)^ +{key}:(.*)", self.text)).split()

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
        """Other than ipsets and MAC addresses."""
        return list(filter(None, map(as_network, self.words("sources"))))

    @property
    def rank(self) -> tuple[int, str]:
        """Of the zones whose sources match, firewalld takes the first by priority, then by name."""
        return int((self.words("ingress-priority") or ["0"])[0]), self.name

    @property
    def priority(self) -> int:
        """A policy runs before the zone if this is negative, and else after it."""
        return int((self.words("priority") or ["0"])[0])

    @cached_property
    def rich_rules(self) -> list[RichRule]:
        return list(filter(None, map(parse_rule, re.findall(r"(?m)^\s+(rule .*)", self.text))))

    @cached_property
    def rules(self) -> list[RichRule]:
        """All that it accepts or denies, as rich rules in the order in which they are tried."""
        deciding = [
            rule for rule in (*self.rich_rules, *self._settings()) if rule.accepts or rule.denies
        ]
        return sorted(deciding, key=lambda rule: (rule.priority, rule.accepts))

    def _settings(self) -> Iterator[RichRule]:
        for name in self.words("services"):
            yield RichRule("accept", f'service name="{name}"')
        for kind in ("port", "source-port"):
            for word in self.words(f"{kind}s"):
                numbers, _slash, protocol = word.partition("/")
                yield RichRule("accept", f'{kind} port="{numbers}" protocol="{protocol}"')
        for protocol in self.words("protocols"):
            yield RichRule("accept", f'protocol value="{protocol}"')
        for name in self.words("icmp-blocks"):
            yield RichRule(
                "accept" if self.lists_allowed_icmp else "reject", f'icmp-type name="{name}"'
            )

    def opens(self, protocol: str, port: int | None) -> bool:
        """To any source at all. With no port, the protocol is IP-in-IP."""
        if port is None:
            return self.accepts or bool(
                re.search(r'(protocols:.*|protocol value=")\b(4|ipencap|ipip|ipv4)\b', self.text)
            )
        ports = re.findall(rf'([\d-]+)(?:/|" protocol="){protocol}', self.text)
        return self.accepts or any(names_port(numbers, port) for numbers in ports)


class Zones:
    """The running or the permanent configuration."""

    def __init__(self, host: Host, scope: Scope) -> None:
        prefix = "permanent_" if scope == "permanent" else ""
        self.scope = scope
        self.command = ["firewall-cmd", "--permanent"] if prefix else ["firewall-cmd"]
        self.all = sorted(_read(host.printed[f"{prefix}zones"]), key=lambda zone: zone.rank)
        self.policies = _read(host.printed.get(f"{prefix}policies", ""))
        self.direct_rules = host.printed.get(f"{prefix}direct_rules", "").splitlines()
        self.default = self.named(host.printed.get("default_zone", "").strip())
        self._host = host

    def named(self, name: str) -> Zone:
        return next((zone for zone in self.all if zone.name == name), Zone(name, ""))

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
        """Where this node's pods are, or would be if their range were no source of the zone `besides`."""
        if zone := self.of_source(network, besides):
            return [zone]
        return list(dict.fromkeys(self.of_interface(interface) for interface in interfaces or [""]))

    @cached_property
    def of_uplink(self) -> Zone:
        """The zone of other hosts. NetworkManager's choice of it shows only in the running configuration."""
        zone = self.of_interface(self._host.uplink)
        if self.scope == "permanent" and zone == self.default:
            return self.named(Zones(self._host, "running").of_uplink.name)
        return zone


def running_zones(host: Host) -> Zones | None:
    return Zones(host, "running") if "zones" in host.printed else None


def _read(listing: str) -> list[Zone]:
    return [
        Zone(name, text) for name, text in _BLOCK.findall(listing) if "disable: yes" not in text
    ]
