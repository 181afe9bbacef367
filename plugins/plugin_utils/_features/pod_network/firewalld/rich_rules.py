"""firewalld's rich rules, in the one spelling that `firewall-cmd` lists them in."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..addresses import Network, as_network, covers
from ..ports import EVERY_PORT, PortRange, Verdicts, port_ranges_among, without

LAST_PRIORITY = 32767

_RULE = re.compile(
    r"rule"
    r'(?: priority="(?P<priority>-?\d+)")?'
    r'(?: family="ipv(?P<version>[46])")?'
    r'(?: source (?P<source>(?:NOT )?\w+="[^"]*"))?'
    r'(?: destination (?P<destination>(?:NOT |not )?\w+="[^"]*"))?'
    r"(?: (?P<element>(?:service|port|protocol|source-port|icmp-type|icmp-block)"
    r'(?: \w+="[^"]*")+))?'
    r"(?: (?P<ending>.*))?"
)
_ADDRESS = re.compile(r'(?P<negation>NOT )?address="(?P<address>[^"]*)"')

Services = Mapping[str, Sequence[str]]  # the ports of each service, as in 22/tcp, and its protocols


@dataclass(frozen=True)
class RichRule:
    """The parts are kept as text."""

    ending: str  # any logging, then the action
    element: str = ""
    source: str = ""
    destination: str = ""
    version: int | None = None
    priority: int = 0

    def __str__(self) -> str:
        parts = ["rule"]
        if self.priority:
            parts.append(f'priority="{self.priority}"')
        if self.version:
            parts.append(f'family="ipv{self.version}"')
        if self.source:
            parts.append(f"source {self.source}")
        if self.destination:
            parts.append(f"destination {self.destination}")
        if self.element:
            parts.append(self.element)
        if self.ending:
            parts.append(self.ending)
        return " ".join(parts)

    @property
    def _keywords(self) -> list[str]:
        """Return the words of its ending that are not in quotes."""
        return re.sub('"[^"]*"', "", self.ending).split()

    @property
    def accepts(self) -> bool:
        return "accept" in self._keywords

    @property
    def denies(self) -> bool:
        if self.element.startswith("icmp-block"):
            return True
        return "reject" in self._keywords or "drop" in self._keywords

    @property
    def source_network(self) -> Network | None:
        match = _ADDRESS.fullmatch(self.source)
        if match is None or match["negation"]:
            return None
        return as_network(match["address"])

    @property
    def has_opaque_source(self) -> bool:
        """Return whether its source is an ipset or a MAC address, which may or may not be pods."""
        return bool(self.source) and not _ADDRESS.fullmatch(self.source)

    @property
    def icmp_type(self) -> str | None:
        if self.element.startswith("icmp-"):
            return self.element.split('"')[1]
        return None

    def sent_from(self, network: Network) -> RichRule:
        return replace(self, source=f'address="{network}"', version=network.version)

    def limited_to(self, network: Network) -> list[RichRule]:
        """Return rules that do to the range what this one does."""
        if self.version not in (None, network.version):
            return []
        if self.has_opaque_source:
            return [self]  # it cannot be limited
        match = _ADDRESS.fullmatch(self.source)
        if match is None:
            return [self.sent_from(network)]
        source = as_network(match["address"])
        if source is None:
            return []
        if match["negation"]:
            return [self.sent_from(part) for part in _parts_outside(network, source)]
        return [self.sent_from(part) for part in _parts_inside(network, source)]

    def ports(self, services: Services) -> list[PortRange]:
        if not self.element:
            return list(EVERY_PORT)
        kind = self.element.split()[0]
        values = re.findall('"([^"]*)"', self.element)
        protocols = self.protocols(services)
        whole = [ports for ports in EVERY_PORT if ports.protocol in protocols]
        if kind == "port":
            return port_ranges_among(["/".join(values)])
        if kind == "service":
            return port_ranges_among(services.get(values[0], ())) + whole
        return whole

    def protocols(self, services: Services) -> list[str]:
        """Return the protocols that it takes whole, by itself or through a service."""
        values = re.findall('"([^"]*)"', self.element)
        if self.element.startswith("protocol "):
            return values
        if self.element.startswith("service "):
            return [text for text in services.get(values[0], ()) if "/" not in text]
        return []


def parse_rule(text: str) -> RichRule | None:
    match = _RULE.fullmatch(text.strip())
    if match is None:
        return None
    parts = match.groupdict(default="")
    return RichRule(
        ending=parts["ending"],
        element=parts["element"],
        source=parts["source"],
        destination=parts["destination"],
        version=int(parts["version"]) if parts["version"] else None,
        priority=int(parts["priority"] or 0),
    )


def accept_ports(
    network: Network, ports: PortRange, destination: Network | None = None
) -> RichRule:
    rule = RichRule("accept", f'port port="{ports.numbers()}" protocol="{ports.protocol}"')
    if destination:
        rule = replace(rule, destination=f'address="{destination}"')
    return rule.sent_from(network)


def accept_icmp(network: Network) -> RichRule:
    protocol = "icmp" if network.version == 4 else "ipv6-icmp"
    return RichRule("accept", f'protocol value="{protocol}"').sent_from(network)


def guard_of(network: Network) -> RichRule:
    """Return the rule that rejects whatever a range sends to the host and no other rule accepts."""
    return RichRule("reject", priority=LAST_PRIORITY).sent_from(network)


def _parts_inside(network: Network, source: Network) -> list[Network]:
    if covers(source, network):
        return [network]
    if covers(network, source):
        return [source]
    return []


def _parts_outside(network: Network, source: Network) -> list[Network]:
    if covers(source, network):
        return []
    if not covers(network, source):
        return [network]
    # Both are of one IP version here, which the type checker has to be shown.
    if isinstance(network, ipaddress.IPv4Network):
        return sorted(network.address_exclude(ipaddress.IPv4Network(source)))
    return sorted(network.address_exclude(ipaddress.IPv6Network(source)))


def judge(rules: Iterable[RichRule], network: Network, services: Services) -> Verdicts[RichRule]:
    """Return what rules do to a whole range. They must be in the order that they are tried."""
    verdicts: Verdicts[RichRule] = Verdicts()
    for rule in rules:
        takes_whole_range = rule.limited_to(network) == [rule.sent_from(network)]
        if rule.destination or not takes_whole_range:
            continue
        if rule.accepts:
            verdicts.opened += without(rule.ports(services), verdicts.denied)
        elif rule.denies:
            verdicts.denials[rule] = without(rule.ports(services), verdicts.opened)
    return verdicts
