"""The ports of the host that ufw opens to one pod range, and how that keeps up with the operator's rules.

A rule that differs from an existing one only in its action replaces that one. So only traffic that no rule decides
gets a rule.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..host_ports import HostPorts
from ..iptables import Drop, Network, Packet, Ruleset, covers
from ..ports import EVERY_PORT, PortRange, merged, shared, without
from ..survey import Command, Survey
from .rules import PortRule, Purpose, lacking, own_rules, port_rules


@dataclass
class Verdicts:
    """What becomes of packets to some ports of the host."""

    opened: list[PortRange] = field(default_factory=list)
    undecided: list[PortRange] = field(default_factory=list)
    denials: dict[str, list[PortRange]] = field(default_factory=dict)

    @property
    def denied(self) -> list[PortRange]:
        return merged(ports for closed in self.denials.values() for ports in closed)


def is_default(drop: Drop) -> bool:
    return drop.position is None or bool(re.match(r"-A ufw6?-(reject|skip-to-policy)-", drop.rule))


def _follow(ruleset: Ruleset, packet: Packet, ranges: Sequence[PortRange]) -> Verdicts:
    found = Verdicts()
    for ports, drop in ruleset.drops_by_port("INPUT", packet, ranges):
        if drop is None:
            found.opened.append(ports)
        elif is_default(drop):
            found.undecided.append(ports)
        else:
            found.denials.setdefault(drop.rule, []).append(ports)
    return found


class UfwOpening:
    def __init__(self, survey: Survey, ruleset: Ruleset, network: Network) -> None:
        self._survey = survey
        self._ruleset = ruleset
        self.ports = HostPorts(survey)
        ours = list(own_rules(survey, ruleset))
        wider = (rule.source for rule in ours if covers(rule.source, network))
        self.network = min(wider, key=lambda source: source.prefixlen, default=network)
        self._own = [rule for rule in ours if covers(self.network, rule.source)]

    @property
    def is_made(self) -> bool:
        """Whether an earlier run opened more than named ports, which then has to be kept up to date."""
        return any(rule.purpose is not Purpose.NAMED for rule in self._own)

    @property
    def earlier_parts(self) -> list[Network]:
        """The narrower ranges that earlier runs opened, until the whole has rules too."""
        sources = list(dict.fromkeys(rule.source for rule in self._own))
        return [] if self.network in sources else sources

    def _from_pods(self, source: Network) -> Packet:
        return Packet(
            source, None, incoming=next(iter(self._survey.pod_interfaces), ""), is_local=True
        )

    @cached_property
    def _copied_ports(self) -> list[PortRange]:
        """What is open to other hosts, and has no other reason to be open to pods."""
        from_outside = Packet(None, None, incoming=self._survey.host.uplink, is_local=True)
        opened = _follow(self._ruleset, from_outside, EVERY_PORT).opened
        if not without(EVERY_PORT, opened):
            return []  # the whole interface is trusted, which says nothing about pods
        return without(opened, [*self.ports.datastore, *self.ports.needed])

    @cached_property
    def stale(self) -> list[PortRule]:
        """Our rules that come ahead of a denial, or copy what is no longer open."""
        return [rule for rule in self._own if self._overruled(rule) or self._is_outdated_copy(rule)]

    def _is_outdated_copy(self, rule: PortRule) -> bool:
        return rule.purpose is Purpose.COPY and bool(without(rule.ports, self._copied_ports))

    def _overruled(self, rule: PortRule) -> list[PortRange]:
        packet = self._from_pods(rule.source)
        opened = _follow(self._ruleset, packet, rule.ports).opened
        return _follow(lacking(self._ruleset, self._own), packet, opened).denied

    @property
    def overrules_denial_of_api(self) -> bool:
        return any(shared(self.ports.api, self._overruled(rule)) for rule in self.stale)

    @cached_property
    def verdicts(self) -> Verdicts:
        """Once the stale rules are gone."""
        return _follow(
            lacking(self._ruleset, self.stale), self._from_pods(self.network), EVERY_PORT
        )

    def _opened_earlier(self, purpose: Purpose) -> list[PortRange]:
        return [ports for rule in self._own if rule.purpose is purpose for ports in rule.ports]

    def missing(self, *, only_named: bool) -> list[PortRule]:
        """A port that an earlier run opened keeps its purpose, in a wider range or in place of a stale rule."""
        wanted = {Purpose.NAMED: [*self.ports.asked, *self._opened_earlier(Purpose.NAMED)]}
        if not only_named:
            wanted[Purpose.CLUSTER] = [*self.ports.needed, *self._opened_earlier(Purpose.CLUSTER)]
            wanted[Purpose.COPY] = self._copied_ports
        rules: list[PortRule] = []
        undecided = self.verdicts.undecided
        for purpose, ports in wanted.items():
            rules += port_rules(purpose, self.network, shared(ports, undecided))
            undecided = without(undecided, ports)
        for services in self.ports.service_networks(self.network.version):
            packet = replace(self._from_pods(self.network), destination=services)
            closed = _follow(self._ruleset, packet, self.ports.service_ports).undecided
            rules += port_rules(Purpose.CLUSTER, self.network, closed, services)
        return rules

    def commands(self, missing: Sequence[PortRule]) -> list[Command]:
        """A stale rule goes after its successor has come, unless ufw would take the two for the same rule."""
        coming = [rule.words for rule in missing]
        return [
            *(rule.removal for rule in self.stale if rule.words in coming),
            *(rule.addition for rule in missing),
            *(rule.removal for rule in self.stale if rule.words not in coming),
        ]
