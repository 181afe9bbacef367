"""Ranges of ports, and arithmetic on them."""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Generic, TypeVar

PROTOCOLS = ("tcp", "udp")
LAST_PORT = 65535

Rule = TypeVar("Rule")


@dataclass(frozen=True, order=True)
class PortRange:
    protocol: str
    first: int
    last: int

    def numbers(self, separator: str = "-") -> str:
        if self.first == self.last:
            return str(self.first)
        return f"{self.first}{separator}{self.last}"

    def __str__(self) -> str:
        return f"{self.numbers()}/{self.protocol}"


EVERY_PORT = tuple(PortRange(protocol, 1, LAST_PORT) for protocol in PROTOCOLS)


@dataclass
class Verdicts(Generic[Rule]):
    """What a firewall's rules do with packets to ports of the host."""

    opened: list[PortRange] = field(default_factory=list)
    denials: dict[Rule, list[PortRange]] = field(default_factory=dict)  # what each rule closes

    @property
    def denied(self) -> list[PortRange]:
        ranges = []
        for closed in self.denials.values():
            ranges += closed
        return merged(ranges)


def one_port(number: int, protocol: str = "tcp") -> PortRange:
    return PortRange(protocol, number, number)


def parse_ports(text: str) -> PortRange | None:
    """Read `9100/tcp` or `8000-8099/udp`."""
    match = re.fullmatch(r"([0-9]{1,5})(?:[-:]([0-9]{1,5}))?/([a-z]+)", text)
    if match is None:
        return None
    first, last, protocol = match.groups()
    return PortRange(protocol, int(first), int(last or first))


def port_ranges_among(texts: Iterable[str]) -> list[PortRange]:
    """Return the texts that are ranges of ports, as such."""
    ranges = []
    for text in texts:
        ports = parse_ports(text)
        if ports is not None:
            ranges.append(ports)
    return ranges


def merged(ranges: Iterable[PortRange]) -> list[PortRange]:
    """Return the same ports in order, as the fewest ranges."""
    result: list[PortRange] = []
    for ports in sorted(ranges):
        if result and _continues(result[-1], ports):
            previous = result.pop()
            result.append(replace(previous, last=max(previous.last, ports.last)))
        else:
            result.append(ports)
    return result


def _continues(previous: PortRange, ports: PortRange) -> bool:
    return previous.protocol == ports.protocol and ports.first <= previous.last + 1


def without(ranges: Iterable[PortRange], taken: Iterable[PortRange]) -> list[PortRange]:
    holes = merged(taken)
    result = []
    for ports in merged(ranges):
        first = ports.first
        start = bisect.bisect_left(
            holes, (ports.protocol, first), key=attrgetter("protocol", "last")
        )
        end = bisect.bisect(
            holes, (ports.protocol, ports.last), key=attrgetter("protocol", "first")
        )
        for hole in holes[start:end]:
            if hole.first > first:
                result.append(PortRange(ports.protocol, first, hole.first - 1))
            first = hole.last + 1
        if first <= ports.last:
            result.append(PortRange(ports.protocol, first, ports.last))
    return result


def shared(ranges: Iterable[PortRange], others: Iterable[PortRange]) -> list[PortRange]:
    """Return the ports that are in both."""
    candidates = list(ranges)
    not_shared = without(candidates, others)
    return without(candidates, not_shared)


def list_ports(ranges: Iterable[PortRange]) -> str:
    return ", ".join(str(ports) for ports in merged(ranges))
