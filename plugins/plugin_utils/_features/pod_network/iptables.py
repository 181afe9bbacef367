"""Following the first packet of a connection through an iptables filter table."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from .ports import PortRange

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_OPTION = re.compile(r"(?:^| )(! )?(--?[a-z][\w-]*)((?: (?![-!])\S+)*)")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
_NOT_CONDITIONS = ("-A", "-m", "-j", "-g", "--comment", "--reject-with")
# Calico and kube-router mark what their policies allow, and accept it at the end of the chain.
_POLICY_ALLOWED = re.compile(r"(cali:|netpol|network polic).* -m mark .*-j ACCEPT")
_PROTOCOL_NAMES = {"ipencap": "4", "ipv4": "4", "ipip": "4"}
_NAMES_NO_TRAFFIC = (*_NOT_CONDITIONS, "-p", "--ctstate", "--state")
_MAX_DEPTH = 20


def as_network(text: str) -> Network | None:
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None


def covers(wide: Network, narrow: Network) -> bool:
    return narrow.network_address in wide and narrow.broadcast_address in wide


@dataclass(frozen=True)
class Packet:
    """A rule applies if it takes all such packets. None stands for an address that no rule names."""

    source: Network | None
    destination: Network | None
    incoming: str = ""
    outgoing: str = ""
    protocol: str = "tcp"
    port: int | None = None
    is_local: bool = False


@dataclass(frozen=True)
class Drop:
    """`position` is that of the rule in the built-in chain which led here, or None for the chain's policy."""

    rule: str
    position: int | None


@dataclass
class Ruleset:
    program: str
    filter: Sequence[str]
    is_nft: bool = False
    services: Sequence[str] = field(default_factory=list)
    owners: Sequence[str] = field(default_factory=list)

    @property
    def version(self) -> int:
        return 6 if self.program.startswith("ip6") else 4

    @cached_property
    def chains(self) -> dict[str, list[str]]:
        chains: dict[str, list[str]] = {}
        for line in self.filter:
            if line.startswith("-A "):
                chains.setdefault(line.split()[1], []).append(line)
        return chains

    def jumps(self, chain: str, pattern: str) -> bool:
        return any(re.search(f" -[jg] {pattern}", rule) for rule in self.chains.get(chain, ()))

    @property
    def has_ufw(self) -> bool:
        """`ufw disable` leaves its chains in place, but empty."""
        return bool(self.chains.get("ufw-before-input") or self.chains.get("ufw6-before-input"))

    @property
    def has_firewalld(self) -> bool:
        return self.jumps("INPUT", "INPUT_(ZONES|direct|POLICIES)")

    def drop(self, chain: str, packet: Packet) -> Drop | None:
        for position, rule, verdict in self._verdicts(chain, packet, 0):
            return None if verdict == "ACCEPT" else Drop(rule, position)
        is_dropping = any(line.startswith(f":{chain} DROP") for line in self.filter)
        return Drop(f"-P {chain} DROP", None) if is_dropping else None

    def drops_by_port(
        self, chain: str, packet: Packet, ranges: Sequence[PortRange]
    ) -> Iterator[tuple[PortRange, Drop | None]]:
        """The ranges in pieces, each with what drops it. A rule's ports can begin or end only between two pieces."""
        edges: set[int] = set()
        for numbers in re.findall(r"--dports? (\S+)", "\n".join(self.filter)):
            for first, last in re.findall(r"(\d+)(?::(\d+))?", numbers):
                edges |= {int(first), int(last or first) + 1}
        for ports in ranges:
            starts = [
                ports.first,
                *sorted(edge for edge in edges if ports.first < edge <= ports.last),
            ]
            for start, following in zip(starts, [*starts[1:], ports.last + 1], strict=True):
                drop = self.drop(chain, replace(packet, protocol=ports.protocol, port=start))
                yield PortRange(ports.protocol, start, following - 1), drop

    def denial(self, chain: str, drop: Drop) -> str | None:
        """A rule against some particular traffic, which a rule put just ahead of the drop would overrule."""
        rules = [self.chains[chain][drop.position - 1]] if drop.position else []
        for rule in rules:
            options = _options(rule)
            target = _target(options)[1]
            if target in ("DROP", "REJECT") or target in self.chains:
                if any(name not in _NAMES_NO_TRAFFIC for _no, name, _value in options):
                    return rule
                rules += [each for each in self.chains.get(target, ()) if each not in rules]
        return None

    @property
    def sources(self) -> set[Network]:
        """The ranges that rules name as a source."""
        named = (
            value for rule in self.filter for _no, name, value in _options(rule) if name == "-s"
        )
        return {network for each in named if (network := as_network(each))}

    def _verdicts(self, chain: str, packet: Packet, depth: int) -> Iterator[tuple[int, str, str]]:
        for position, rule in enumerate(
            self.chains.get(chain, ()) if depth < _MAX_DEPTH else (), 1
        ):
            options = _options(rule)
            applies = all(
                _holds(*option, packet) for option in options if option[1] not in _NOT_CONDITIONS
            )
            if not (applies or _POLICY_ALLOWED.search(rule)):
                continue
            how, target = _target(options)
            if target in ("ACCEPT", "DROP", "REJECT"):
                yield position, rule, target
            for _inner, decisive, verdict in self._verdicts(target, packet, depth + 1):
                yield position, decisive, verdict
            if target == "RETURN" or how == "-g":
                return


@lru_cache(maxsize=8192)
def _options(rule: str) -> list[tuple[bool, str, str]]:
    """Whether each is negated, its name and its value."""
    return [
        (bool(no), name, value.strip())
        for no, name, value in _OPTION.findall(_QUOTED.sub("x", rule))
    ]


def _target(options: list[tuple[bool, str, str]]) -> tuple[str, str]:
    return next(((name, value) for _no, name, value in options if name in ("-j", "-g")), ("", ""))


def _holds(negated: bool, name: str, value: str, packet: Packet) -> bool:
    """A condition that is not understood never holds: such a rule is about some special traffic."""
    if name in ("-s", "-d"):
        address = packet.source if name == "-s" else packet.destination
        if (named := as_network(value)) is None:
            return False
        found = address is not None and covers(named, address)
    elif name in ("-i", "-o"):
        found = names_interface(value, packet.incoming if name == "-i" else packet.outgoing)
    elif name == "-p":
        found = _PROTOCOL_NAMES.get(value, value) in (packet.protocol, "all")
    elif name in ("--dport", "--dports"):
        found = any(names_port(each, packet.port) for each in value.split(","))
    elif name in ("--ctstate", "--state"):
        found = "NEW" in value.split(",")
    elif name == "--dst-type":
        found = packet.is_local and "LOCAL" in value.split(",")
    else:
        return False
    return found != negated


def names_interface(pattern: str, interface: str) -> bool:
    return (
        interface.startswith(pattern[:-1]) if pattern.endswith(("+", "*")) else interface == pattern
    )


def names_port(ports: str, port: int | None) -> bool:
    bounds = [int(bound) for bound in re.findall(r"\d+", ports)]
    return port is not None and bool(bounds) and bounds[0] <= port <= bounds[-1]
