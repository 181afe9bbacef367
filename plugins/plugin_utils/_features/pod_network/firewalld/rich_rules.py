"""firewalld's rich rules, in the one spelling that `firewall-cmd` lists them in."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..iptables import Network, as_network, covers
from ..ports import EVERY_PORT, PortRange, merged, parse_ports, without

_RULE = re.compile(
    r'rule(?: priority="(?P<priority>-?\d+)")?(?: family="ipv(?P<version>[46])")?'
    r'(?: source (?P<source>(?:NOT )?\w+="[^"]*"))?(?: destination (?P<destination>(?:NOT |not )?\w+="[^"]*"))?'
    r'(?: (?P<element>(?:service|port|protocol|source-port|icmp-type|icmp-block)(?: \w+="[^"]*")+))?'
    r"(?: (?P<ending>.*))?"
)
_ADDRESS = re.compile(r'(NOT )?address="([^"]*)"')

Services = Mapping[str, Sequence[str]]  # the ports of each service, as in 22/tcp


@dataclass(frozen=True)
class RichRule:
    """The parts are kept as text. `ending` is any logging, then the action."""

    ending: str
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
        return " ".join(filter(None, [*parts, self.element, self.ending]))

    @property
    def _words(self) -> list[str]:
        return re.sub('"[^"]*"', "", self.ending).split()

    @property
    def accepts(self) -> bool:
        return "accept" in self._words

    @property
    def denies(self) -> bool:
        return (
            "reject" in self._words
            or "drop" in self._words
            or self.element.startswith("icmp-block")
        )

    @property
    def source_network(self) -> Network | None:
        match = _ADDRESS.fullmatch(self.source)
        return as_network(match[2]) if match and not match[1] else None

    @property
    def has_opaque_source(self) -> bool:
        """An ipset or a MAC address, which may or may not stand for pods."""
        return bool(self.source) and not _ADDRESS.fullmatch(self.source)

    @property
    def icmp_type(self) -> str | None:
        return self.element.split('"')[1] if self.element.startswith("icmp-") else None

    def sent_from(self, network: Network) -> RichRule:
        return replace(self, source=f'address="{network}"', version=network.version)

    def limited_to(self, network: Network) -> list[RichRule]:
        """Rules that do to the range what this one does. One with an opaque source cannot be limited."""
        if self.version not in (None, network.version):
            return []
        if self.has_opaque_source:
            return [self]
        match = _ADDRESS.fullmatch(self.source)
        if match is None:
            return [self.sent_from(network)]
        named = as_network(match[2])
        if named is None:
            return []
        parts = _outside(network, named) if match[1] else _inside(network, named)
        return [self.sent_from(part) for part in parts]

    def ports(self, services: Services) -> list[PortRange]:
        if not self.element:
            return list(EVERY_PORT)
        kind, values = self.element.split()[0], re.findall('"([^"]*)"', self.element)
        if kind == "protocol":
            return [ports for ports in EVERY_PORT if ports.protocol == values[0]]
        texts: Sequence[str] = ()
        if kind == "port":
            texts = ["/".join(values)]
        elif kind == "service":
            texts = services.get(values[0], ())
        return list(filter(None, map(parse_ports, texts)))


def parse_rule(text: str) -> RichRule | None:
    match = _RULE.fullmatch(text.strip())
    if match is None:
        return None
    parts = match.groupdict(default="")
    version = int(parts["version"]) if parts["version"] else None
    priority = int(parts["priority"] or 0)
    return RichRule(
        parts["ending"], parts["element"], parts["source"], parts["destination"], version, priority
    )


def accept_ports(
    network: Network, ports: PortRange, destination: Network | None = None
) -> RichRule:
    element = f'port port="{ports.numbers()}" protocol="{ports.protocol}"'
    return RichRule(
        "accept", element, destination=f'address="{destination}"' if destination else ""
    ).sent_from(network)


def accept_icmp(network: Network) -> RichRule:
    protocol = "icmp" if network.version == 4 else "ipv6-icmp"
    return RichRule("accept", f'protocol value="{protocol}"').sent_from(network)


def _inside(network: Network, named: Network) -> list[Network]:
    if covers(named, network):
        return [network]
    return [named] if covers(network, named) else []


def _outside(network: Network, named: Network) -> list[Network]:
    if covers(named, network):
        return []
    if covers(network, named):
        return sorted(network.address_exclude(named))  # type: ignore[arg-type]
    return [network]


@dataclass
class Verdicts:
    """The host's ports that rules open to a whole range, and those that each denial closes to it."""

    opened: list[PortRange] = field(default_factory=list)
    denials: dict[RichRule, list[PortRange]] = field(default_factory=dict)

    @property
    def denied(self) -> list[PortRange]:
        return merged(ports for closed in self.denials.values() for ports in closed)


def judge(rules: Iterable[RichRule], network: Network, services: Services) -> Verdicts:
    """`rules` are in the order in which firewalld tries them."""
    verdicts = Verdicts()
    for rule in rules:
        if rule.destination or rule.limited_to(network) != [rule.sent_from(network)]:
            continue
        if rule.accepts:
            verdicts.opened += without(rule.ports(services), verdicts.denied)
        elif rule.denies:
            verdicts.denials[rule] = without(rule.ports(services), verdicts.opened)
    return verdicts
