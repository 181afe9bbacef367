"""What firewalld does with another host's connection to a port of this node."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...._core.versions import parse_version
from ..addresses import Network, covers
from ..host import Host
from ..ports import PortRange, shared
from .rich_rules import RichRule
from .zones import Zone, Zones

_FIRST_WITHOUT_DRIFT = (1, 0)


class Incoming:
    def __init__(
        self, host: Host, zones: Zones, source: Network | None, pod_ranges: Sequence[Network]
    ) -> None:
        """A source that is not known may be any but the pods."""
        self._host = host
        self._zones = zones
        self._source = source
        self._pod_ranges = pod_ranges
        self._of_interface = zones.of_incoming(host.interface_towards(source))
        self.zone = (zones.of_source(source) if source else None) or self._of_interface

    def may_admit(self, port: PortRange) -> bool:
        rules = [self._deciding_rule(zone, port) for zone in self._possible_zones()]
        return any(rule and rule.accepts for rule in rules)

    def denial(self, port: PortRange) -> str:
        """Return the operator's rule that closes the port, or no text if only a default does."""
        rule = self._deciding_rule(self.zone, port)
        return str(rule) if rule and rule.denies else ""

    def _possible_zones(self) -> Iterator[Zone]:
        yield self.zone
        for zone in self._zones.all:
            has_opaque_source = len(zone.sources) < len(zone.words("sources"))
            if has_opaque_source or any(map(self._may_be_source, zone.sources)):
                yield zone
        # In older versions, what a source's zone does not decide goes on to the interface's.
        version = parse_version(self._host.printed["firewalld_version"])
        if version and version < _FIRST_WITHOUT_DRIFT and not self.zone.refuses:
            yield self._of_interface

    def _may_be_source(self, network: Network | None) -> bool:
        if self._source or network is None:
            return False
        return not any(covers(pods, network) for pods in self._pod_ranges)

    def _deciding_rule(self, zone: Zone, port: PortRange) -> RichRule | None:
        for rule in self._rules_met(zone):
            if shared(rule.ports(self._host.firewalld_services), [port]) and self._applies(rule):
                return rule
        return None

    def _rules_met(self, zone: Zone) -> Iterator[RichRule]:
        """Yield the rules of the zone and of its policies, in the order that they are tried."""
        policies = []
        for policy in self._zones.policies:
            is_from_zone = {"ANY", zone.name} & set(policy.words("ingress-zones"))
            if is_from_zone and "HOST" in policy.words("egress-zones"):
                policies.append(policy)
        for stage in sorted([zone, *policies], key=lambda stage: stage.priority):
            yield from stage.rules
            if stage is not zone and (stage.accepts or stage.refuses):
                yield RichRule("accept" if stage.accepts else f"reject (the policy {stage.name})")
        if zone.accepts:
            yield RichRule("accept")

    def _applies(self, rule: RichRule) -> bool:
        """Where that cannot be told, an opening is taken to apply, and a denial is not."""
        if rule.has_opaque_source or (rule.destination and rule.denies):
            return rule.accepts
        if self._source:
            return bool(rule.limited_to(self._source))
        return not rule.source or (rule.accepts and self._may_be_source(rule.source_network))
