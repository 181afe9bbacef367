"""Ranges of ports, and arithmetic on them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

PROTOCOLS = ("tcp", "udp")
LAST_PORT = 65535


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


def one_port(number: int, protocol: str = "tcp") -> PortRange:
    return PortRange(protocol, number, number)


def parse_ports(text: str) -> PortRange | None:
    """Read `9100/tcp` or `8000-8099/udp`."""
    match = re.fullmatch(r"([0-9]{1,5})(?:[-:]([0-9]{1,5}))?/([a-z]+)", text)
    if match is None:
        return None
    return PortRange(match[3], int(match[1]), int(match[2] or match[1]))


def merged(ranges: Iterable[PortRange]) -> list[PortRange]:
    """The same ports in order, as the fewest ranges."""
    result: list[PortRange] = []
    for ports in sorted(ranges):
        if result and result[-1].protocol == ports.protocol and ports.first <= result[-1].last + 1:
            result[-1] = PortRange(
                ports.protocol, result[-1].first, max(result[-1].last, ports.last)
            )
        else:
            result.append(ports)
    return result


def without(ranges: Iterable[PortRange], taken: Iterable[PortRange]) -> list[PortRange]:
    holes = merged(taken)
    result = []
    for ports in merged(ranges):
        first = ports.first
        for hole in holes:
            if hole.protocol != ports.protocol or hole.last < first or hole.first > ports.last:
                continue
            if hole.first > first:
                result.append(PortRange(ports.protocol, first, hole.first - 1))
            first = hole.last + 1
        if first <= ports.last:
            result.append(PortRange(ports.protocol, first, ports.last))
    return result


def shared(ranges: Iterable[PortRange], others: Iterable[PortRange]) -> list[PortRange]:
    listed = list(ranges)
    return without(listed, without(listed, others))


def listing(ranges: Iterable[PortRange]) -> str:
    return ", ".join(map(str, merged(ranges)))
