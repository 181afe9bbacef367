"""The opening for firewalld before 0.7, whose rich rules have no priorities and so cannot guard a trusted zone.

Pods stay in their zones, where denials come before every opening. A direct rule forwards for them.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from ..iptables import Network, covers
from ..ports import PortRange, without
from ..survey import Command
from .opening import Opening
from .rich_rules import RichRule, accept_icmp, accept_ports
from .zones import Zone

_AFTER_OTHER_DIRECT_RULES = 32767


def _forwarding(network: Network) -> str:
    return f"ipv{network.version} filter FORWARD {_AFTER_OTHER_DIRECT_RULES} -s {network} -j ACCEPT"


class DirectOpening(Opening):
    @property
    def is_made(self) -> bool:
        return _forwarding(self.network) in self.zones.direct_rules

    @cached_property
    def _zones_met(self) -> list[Zone]:
        """Pods on other nodes come in by the uplink, or by a tunnel in the default zone."""
        zones = dict.fromkeys([*self.home_zones, self.zones.of_uplink, self.zones.default])
        return [zone for zone in zones if not zone.accepts]

    @property
    def operators_rules(self) -> list[RichRule]:
        return sorted(
            (rule for zone in self.home_zones for rule in zone.rules), key=lambda rule: rule.accepts
        )

    def obstacles(self) -> Iterator[str]:
        for zone in self.zones.all:
            for source in zone.sources:
                if source.overlaps(self.network) and not zone.accepts:
                    yield f"the zone {zone.name} claims {source} as a source"
        yield from self.bans()

    def commands(self) -> list[Command]:
        commands = []
        for zone in self._zones_met:
            commands += self.add_rules(zone.name, self._missing_rules(zone))
        if not self.is_made:
            start, words = [*self.zones.command, "--direct"], _forwarding(self.network).split()
            commands.append(
                Command([*start, "--add-rule", *words], [*start, "--remove-rule", *words])
            )
        return commands

    def _inherited(self, zone: Zone) -> list[PortRange]:
        """Our rules look like the operator's here, so the datastore's ports are left out."""
        parts = [
            source for source in self.opened_sources() if source and covers(self.network, source)
        ]
        mended = [
            part
            for part in parts
            if _forwarding(part) in self.zones.direct_rules and not self.is_made
        ]
        return without(self.ports_opened_to(mended, zone.rules), self.ports.datastore)

    def _missing_rules(self, zone: Zone) -> list[RichRule]:
        verdicts = self.judge(zone.rules)
        wanted = [*self.ports.needed, *self.open_to_other_hosts, *self._inherited(zone)]
        missing = without(wanted, [*verdicts.opened, *verdicts.denied])
        rules = [accept_ports(self.network, ports) for ports in missing]
        rules += self.service_rules()
        if zone.refuses and self.wants_icmp:  # the default target lets ICMP in
            rules.append(accept_icmp(self.network))
        return [rule for rule in rules if rule not in zone.rich_rules]
