"""The opening for firewalld 0.7 and later.

Only a zone whose target is ACCEPT forwards everywhere, and a new zone or policy would take a
reload. So the pod range becomes a source of the zone `trusted`, where rich rules, which do not
touch forwarded traffic, protect the host. Their priorities are:

    32100 and up  copies of the rules that pods met before they moved
    32700         what the cluster needs, and what the operator asked for
    32767         the guard, which rejects the rest
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from ..addresses import Network, covers, widest
from ..fix_builder import FirewallCommand
from ..ports import list_ports, shared, without
from ..state import NetworkState
from .commands import add_guard, add_rules, add_trusted_source, remove_rules
from .left_behind import LeftBehind, Place
from .opening import Opening, ports_opened_to
from .rich_rules import RichRule, accept_icmp, accept_ports, guard_of
from .zones import TRUSTED, Zones

_COPY_PRIORITIES = range(32100, 32700)
_NEEDS_PRIORITY = 32700
# These are always counted, so that a new rule seldom renumbers the other copies.
_USUAL_PLACES = {Place(0, 0, accepts=False), Place(0, 0, accepts=True)}
# The usual places take two priorities, and the first and the last have uses of their own.
_MOST_PLACES = len(_COPY_PRIORITIES) - 4


class TrustedOpening(Opening):
    def __init__(self, state: NetworkState, zones: Zones, network: Network) -> None:
        self._trusted = zones.named(TRUSTED)
        # If an earlier run opened a wider range, that is the one to keep up to date.
        covering = [source for source in self._guarded_sources if covers(source, network)]
        super().__init__(state, zones, widest(covering, default=network))

    def _is_guarded(self, network: Network) -> bool:
        return guard_of(network) in self._trusted.rich_rules

    @property
    def _guarded_sources(self) -> list[Network]:
        return [source for source in self._trusted.sources if self._is_guarded(source)]

    @property
    def _is_in_trusted(self) -> bool:
        return self.zones.of_source(self.network) == self._trusted

    @property
    def is_made(self) -> bool:
        return self._is_guarded(self.network) and self._is_in_trusted

    @property
    def operators_rules(self) -> list[RichRule]:
        left_behind = [rule for _place, rule in self._left_behind.host_rules]
        return self._rules_ahead_of_ours + self._late_denials + left_behind

    @property
    def _rules_ahead_of_ours(self) -> list[RichRule]:
        return [rule for rule in self._trusted.rules if rule.priority < _COPY_PRIORITIES.start]

    @property
    def _late_denials(self) -> list[RichRule]:
        """Return the operator's denials in `trusted` that would come after our openings."""
        denials = []
        for rule in self._trusted.rules:
            is_particular = rule.element or rule.destination  # unlike a guard
            if rule.denies and is_particular and rule.priority >= _NEEDS_PRIORITY:
                denials.append(rule)
        return denials

    @cached_property
    def _left_behind(self) -> LeftBehind:
        return LeftBehind(self.zones, self.home_zones, self._late_denials)

    def commands(self) -> list[FirewallCommand]:
        zones = self.zones
        wanted = self._copies + self._rules_for_needs()
        missing = [rule for rule in wanted if rule not in self._trusted.rich_rules]
        stale = self._stale_copies()

        # Whatever closes comes before whatever opens.
        commands = []
        if not self._is_guarded(self.network):
            commands.append(add_guard(zones, self.network))
        for rule in missing:
            if rule.denies:
                # Each has a command of its own, so that a failure stops the change.
                commands += add_rules(zones, TRUSTED, [rule])
        commands += remove_rules(zones, TRUSTED, [rule for rule in stale if rule.accepts])

        commands += add_rules(zones, TRUSTED, [rule for rule in missing if rule.accepts])
        commands += remove_rules(zones, TRUSTED, [rule for rule in stale if rule.denies])
        if not self._is_in_trusted:
            commands.append(add_trusted_source(zones, self.network))
        return commands

    @cached_property
    def _copies(self) -> list[RichRule]:
        """Return the rules that treat pods in `trusted` as they were treated before they moved."""
        copies = self._copies_of_rules_left_behind()
        for part in self._wide_open_parts():
            copies.append(RichRule("accept", priority=_COPY_PRIORITIES[0]).sent_from(part))
        for ports in without(self.open_to_other_hosts, self.verdicts.denied):
            copies.append(replace(accept_ports(self.network, ports), priority=_COPY_PRIORITIES[-1]))
        return list(dict.fromkeys(copies))

    def _copies_of_rules_left_behind(self) -> list[RichRule]:
        """Return those rules limited to pods, with priorities that keep their old order."""
        places = sorted(_USUAL_PLACES | self._left_behind.places)
        copies = []
        for place, rule in self._left_behind.host_rules:
            if rule.icmp_type and not self.host.has_icmp_type(rule.icmp_type, self.network.version):
                continue
            priority = _COPY_PRIORITIES[1] + places.index(place)
            for copy in rule.limited_to(self.network):
                copies.append(replace(copy, priority=priority))
        return copies

    def _wide_open_parts(self) -> Iterator[Network]:
        """Yield the parts of the range that someone has opened wide. They stay so."""
        for source in self.zones.accepted_sources:
            is_part = source != self.network and covers(self.network, source)
            if is_part and not self._is_guarded(source):
                yield source

    def _rules_for_needs(self) -> list[RichRule]:
        # These rules are never taken away, so a port that one run asked for outlasts the next.
        present = [rule for rule in self._trusted.rules if rule.priority == _NEEDS_PRIORITY]
        earlier_parts = [part for part in self._guarded_sources if covers(self.network, part)]
        wanted = self.ports.needed + ports_opened_to(earlier_parts, present)
        missing = without(wanted, self.judge(present).opened + self.verdicts.denied)

        rules = [accept_ports(self.network, ports) for ports in missing]
        rules += self.service_rules()
        if self.wants_icmp:
            rules.append(accept_icmp(self.network))
        return [replace(rule, priority=_NEEDS_PRIORITY) for rule in rules]

    def _stale_copies(self) -> list[RichRule]:
        return [rule for rule in self._trusted.rules if self._is_stale_copy(rule)]

    def _is_stale_copy(self, rule: RichRule) -> bool:
        if rule.priority not in _COPY_PRIORITIES or rule in self._copies:
            return False
        if rule.has_opaque_source:
            return self.is_made and rule.version in (None, self.network.version)
        if rule.source_network is None or not covers(self.network, rule.source_network):
            return False
        # A narrower range's copy stays while the whole has its like, so widening closes nothing.
        return rule.sent_from(self.network) not in self._copies

    def obstacles(self) -> Iterator[str]:
        if not self._trusted.accepts:
            yield f"the target of the zone {TRUSTED} is not ACCEPT"
        yield from self._claims_of_other_zones()
        yield from self.bans()
        yield from self._left_behind.forwarding_obstacles(self.network)
        yield from self._ports_that_trusted_exposes()
        yield from self._copies_that_hit_other_members()
        if len(self._left_behind.places) > _MOST_PLACES:
            yield f"the rules that pods meet have more than {_MOST_PLACES} different priorities"

    def _claims_of_other_zones(self) -> Iterator[str]:
        trusted = self._trusted
        current = self.zones.of_source(self.network)
        if current and current != trusted:
            would_keep_range = self.network in current.sources or current.rank < trusted.rank
            if would_keep_range:
                yield f"the zone {current.name} claims {self.network} as a source"
        # `trusted` would take these parts of the range away from a stricter zone.
        for zone in self.zones.all:
            if zone.accepts or zone.rank <= trusted.rank:
                continue
            for source in zone.sources:
                if covers(self.network, source):
                    yield f"the zone {zone.name} claims {source} as a source"

    def _ports_that_trusted_exposes(self) -> Iterator[str]:
        """Yield an obstacle if the zone's own openings, which come before ours, open too much."""
        if self.is_made:
            return
        to_keep_closed = list(self.ports.datastore)
        for rule in self._copies:
            if rule.denies:
                to_keep_closed += rule.ports(self.host.firewalld_services)
        opened = self.judge(self._rules_ahead_of_ours).opened
        exposed = shared(opened, without(to_keep_closed, self.ports.asked))
        if exposed:
            yield f"the zone {TRUSTED} would open {list_ports(exposed)} to pods"

    def _copies_that_hit_other_members(self) -> Iterator[str]:
        if not self._has_other_members:
            return
        for rule in self._copies:
            if rule.denies and rule.has_opaque_source and rule not in self._trusted.rich_rules:
                yield (
                    f"{replace(rule, priority=0)} cannot be limited to pods, "
                    f"and the zone {TRUSTED} has other members"
                )

    @property
    def _has_other_members(self) -> bool:
        """Return whether `trusted` holds anything but the pod ranges that we put there."""
        if self._trusted.words("interfaces"):
            return True
        pod_ranges = [str(source) for source in self._guarded_sources]
        return any(source not in pod_ranges for source in self._trusted.words("sources"))
