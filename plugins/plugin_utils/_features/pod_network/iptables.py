"""Following the first packet of a connection through an iptables filter table."""

from __future__ import annotations

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple

from ....module_utils import _limits as limits
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from .addresses import Network, as_network, covers, networks_among
from .ports import PortRange

_OPTION = re.compile(r"(?:^| )(! )?(--?[a-z][\w-]*)((?: (?![-!])\S+)*)")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"')
_NOT_CONDITIONS = ("-A", "-m", "-j", "-g", "--comment", "--reject-with")
_BROAD_CONDITIONS = ("-p", "--ctstate", "--state")  # they single out no particular traffic
# Calico and kube-router mark what their policies allow, and accept it at the end of the chain.
_POLICY_ALLOWED = re.compile(r"(cali:|netpol|network polic).* -m mark .*-j ACCEPT")
_PROTOCOL_NAMES = {"ipencap": "4", "ipv4": "4", "ipip": "4"}
_MAX_DEPTH = 20
_PORT_OPTIONS = ("--dport", "--dports")
_NO_PORT = -1  # no rule names it


@dataclass(frozen=True)
class Packet:
    """A kind of packet. A rule applies if it takes all of that kind."""

    # None stands for an address that no rule names.
    source: Network | None
    destination: Network | None
    incoming: str = ""
    outgoing: str = ""
    protocol: str = "tcp"
    port: int | None = None
    is_local: bool = False


@dataclass(frozen=True)
class Drop:
    rule: str
    position: int | None  # of the rule in the built-in chain that led here; None for its policy


class _Decision(NamedTuple):
    position: int  # of the rule in the outermost chain that led here
    rule: str
    accepts: bool


class _Condition(NamedTuple):
    name: str
    value: str
    is_negated: bool


class _ParsedRule(NamedTuple):
    conditions: list[_Condition]
    target: str
    is_goto: bool  # the packet does not come back from the target


@dataclass
class Ruleset:
    """`RulesetFacts` says what the fields hold."""

    program: str
    filter: Sequence[str]
    is_nft: bool = False
    services: Sequence[str] = field(default_factory=list)
    owners: Sequence[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self.filter) > limits.FIREWALL_RULES.most:
            message = (
                f"The filter table of {self.program} is past the limit of {limits.FIREWALL_RULES}."
            )
            raise Refusal(Code.POD_NETWORK, message, "Move long lists of addresses into an ipset.")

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
        # `ufw disable` leaves its chains in place, but empty.
        return bool(self.chains.get("ufw-before-input") or self.chains.get("ufw6-before-input"))

    @property
    def has_firewalld(self) -> bool:
        return self.jumps("INPUT", "INPUT_(ZONES|direct|POLICIES)")

    @property
    def sources(self) -> set[Network]:
        """Return the ranges that rules name as a source."""
        values = []
        for rule in self.filter:
            for condition in _parse(rule).conditions:
                if condition.name == "-s":
                    values.append(condition.value)
        return set(networks_among(values))

    def drop(self, chain: str, packet: Packet) -> Drop | None:
        """Return what drops a packet in a built-in chain, or None if it passes."""
        port = _NO_PORT if packet.port is None else packet.port
        return self._drops(chain, packet, [port])[port]

    def _drops(self, chain: str, packet: Packet, ports: list[int]) -> dict[int, Drop | None]:
        """Return the same for the packet to each of these ports, which are sorted."""
        drops: dict[int, Drop | None] = dict.fromkeys(ports, self._drop_by_policy(chain))
        for port, decision in self._decide(chain, packet, ports, depth=0).items():
            drops[port] = None if decision.accepts else Drop(decision.rule, decision.position)
        return drops

    @cached_property
    def _dropping_chains(self) -> set[str]:
        policies = [line[1:].split() for line in self.filter if line.startswith(":")]
        return {words[0] for words in policies if words[1:2] == ["DROP"]}

    def _drop_by_policy(self, chain: str) -> Drop | None:
        if chain in self._dropping_chains:
            return Drop(f"-P {chain} DROP", None)
        return None

    def _decide(
        self, chain: str, packet: Packet, ports: list[int], depth: int
    ) -> dict[int, _Decision]:
        """Return, by port, the first rule that accepts or drops, here or in a chain below."""
        decisions: dict[int, _Decision] = {}
        if depth >= _MAX_DEPTH:
            return decisions
        undecided = list(ports)
        for position, rule in enumerate(self.chains.get(chain, ()), start=1):
            parsed = _parse(rule)
            taken = _ports_taken(rule, packet, undecided)
            if parsed.target in ("ACCEPT", "DROP", "REJECT"):
                decision = _Decision(position, rule, accepts=parsed.target == "ACCEPT")
                decided = dict.fromkeys(taken, decision)
            else:
                inner = self._decide(parsed.target, packet, taken, depth + 1) if taken else {}
                decided = {port: each._replace(position=position) for port, each in inner.items()}
            decisions |= decided
            for port in taken if parsed.target == "RETURN" or parsed.is_goto else decided:
                del undecided[bisect.bisect_left(undecided, port)]
            if not undecided:
                break
        return decisions

    def drops_by_port(
        self, chain: str, packet: Packet, ranges: Sequence[PortRange]
    ) -> Iterator[tuple[PortRange, Drop | None]]:
        """Yield the ranges in pieces that every rule treats alike, each with what drops it."""
        edges = self._port_edges
        pieces = []
        for ports in ranges:
            inner_edges = edges[
                bisect.bisect(edges, ports.first) : bisect.bisect(edges, ports.last)
            ]
            for start, next_start in itertools.pairwise(
                [ports.first, *inner_edges, ports.last + 1]
            ):
                pieces.append(PortRange(ports.protocol, start, next_start - 1))

        drops = {}
        for protocol in {piece.protocol for piece in pieces}:
            starts = sorted({piece.first for piece in pieces if piece.protocol == protocol})
            drops[protocol] = self._drops(chain, replace(packet, protocol=protocol), starts)
        for piece in pieces:
            yield piece, drops[piece.protocol][piece.first]

    @cached_property
    def _port_edges(self) -> list[int]:
        """Return each port at which some rule begins or ceases to apply."""
        edges = set()
        for numbers in re.findall(r"--dports? (\S+)", "\n".join(self.filter)):
            for first, last in re.findall(r"(\d+)(?::(\d+))?", numbers):
                edges.add(int(first))
                edges.add(int(last or first) + 1)
        return sorted(edges)

    def particular_denial(self, chain: str, drop: Drop) -> str | None:
        """Return a rule against particular traffic that a rule just ahead of the drop overrules."""
        if drop.position is None:
            return None
        rules = [self.chains[chain][drop.position - 1]]
        entered = set()
        for rule in rules:  # the list grows by the rules of each chain that is jumped to
            parsed = _parse(rule)
            if parsed.target not in ("DROP", "REJECT") and parsed.target not in self.chains:
                continue
            if any(condition.name not in _BROAD_CONDITIONS for condition in parsed.conditions):
                return rule
            if parsed.target not in entered:
                entered.add(parsed.target)
                rules += self.chains.get(parsed.target, ())
        return None


@cache
def _parse(rule: str) -> _ParsedRule:
    conditions = []
    jumps = []
    for negation, name, value in _OPTION.findall(_QUOTED.sub("x", rule)):
        if name in ("-j", "-g"):
            jumps.append((name, value.strip()))
        elif name not in _NOT_CONDITIONS:
            conditions.append(_Condition(name, value.strip(), is_negated=bool(negation)))
    if not jumps:
        return _ParsedRule(conditions, target="", is_goto=False)
    option, target = jumps[0]
    return _ParsedRule(conditions, target, is_goto=option == "-g")


def _ports_taken(rule: str, packet: Packet, ports: list[int]) -> list[int]:
    """Return those of the sorted ports at which a rule applies to the packet."""
    if _POLICY_ALLOWED.search(rule):
        return list(ports)
    conditions = _parse(rule).conditions
    on_ports = [condition for condition in conditions if condition.name in _PORT_OPTIONS]
    if not all(_holds(each, packet) for each in conditions if each not in on_ports):
        return []
    for condition in on_ports:
        named: set[int] = set()
        for text in condition.value.split(","):
            first, last = _bounds(text)
            named.update(ports[bisect.bisect_left(ports, first) : bisect.bisect(ports, last)])
        ports = sorted(set(ports) - named if condition.is_negated else named)
    return ports if on_ports else list(ports)


def _holds(condition: _Condition, packet: Packet) -> bool:
    matches = _matches(condition.name, condition.value, packet)
    if matches is None:
        return False  # such a rule is about some special traffic, negated or not
    return matches != condition.is_negated


def _matches(name: str, value: str, packet: Packet) -> bool | None:
    """Return whether the packet has what an option names, or None if that is not understood."""
    if name == "-s":
        return _names_address(value, packet.source)
    if name == "-d":
        return _names_address(value, packet.destination)
    if name == "-i":
        return names_interface(value, packet.incoming)
    if name == "-o":
        return names_interface(value, packet.outgoing)
    if name == "-p":
        return _PROTOCOL_NAMES.get(value, value) in (packet.protocol, "all")
    if name in ("--ctstate", "--state"):
        return "NEW" in value.split(",")
    if name == "--dst-type":
        return packet.is_local and "LOCAL" in value.split(",")
    return None


def _names_address(text: str, address: Network | None) -> bool | None:
    network = as_network(text)
    if network is None:
        return None
    return address is not None and covers(network, address)


def names_interface(pattern: str, interface: str) -> bool:
    if pattern.endswith(("+", "*")):
        return interface.startswith(pattern[:-1])
    return interface == pattern


def names_port(ports: str, port: int | None) -> bool:
    first, last = _bounds(ports)
    return port is not None and first <= port <= last


def _bounds(ports: str) -> tuple[int, int]:
    """Return the first and last of `80` or `80:89`. Anything else is an empty range."""
    numbers = [int(number) for number in re.findall(r"\d+", ports)]
    return (numbers[0], numbers[-1]) if numbers else (1, 0)
