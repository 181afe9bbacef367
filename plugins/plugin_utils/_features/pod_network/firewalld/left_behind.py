"""The rules that pods no longer meet, or would meet too late, once they are in `trusted`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ..addresses import Network
from .rich_rules import LAST_PRIORITY, RichRule
from .zones import TRUSTED, Zone, Zones


class Place(NamedTuple):
    """When a rule is tried. Places sort in that order."""

    policy_priority: int  # 0 for a rule of a zone
    rule_priority: int
    accepts: bool  # denials go first


class PlacedRule(NamedTuple):
    place: Place
    rule: RichRule


class LeftBehind:
    def __init__(
        self, zones: Zones, home_zones: Sequence[Zone], late_denials: Sequence[RichRule]
    ) -> None:
        """`late_denials` are the operator's in `trusted` that would come after our openings."""
        self._policies = zones.policies
        self._home_zones = home_zones
        self._late_denials = late_denials
        # Pods on other nodes may come in by the uplink.
        zones_met = dict.fromkeys([*home_zones, zones.of_uplink])
        trusted = zones.named(TRUSTED)
        self._left_zones = [zone for zone in zones_met if zone != trusted]

    @cached_property
    def host_rules(self) -> list[PlacedRule]:
        """Return the rules for traffic to the host, in the order in which they were tried."""
        placed = [_placed(rule, policy_priority=0) for rule in self._rules_of_zones()]
        for policy in self._policies:
            placed += [_placed(rule, policy.priority) for rule in self._rules_of_policy(policy)]
        return sorted(placed, key=lambda placed_rule: placed_rule.place)

    @property
    def places(self) -> set[Place]:
        return {place for place, _rule in self.host_rules}

    def _rules_of_zones(self) -> list[RichRule]:
        rules = list(self._late_denials)
        for zone in self._left_zones:
            if zone in self._home_zones:
                rules += zone.rules
            else:
                rules += _denials(zone.rules)
        return rules

    def _rules_of_policy(self, policy: Zone) -> list[RichRule]:
        if "HOST" not in policy.words("egress-zones"):
            return []
        ingress = policy.words("ingress-zones")
        comes_too_late = policy.priority > 0 and ("ANY" in ingress or TRUSTED in ingress)
        if not (comes_too_late or self._is_left(policy, "ingress")):
            return []

        rules = list(policy.rules)
        # Its target acts like a rule that comes after all the others.
        if policy.accepts:
            rules.append(RichRule("accept", priority=LAST_PRIORITY + 1))
        elif policy.refuses:
            rules.append(RichRule("reject", priority=LAST_PRIORITY + 1))
        if "ANY" in ingress or any(zone.name in ingress for zone in self._home_zones):
            return rules
        return _denials(rules)

    def _is_left(self, policy: Zone, side: str) -> bool:
        """Return whether one side of a policy names a zone that pods leave, and not `trusted`."""
        names = policy.words(f"{side}-zones")
        return TRUSTED not in names and any(zone.name in names for zone in self._left_zones)

    def forwarding_obstacles(self, network: Network) -> Iterator[str]:
        """Yield the policies that limit forwarded traffic. No zone's rule can stand in for them."""
        for policy in self._policies:
            if "HOST" in policy.words("egress-zones"):
                continue
            denials = _denials(policy.rules)
            denies_pods = any(rule.limited_to(network) for rule in denials)
            if self._is_left(policy, "ingress") and (policy.refuses or denies_pods):
                yield (
                    f"the policy {policy.name} limits traffic from pods, "
                    f"and does not list {TRUSTED} for ingress"
                )
            if self._is_left(policy, "egress") and (policy.refuses or denials):
                yield (
                    f"the policy {policy.name} limits traffic to pods, "
                    f"and does not list {TRUSTED} for egress"
                )


def _placed(rule: RichRule, policy_priority: int) -> PlacedRule:
    return PlacedRule(Place(policy_priority, rule.priority, rule.accepts), rule)


def _denials(rules: Sequence[RichRule]) -> list[RichRule]:
    return [rule for rule in rules if rule.denies]
