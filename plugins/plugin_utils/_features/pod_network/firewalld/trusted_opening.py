"""The opening for firewalld 0.7 and later.

Only a zone whose target is ACCEPT forwards everywhere, and a new zone or policy would take a reload. So the pod range
becomes a source of the zone `trusted`, where rich rules, which do not touch forwarded traffic, guard the host:

    32100 and up  copies of the rules that pods met before they moved
    32700         what the cluster needs, and what the operator asked for
    32767         reject the rest
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from ..iptables import Network, covers
from ..ports import listing, shared, without
from ..survey import Command, Survey
from .opening import TRUSTED, Opening
from .rich_rules import RichRule, accept_icmp, accept_ports
from .zones import Zone, Zones

_COPIES = range(32100, 32700)
_NEEDS = 32700
_LAST = 32767
# A query that answers no exits with 1.
_UNLESS_TRUSTED = (
    'removal=$1; shift; "$@" --query-source="$0" >/dev/null; '
    'test $? = 1 || { echo "$0 may still be trusted" >&2; exit 1; }; exec "$@" "$removal"'
)
_IF_TRUSTED = '"$@" --query-source="$0" >/dev/null; test $? = 1 || exec "$@" --remove-source="$0"'

Order = tuple[
    int, int, bool
]  # the policy's priority, the rule's, and whether it accepts: denials go first


def _reject_the_rest(network: Network) -> RichRule:
    return RichRule("reject", priority=_LAST).sent_from(network)


class TrustedOpening(Opening):
    def __init__(self, survey: Survey, zones: Zones, network: Network) -> None:
        self._trusted = zones.named(TRUSTED)
        guarded = [
            source
            for source in self._trusted.sources
            if self._is_guarded(source) and covers(source, network)
        ]
        super().__init__(
            survey, zones, min(guarded, key=lambda source: source.prefixlen, default=network)
        )

    def _is_guarded(self, network: Network) -> bool:
        return _reject_the_rest(network) in self._trusted.rich_rules

    @property
    def is_made(self) -> bool:
        return (
            self._is_guarded(self.network) and self.zones.of_source(self.network) == self._trusted
        )

    @property
    def operators_rules(self) -> list[RichRule]:
        rules = [
            rule
            for rule in self._trusted.rules
            if rule.priority < _COPIES.start or self._is_late_denial(rule)
        ]
        return rules + [rule for _order, rule in self._left_behind]

    @staticmethod
    def _is_late_denial(rule: RichRule) -> bool:
        """One of the operator's that would come after our openings."""
        return rule.denies and rule.priority >= _NEEDS and bool(rule.element or rule.destination)

    @cached_property
    def _left_zones(self) -> list[Zone]:
        """Pods on other nodes may come in by the uplink."""
        zones = dict.fromkeys([*self.home_zones, self.zones.of_uplink])
        return [zone for zone in zones if zone != self._trusted]

    def _is_left(self, policy: Zone, side: str) -> bool:
        named = policy.words(f"{side}-zones")
        return TRUSTED not in named and any(zone.name in named for zone in self._left_zones)

    @cached_property
    def _left_behind(self) -> list[tuple[Order, RichRule]]:
        """The rules for the host that pods no longer meet, or would meet too late, once they are in `trusted`."""
        found = [(0, rule) for rule in self._trusted.rules if self._is_late_denial(rule)]
        for zone in self._left_zones:
            found += [(0, rule) for rule in zone.rules if rule.denies or zone in self.home_zones]
        ordered = [((stage, rule.priority, rule.accepts), rule) for stage, rule in found]
        home = {"ANY", *(zone.name for zone in self.home_zones)}
        for policy in self.zones.policies:
            ingress = set(policy.words("ingress-zones"))
            is_too_late = policy.priority > 0 and bool(ingress & {"ANY", TRUSTED})
            if "HOST" not in policy.words("egress-zones") or not (
                is_too_late or self._is_left(policy, "ingress")
            ):
                continue
            rules = list(policy.rules)
            if policy.accepts or policy.refuses:
                rules.append(RichRule("accept" if policy.accepts else "reject", priority=_LAST + 1))
            for rule in rules:
                if rule.denies or ingress & home:
                    ordered.append(((policy.priority, rule.priority, rule.accepts), rule))
        return sorted(ordered, key=lambda item: item[0])

    @cached_property
    def _copies(self) -> list[RichRule]:
        """In their old order. The usual places are always counted, so that a new rule seldom renumbers the rest."""
        copies: list[tuple[Order, RichRule]] = []
        for order, rule in self._left_behind:
            if self.host.has_icmp_type(rule.icmp_type, self.network.version):
                copies += [(order, copy) for copy in rule.limited_to(self.network)]
        places = sorted(
            {(0, 0, False), (0, 0, True), *(order for order, _rule in self._left_behind)}
        )
        priorities = {order: _COPIES.start + 1 + index for index, order in enumerate(places)}
        rules = [replace(copy, priority=priorities[order]) for order, copy in copies]
        rules += [
            RichRule("accept", priority=_COPIES.start).sent_from(part)
            for part in self._wide_parts()
        ]
        for ports in without(self.open_to_other_hosts, self.verdicts.denied):
            rules.append(replace(accept_ports(self.network, ports), priority=_COPIES[-1]))
        return list(dict.fromkeys(rules))

    def _wide_parts(self) -> Iterator[Network]:
        """Parts of the range that someone has opened wide, and that stay so."""
        for zone in self.zones.all:
            for source in zone.sources if zone.accepts else ():
                if (
                    source != self.network
                    and covers(self.network, source)
                    and not self._is_guarded(source)
                ):
                    yield source

    def _needs(self) -> list[RichRule]:
        """Rules at this priority are never taken away, so a port that one run asked for outlasts the next."""
        lasting = [rule for rule in self._trusted.rules if rule.priority == _NEEDS]
        mended = [
            part
            for part in self._trusted.sources
            if covers(self.network, part) and self._is_guarded(part)
        ]
        wanted = [*self.ports.needed, *self.ports_opened_to(mended, lasting)]
        missing = without(wanted, [*self.judge(lasting).opened, *self.verdicts.denied])
        rules = [accept_ports(self.network, ports) for ports in missing]
        rules += self.service_rules()
        if self.wants_icmp:
            rules.append(accept_icmp(self.network))
        return [replace(rule, priority=_NEEDS) for rule in rules]

    def _stale_copies(self) -> list[RichRule]:
        stale = []
        for rule in self._trusted.rules:
            if rule.priority not in _COPIES or rule in self._copies:
                continue
            if rule.has_opaque_source:
                is_ours = self.is_made and rule.version in (None, self.network.version)
            else:
                is_ours = rule.source_network is not None and covers(
                    self.network, rule.source_network
                )
            # A narrower range's copy stays while the whole range has its like, so widening closes nothing.
            if is_ours and (
                rule.has_opaque_source or rule.sent_from(self.network) not in self._copies
            ):
                stale.append(rule)
        return stale

    def commands(self) -> list[Command]:
        """Whatever closes comes before whatever opens."""
        missing = [
            rule for rule in (*self._copies, *self._needs()) if rule not in self._trusted.rich_rules
        ]
        stale = self._stale_copies()
        commands = []
        if not self._is_guarded(self.network):
            commands.append(self._guard())
        for denial in (rule for rule in missing if rule.denies):
            commands += self.add_rules(
                TRUSTED, [denial]
            )  # alone, so that a failure stops the change
        commands += self._remove_rules([rule for rule in stale if rule.accepts])
        commands += self.add_rules(TRUSTED, [rule for rule in missing if rule.accepts])
        commands += self._remove_rules([rule for rule in stale if rule.denies])
        if self.zones.of_source(self.network) != self._trusted:
            commands.append(self._add_source())
        return commands

    def _remove_rules(self, rules: list[RichRule]) -> list[Command]:
        return [Command(command.undo, command.run) for command in self.add_rules(TRUSTED, rules)]

    def _guard(self) -> Command:
        """An undo goes on after a command has failed, so this one looks whether the range has really left."""
        [command] = self.add_rules(TRUSTED, [_reject_the_rest(self.network)])
        *start, removal = command.undo
        undo = ["sh", "-c", _UNLESS_TRUSTED, str(self.network), removal, *start]
        return Command(command.run, undo, " ".join(command.undo))

    def _add_source(self) -> Command:
        start = [*self.zones.command, f"--zone={TRUSTED}"]
        undo = [
            "sh",
            "-c",
            _IF_TRUSTED,
            str(self.network),
            *start,
        ]  # a reboot may have taken it away
        label = " ".join([*start, f"--remove-source={self.network}"])
        return Command([*start, f"--add-source={self.network}"], undo, label)

    def obstacles(self) -> Iterator[str]:
        yield from self._claims()
        yield from self.bans()
        yield from self._forwarding_policies()
        yield from self._clashes_in_trusted()
        if len({order for order, _rule in self._left_behind}) > len(_COPIES) - 4:
            yield f"the rules that pods meet have more than {len(_COPIES) - 4} different priorities"

    def _claims(self) -> Iterator[str]:
        network, trusted = self.network, self._trusted
        if not trusted.accepts:
            yield f"the target of the zone {TRUSTED} is not ACCEPT"
        zone = self.zones.of_source(network)
        if zone and zone != trusted and (network in zone.sources or zone.rank < trusted.rank):
            yield f"the zone {zone.name} claims {network} as a source"
        for later in self.zones.all:
            for source in later.sources if later.rank > trusted.rank and not later.accepts else ():
                if covers(network, source):
                    yield f"the zone {later.name} claims {source} as a source"

    def _forwarding_policies(self) -> Iterator[str]:
        """No rule of a zone can stand in for these."""
        for policy in self.zones.policies:
            if "HOST" in policy.words("egress-zones"):
                continue
            denials = [rule for rule in policy.rules if rule.denies]
            is_from_pods = any(rule.limited_to(self.network) for rule in denials)
            if self._is_left(policy, "ingress") and (policy.refuses or is_from_pods):
                yield f"the policy {policy.name} limits traffic from pods, and does not list {TRUSTED} for ingress"
            if self._is_left(policy, "egress") and (policy.refuses or denials):
                yield f"the policy {policy.name} limits traffic to pods, and does not list {TRUSTED} for egress"

    def _clashes_in_trusted(self) -> Iterator[str]:
        """The zone's own openings come before our rules, and its other members meet a copy that is not limited."""
        services = self.host.firewalld_services
        denials = [rule for rule in self._copies if rule.denies]
        if not self.is_made:
            own = self.judge(
                [rule for rule in self._trusted.rules if rule.priority < _COPIES.start]
            ).opened
            closed = [
                *self.ports.datastore,
                *(ports for rule in denials for ports in rule.ports(services)),
            ]
            if exposed := shared(own, without(closed, self.ports.asked)):
                yield f"the zone {TRUSTED} would open {listing(exposed)} to pods"
        others = [
            word for word in self._trusted.words("sources") if not self._is_guarded_word(word)
        ]
        for rule in denials if others or self._trusted.words("interfaces") else ():
            if rule.has_opaque_source and rule not in self._trusted.rich_rules:
                yield f"{replace(rule, priority=0)} cannot be limited to pods, and the zone {TRUSTED} has other members"

    def _is_guarded_word(self, source: str) -> bool:
        return any(
            str(network) == source and self._is_guarded(network)
            for network in self._trusted.sources
        )
