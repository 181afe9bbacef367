"""ufw's commands, and our rules for ports of the host.

A rule's comment says why it is there. Only ufw's own files keep comments, so our rules are read from those.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum

from ..iptables import Network, Ruleset, as_network
from ..ports import PROTOCOLS, PortRange, merged, parse_ports
from ..survey import Command, Survey

_FILES = {4: "/etc/ufw/user.rules", 6: "/etc/ufw/user6.rules"}
PATHS = tuple(_FILES.values())

_PORTS_IN_A_RULE = 7  # iptables takes 15 numbers, and a range has two
_SAVED_RULE = re.compile(
    r"(?m)^### tuple ### allow (tcp|udp) ([\d,:]+) (?:0\.0\.0\.0|::)/0 any (\S+) in comment=([0-9a-f]+)$"
)


class Purpose(Enum):
    """The value is the rule's comment."""

    CLUSTER = "nodemend"
    NAMED = "nodemend-named"
    COPY = "nodemend-copy"


@dataclass(frozen=True)
class PortRule:
    purpose: Purpose
    source: Network
    protocol: str
    numbers: str
    destination: Network | None = None

    @property
    def ports(self) -> list[PortRange]:
        return list(
            filter(
                None, (parse_ports(f"{each}/{self.protocol}") for each in self.numbers.split(","))
            )
        )

    @property
    def words(self) -> list[str]:
        destination = self.destination or "any"
        return f"allow proto {self.protocol} from {self.source} to {destination} port {self.numbers}".split()

    @property
    def addition(self) -> Command:
        return addition(self.words, self.purpose)

    @property
    def removal(self) -> Command:
        return Command(self.addition.undo, self.addition.run)

    def is_loaded_as(self, line: str) -> bool:
        start = f"-user-input -s {self.source} -p {self.protocol} -m "
        return bool(
            re.fullmatch(rf"-A ufw6?{re.escape(start)}\w+ --dports? {self.numbers} -j ACCEPT", line)
        )


def command(verb: str, rule: list[str]) -> list[str]:
    place = rule.index("allow")
    return ["ufw", *rule[:place], verb, *rule[place:]]


def addition(rule: list[str], purpose: Purpose = Purpose.CLUSTER) -> Command:
    return Command(["ufw", *rule, "comment", purpose.value], command("delete", rule))


def port_rules(
    purpose: Purpose,
    source: Network,
    ranges: Sequence[PortRange],
    destination: Network | None = None,
) -> Iterator[PortRule]:
    for protocol in PROTOCOLS:
        numbers = [ports.numbers(":") for ports in merged(ranges) if ports.protocol == protocol]
        for start in range(0, len(numbers), _PORTS_IN_A_RULE):
            yield PortRule(
                purpose,
                source,
                protocol,
                ",".join(numbers[start : start + _PORTS_IN_A_RULE]),
                destination,
            )


def own_rules(survey: Survey, ruleset: Ruleset) -> Iterator[PortRule]:
    """Those that earlier runs made for every address of the host, and that are in force."""
    purposes = {purpose.value.encode().hex(): purpose for purpose in Purpose}
    for protocol, numbers, address, comment in _SAVED_RULE.findall(
        survey.text(_FILES[ruleset.version])
    ):
        if comment in purposes and (source := as_network(address)):
            rule = PortRule(purposes[comment], source, protocol, numbers)
            if any(map(rule.is_loaded_as, ruleset.filter)):
                yield rule


def lacking(ruleset: Ruleset, rules: Sequence[PortRule]) -> Ruleset:
    kept = [line for line in ruleset.filter if not any(rule.is_loaded_as(line) for rule in rules)]
    return replace(ruleset, filter=kept)
