"""ufw's commands, and our rules for ports of the host.

A rule's comment says why it is there. Only ufw's own files keep comments, so our rules are read
from those.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

from ..addresses import Network, as_network
from ..fix_builder import FirewallCommand
from ..iptables import Ruleset
from ..ports import PROTOCOLS, PortRange, merged, port_ranges_among
from ..state import NetworkState

_FILES = {4: "/etc/ufw/user.rules", 6: "/etc/ufw/user6.rules"}
PATHS = tuple(_FILES.values())

_RANGES_IN_A_RULE = 7  # iptables takes 15 numbers, and a range has two
_SAVED_RULE = re.compile(
    r"(?m)^### tuple ### allow (tcp|udp) ([\d,:]+) (?:0\.0\.0\.0|::)/0 "
    r"any (\S+) in comment=([0-9a-f]+)$"
)


class Purpose(Enum):
    """Why a rule is there. The value is the rule's comment."""

    CLUSTER = "nodemend"  # the cluster needs these ports
    NAMED = "nodemend-named"  # the operator asked for them
    COPY = "nodemend-copy"  # they are open to other hosts


@dataclass(frozen=True)
class PortRule:
    purpose: Purpose
    source: Network
    protocol: str
    numbers: str  # as in 53,8000:8099
    destination: Network | None = None

    @property
    def ports(self) -> list[PortRange]:
        texts = [f"{numbers}/{self.protocol}" for numbers in self.numbers.split(",")]
        return port_ranges_among(texts)

    @property
    def words(self) -> list[str]:
        destination = self.destination or "any"
        text = (
            f"allow proto {self.protocol} from {self.source} to {destination} port {self.numbers}"
        )
        return text.split()

    @property
    def addition(self) -> FirewallCommand:
        return addition_of(self.words, self.purpose)

    @property
    def removal(self) -> FirewallCommand:
        return self.addition.inverse()

    def is_loaded_as(self, line: str) -> bool:
        """Return whether a line of iptables-save is this rule."""
        start = re.escape(f"-user-input -s {self.source} -p {self.protocol} -m ")
        return bool(re.fullmatch(rf"-A ufw6?{start}\w+ --dports? {self.numbers} -j ACCEPT", line))


def ufw_command(verb: str, rule: list[str]) -> list[str]:
    """Return the command that applies a verb, such as `delete`, to a rule."""
    place = rule.index("allow")  # `route` stays ahead of the verb
    return ["ufw", *rule[:place], verb, *rule[place:]]


def addition_of(rule: list[str], purpose: Purpose = Purpose.CLUSTER) -> FirewallCommand:
    return FirewallCommand(
        run=["ufw", *rule, "comment", purpose.value], undo=ufw_command("delete", rule)
    )


def port_rules(
    purpose: Purpose,
    source: Network,
    ranges: Sequence[PortRange],
    destination: Network | None = None,
) -> list[PortRule]:
    """Return the fewest rules that open these ports."""
    rules = []
    for protocol in PROTOCOLS:
        texts = [ports.numbers(":") for ports in merged(ranges) if ports.protocol == protocol]
        for start in range(0, len(texts), _RANGES_IN_A_RULE):
            numbers = ",".join(texts[start : start + _RANGES_IN_A_RULE])
            rules.append(PortRule(purpose, source, protocol, numbers, destination))
    return rules


def our_rules(state: NetworkState, ruleset: Ruleset) -> list[PortRule]:
    """Return the rules in force that earlier runs made for every address of the host."""
    purpose_by_comment = {purpose.value.encode().hex(): purpose for purpose in Purpose}
    saved = state.read_text(_FILES[ruleset.version])
    rules = []
    for protocol, numbers, address, comment in _SAVED_RULE.findall(saved):
        source = as_network(address)
        if source is None or comment not in purpose_by_comment:
            continue
        rule = PortRule(purpose_by_comment[comment], source, protocol, numbers)
        if any(rule.is_loaded_as(line) for line in ruleset.filter):
            rules.append(rule)
    return rules


def ruleset_without(ruleset: Ruleset, rules: Sequence[PortRule]) -> Ruleset:
    kept = []
    for line in ruleset.filter:
        if not any(rule.is_loaded_as(line) for rule in rules):
            kept.append(line)
    return replace(ruleset, filter=kept)
