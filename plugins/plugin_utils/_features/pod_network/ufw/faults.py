"""What ufw keeps from pods.

Its commands change the running rules and its files together, and put a new rule after the
operator's.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from .. import filters
from ..addresses import Network
from ..fault import AutomaticFix, Fault
from ..fix_builder import FirewallCommand, FixBuilder
from ..host_ports import check_service_range_is_known, denied_ports_fault
from ..iptables import Ruleset
from ..ports import PortRange, list_ports, shared
from ..state import NetworkState
from .opening import UfwOpening, is_default_policy
from .rules import Purpose, addition_of, port_rules, ufw_command


class _Direction(NamedTuple):
    """A way that pod traffic takes, other than to the host's own ports."""

    chain: filters.Chain
    rule: str  # in ufw's words, which the pod range follows
    message: str
    fix_description: str


_DIRECTIONS = (
    _Direction(
        chain="FORWARD",
        rule="route allow from",
        message="ufw blocks traffic from pods to other pods or nodes.",
        fix_description="The fix lets the host forward what comes from the pod range.",
    ),
    _Direction(
        chain="OUTPUT",
        rule="allow out to",
        message="ufw blocks traffic from the host to pods.",
        fix_description="The fix lets the host out to the pod range.",
    ),
)
_OUT_OF_DATE = "ufw's rules for pods lack a port, or are behind the host's other rules."


def check_ufw(state: NetworkState) -> Iterator[Fault]:
    for ruleset, network in filters.rulesets_with_ranges(state):
        if not ruleset.has_ufw:
            continue
        direction_faults = list(_check_directions(state, ruleset, network))
        opens_direction = any(fault.automatic_fix for fault in direction_faults)
        yield from _check_host_ports(state, ruleset, network, opens_direction)
        yield from direction_faults


def _check_directions(state: NetworkState, ruleset: Ruleset, network: Network) -> Iterator[Fault]:
    for direction in _DIRECTIONS:
        drop = filters.stopping_drop(state, ruleset, direction.chain, network)
        if drop is None:
            continue
        message = direction.message
        severity = filters.forwarding_severity(state)
        rule = [*direction.rule.split(), str(network)]
        if not is_default_policy(drop):
            advice = _how_to_overrule(rule)
            yield Fault(message=message, evidence=drop.rule, severity=severity, advice=advice)
            continue

        evidence = str(state.pod_ranges)
        parts = filters.opened_parts(state, ruleset, direction.chain, network)
        if parts:
            message, evidence = state.describe_partly_open("ufw", parts)
        add_rule = partial(_add_commands, [addition_of(rule)], [])
        fix = AutomaticFix(direction.fix_description, add_rule, opens_firewall=True)
        yield Fault(message=message, evidence=evidence, severity=severity, automatic_fix=fix)


def _check_host_ports(
    state: NetworkState, ruleset: Ruleset, network: Network, opens_direction: bool
) -> Iterator[Fault]:
    opening = UfwOpening(state, ruleset, network)
    ports = opening.ports
    verdicts = opening.verdicts
    parts = filters.opened_parts(state, ruleset, "INPUT", network)
    message, evidence = _describe_closed_host(state, opening, parts)
    severity = state.severity_for("node")
    misses_api = bool(parts) or not state.host.reaches_api(network.version)

    for denial, denied in verdicts.denials.items():
        denied_api = shared(ports.api, denied)
        if denied_api and opening.overrules_denial_of_api:
            advice = (
                "That rule would keep pods from the API server, so no fix is made. "
                "Narrow it, and run again."
            )
            yield Fault(message=_OUT_OF_DATE, evidence=denial, advice=advice)
            return
        if denied_api and misses_api:
            overruling = port_rules(Purpose.CLUSTER, network, denied_api)[0]
            advice = _how_to_overrule(overruling.words)
            yield Fault(message=message, evidence=denial, severity=severity, advice=advice)
            return
        denied_requests = shared(ports.asked, denied)
        if denied_requests:
            yield denied_ports_fault(denied_requests, denial)

    # Where pods get along as it is, only the ports that were asked for are opened.
    opens_for_cluster = opens_direction or opening.is_made
    if misses_api and shared(ports.api, verdicts.undecided):
        opens_for_cluster = True
    if opens_for_cluster:
        yield from check_service_range_is_known(state)
    is_first_opening = opens_for_cluster and not (opening.is_made or parts)
    fix = _port_fix(opening, only_named=not opens_for_cluster, is_first_opening=is_first_opening)
    if fix:
        yield Fault(message=message, evidence=evidence, severity=severity, automatic_fix=fix)


def _describe_closed_host(
    state: NetworkState, opening: UfwOpening, parts: Sequence[Network]
) -> tuple[str, str]:
    """Return the message and the evidence."""
    narrower = parts or opening.earlier_parts
    if narrower:
        return state.describe_partly_open("ufw", narrower)
    if opening.is_made:
        return _OUT_OF_DATE, str(state.pod_ranges)
    return "ufw blocks traffic from pods to the host.", str(state.pod_ranges)


def _port_fix(
    opening: UfwOpening, *, only_named: bool, is_first_opening: bool
) -> AutomaticFix | None:
    missing = opening.missing_rules(only_named=only_named)
    commands = opening.commands(missing)
    if not commands:
        return None

    added = []
    for rule in missing:
        if rule.destination is None:
            added += rule.ports
    if opening.stale_rules:
        description = "The fix makes them follow the host's other rules."
    else:
        description = f"The fix lets them reach {list_ports(added) or 'service addresses'}."
    reachable = opening.verdicts.opened + added if is_first_opening else []
    add_rules = partial(_add_commands, commands, reachable)
    return AutomaticFix(description, add_rules, opens_firewall=True)


def _add_commands(
    commands: Sequence[FirewallCommand], reachable: Sequence[PortRange], builder: FixBuilder
) -> None:
    for command in commands:
        builder.add_firewall_command(command)
    builder.reachable_ports += reachable


def _how_to_overrule(rule: list[str]) -> str:
    command = " ".join(ufw_command("prepend", rule))
    return f"That rule was someone's choice, so it stands. To overrule it, run `{command}`."
