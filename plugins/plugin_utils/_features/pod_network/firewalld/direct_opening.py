"""The opening for firewalld before 0.7.

Its rich rules have no priorities, and so cannot guard a trusted zone. Pods stay in their zones,
where denials come before every opening. A direct rule forwards for them.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from ..addresses import Network, covers
from ..fix_builder import FirewallCommand
from ..ports import PortRange, without
from .commands import add_direct_rule, add_rules
from .opening import Opening, ports_opened_to, rules_of
from .rich_rules import RichRule, accept_icmp, accept_ports
from .zones import Zone

_AFTER_OTHER_DIRECT_RULES = 32767


def _forwarding_rule(network: Network) -> str:
    return f"ipv{network.version} filter FORWARD {_AFTER_OTHER_DIRECT_RULES} -s {network} -j ACCEPT"


class DirectOpening(Opening):
    @property
    def is_made(self) -> bool:
        return self._is_forwarded(self.network)

    def _is_forwarded(self, network: Network) -> bool:
        return _forwarding_rule(network) in self.zones.direct_rules

    @property
    def operators_rules(self) -> list[RichRule]:
        return sorted(rules_of(self.home_zones), key=lambda rule: rule.accepts)

    def obstacles(self) -> Iterator[str]:
        for zone in self.zones.all:
            for source in zone.sources:
                if source.overlaps(self.network) and not zone.accepts:
                    yield f"the zone {zone.name} claims {source} as a source"
        yield from self.bans()

    def commands(self) -> list[FirewallCommand]:
        commands = []
        for zone in self._zones_to_open:
            commands += add_rules(self.zones, zone.name, self._missing_rules(zone))
        if not self.is_made:
            commands.append(add_direct_rule(self.zones, _forwarding_rule(self.network)))
        return commands

    @cached_property
    def _zones_to_open(self) -> list[Zone]:
        # Pods on other nodes come in by the uplink, or by a tunnel in the default zone.
        zones = dict.fromkeys([*self.home_zones, self.zones.of_uplink, self.zones.default])
        return [zone for zone in zones if not zone.accepts]

    def _missing_rules(self, zone: Zone) -> list[RichRule]:
        verdicts = self.judge(zone.rules)
        wanted = self.ports.needed + self.open_to_other_hosts + self._inherited_ports(zone)
        missing = without(wanted, verdicts.opened + verdicts.denied)
        rules = [accept_ports(self.network, ports) for ports in missing]
        rules += self.service_rules()
        if zone.refuses and self.wants_icmp:  # the default target lets ICMP in
            rules.append(accept_icmp(self.network))
        return [rule for rule in rules if rule not in zone.rich_rules]

    def _inherited_ports(self, zone: Zone) -> list[PortRange]:
        """Return the ports that earlier runs opened to narrower ranges."""
        if self.is_made:
            return []
        earlier_parts = []
        for source in self.opened_sources():
            if covers(self.network, source) and self._is_forwarded(source):
                earlier_parts.append(source)
        # Our rules look like the operator's here, so the datastore's ports are left out.
        return without(ports_opened_to(earlier_parts, zone.rules), self.ports.datastore)
