"""The host's ports that ufw opens to one pod range, kept in step with the operator's rules.

A rule that differs from an existing one only in its action replaces that one. So only traffic that
no rule decides gets a rule.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ..addresses import Network, covers, widest
from ..fix_builder import FirewallCommand
from ..host_ports import HostPorts
from ..iptables import Drop, Packet, Ruleset
from ..ports import EVERY_PORT, PortRange, Verdicts, shared, without
from ..state import NetworkState
from .rules import PortRule, Purpose, our_rules, port_rules, ruleset_without


@dataclass
class UfwVerdicts(Verdicts[str]):
    undecided: list[PortRange] = field(default_factory=list)  # closed only by the default policy


def is_default_policy(drop: Drop) -> bool:
    return drop.position is None or bool(re.match(r"-A ufw6?-(reject|skip-to-policy)-", drop.rule))


def _judge(ruleset: Ruleset, packet: Packet, ranges: Sequence[PortRange]) -> UfwVerdicts:
    verdicts = UfwVerdicts()
    for ports, drop in ruleset.drops_by_port("INPUT", packet, ranges):
        if drop is None:
            verdicts.opened.append(ports)
        elif is_default_policy(drop):
            verdicts.undecided.append(ports)
        else:
            verdicts.denials.setdefault(drop.rule, []).append(ports)
    return verdicts


class UfwOpening:
    def __init__(self, state: NetworkState, ruleset: Ruleset, network: Network) -> None:
        self._state = state
        self._ruleset = ruleset
        self.ports = HostPorts(state)
        all_our_rules = our_rules(state, ruleset)
        # If an earlier run opened a wider range, that is the one to keep up to date.
        covering = [rule.source for rule in all_our_rules if covers(rule.source, network)]
        self.network = widest(covering, default=network)
        self._our_rules = [rule for rule in all_our_rules if covers(self.network, rule.source)]

    @property
    def is_made(self) -> bool:
        """Return whether an earlier run opened more than named ports, which must be kept up."""
        return any(rule.purpose is not Purpose.NAMED for rule in self._our_rules)

    @property
    def earlier_parts(self) -> list[Network]:
        """Return the narrower ranges that earlier runs opened, until the whole has rules too."""
        sources = list(dict.fromkeys(rule.source for rule in self._our_rules))
        if self.network in sources:
            return []
        return sources

    def _packet_from_pods(self, source: Network) -> Packet:
        return Packet(source, None, incoming=self._state.first_pod_interface, is_local=True)

    @cached_property
    def _ports_to_copy(self) -> list[PortRange]:
        """Return what is open to other hosts, and has no other reason to be open to pods."""
        from_outside = Packet(None, None, incoming=self._state.host.uplink, is_local=True)
        opened = _judge(self._ruleset, from_outside, EVERY_PORT).opened
        if not without(EVERY_PORT, opened):
            return []  # the whole interface is trusted, which says nothing about pods
        return without(opened, self.ports.datastore + self.ports.needed)

    @cached_property
    def stale_rules(self) -> list[PortRule]:
        """Return our rules that come ahead of a denial, or copy what is no longer open."""
        stale = []
        for rule in self._our_rules:
            if self._denials_overruled_by(rule) or self._is_outdated_copy(rule):
                stale.append(rule)
        return stale

    def _is_outdated_copy(self, rule: PortRule) -> bool:
        return rule.purpose is Purpose.COPY and bool(without(rule.ports, self._ports_to_copy))

    def _denials_overruled_by(self, rule: PortRule) -> list[PortRange]:
        """Return the rule's ports that are open, and would be denied without our rules."""
        packet = self._packet_from_pods(rule.source)
        opened = _judge(self._ruleset, packet, rule.ports).opened
        operators_ruleset = ruleset_without(self._ruleset, self._our_rules)
        return _judge(operators_ruleset, packet, opened).denied

    @property
    def overrules_denial_of_api(self) -> bool:
        for rule in self.stale_rules:
            if shared(self.ports.api, self._denials_overruled_by(rule)):
                return True
        return False

    @cached_property
    def verdicts(self) -> UfwVerdicts:
        """Return what becomes of packets from pods once the stale rules are gone."""
        ruleset = ruleset_without(self._ruleset, self.stale_rules)
        return _judge(ruleset, self._packet_from_pods(self.network), EVERY_PORT)

    def _opened_earlier(self, purpose: Purpose) -> list[PortRange]:
        ports = []
        for rule in self._our_rules:
            if rule.purpose is purpose:
                ports += rule.ports
        return ports

    def missing_rules(self, *, only_named: bool) -> list[PortRule]:
        # A port that an earlier run opened keeps its purpose, in a wider range or in place of a
        # stale rule.
        wanted = {Purpose.NAMED: self.ports.asked + self._opened_earlier(Purpose.NAMED)}
        if not only_named:
            wanted[Purpose.CLUSTER] = self.ports.needed + self._opened_earlier(Purpose.CLUSTER)
            wanted[Purpose.COPY] = self._ports_to_copy

        rules = []
        undecided = self.verdicts.undecided
        for purpose, ports in wanted.items():
            rules += port_rules(purpose, self.network, shared(ports, undecided))
            undecided = without(undecided, ports)
        for services in self.ports.service_networks(self.network.version):
            packet = replace(self._packet_from_pods(self.network), destination=services)
            closed = _judge(self._ruleset, packet, self.ports.service_ports).undecided
            rules += port_rules(Purpose.CLUSTER, self.network, closed, services)
        return rules

    def commands(self, missing: Sequence[PortRule]) -> list[FirewallCommand]:
        """Return the commands that add these rules and remove the stale ones."""
        # A stale rule goes after its successor has come, unless ufw would take the two for one.
        words_of_missing = [rule.words for rule in missing]
        early_removals = []
        late_removals = []
        for rule in self.stale_rules:
            if rule.words in words_of_missing:
                early_removals.append(rule.removal)
            else:
                late_removals.append(rule.removal)
        additions = [rule.addition for rule in missing]
        return early_removals + additions + late_removals
