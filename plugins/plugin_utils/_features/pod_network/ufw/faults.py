"""ufw. Its commands change the running rules and its files together, and put a new rule after the operator's."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..filters import forwarding_severity, opened_parts, pairs, stopping_drop
from ..host_ports import denied_ports
from ..iptables import Network, Ruleset
from ..ports import listing, shared
from ..survey import Fault, Repair, Survey
from .opening import UfwOpening, is_default
from .rules import Purpose, addition, command, port_rules

_BEHIND = "ufw's rules for pods lack a port, or are behind the host's other rules."
_PASSAGES = (
    (
        "FORWARD",
        "from pods to other pods or nodes",
        "route allow from",
        "forward what comes from the pod range",
    ),
    ("OUTPUT", "from the host to pods", "allow out to", "out to the pod range"),
)


def ufw(survey: Survey) -> Iterator[Fault]:
    for ruleset, network in pairs(survey):
        if ruleset.has_ufw:
            passages = list(_passages(survey, ruleset, network))
            yield from _host(
                survey, ruleset, network, is_mending=any(fault.mend for fault in passages)
            )
            yield from passages


def _passages(survey: Survey, ruleset: Ruleset, network: Network) -> Iterator[Fault]:
    for chain, way, words, effect in _PASSAGES:
        drop = stopping_drop(survey, ruleset, chain, network)
        if drop is None:
            continue
        message, rule = f"ufw blocks traffic {way}.", [*words.split(), str(network)]
        severity = forwarding_severity(survey)
        if is_default(drop):
            remedy, mend = (
                f"The fix lets the host {effect}.",
                partial(Repair.add, command=addition(rule)),
            )
            evidence = str(survey.pod_ranges)
            if parts := opened_parts(survey, ruleset, chain, network):
                message, evidence = survey.partly_open("ufw", parts)
            yield Fault(message, evidence, remedy, mend, severity, opens_firewall=True)
        else:
            yield Fault(message, drop.rule, _how_to_overrule(rule), severity=severity)


def _host(
    survey: Survey, ruleset: Ruleset, network: Network, *, is_mending: bool
) -> Iterator[Fault]:
    """Where pods get along as it is, only the ports that were asked for are opened."""
    opening = UfwOpening(survey, ruleset, network)
    ports, verdicts = opening.ports, opening.verdicts
    parts = opened_parts(survey, ruleset, "INPUT", network)
    message, evidence = "ufw blocks traffic from pods to the host.", str(survey.pod_ranges)
    if narrower := parts or opening.earlier_parts:
        message, evidence = survey.partly_open("ufw", narrower)
    elif opening.is_made:
        message = _BEHIND
    severity = survey.severity("node")
    misses_api = bool(parts) or not survey.host.reaches_api(network.version)
    for rule, denied in verdicts.denials.items():
        api = shared(ports.api, denied)
        if api and opening.overrules_denial_of_api:
            advice = "That rule would keep pods from the API server, so no fix is made. Narrow it, and run again."
            yield Fault(_BEHIND, rule, advice)
            return
        if api and misses_api:
            overruling, *_others = port_rules(Purpose.CLUSTER, network, api)
            yield Fault(message, rule, _how_to_overrule(overruling.words), severity=severity)
            return
        if asked := shared(ports.asked, denied):
            yield denied_ports(asked, rule)

    is_mending |= opening.is_made or (misses_api and bool(shared(ports.api, verdicts.undecided)))
    if is_mending:
        yield from ports.unknown_service_range()
    missing = opening.missing(only_named=not is_mending)
    commands = opening.commands(missing)
    if not commands:
        return
    added = [each for rule in missing if rule.destination is None for each in rule.ports]

    def mend(repair: Repair) -> None:
        for each in commands:
            repair.add(each)
        if is_mending and not (opening.is_made or parts):
            repair.reachable_ports += [*verdicts.opened, *added]

    remedy = f"The fix lets them reach {listing(added) or 'service addresses'}."
    if opening.stale:
        remedy = "The fix makes them follow the host's other rules."
    yield Fault(message, evidence, remedy, mend, severity, opens_firewall=True)


def _how_to_overrule(rule: list[str]) -> str:
    overruling = " ".join(command("prepend", rule))
    return f"That rule was someone's choice, so it stands. To overrule it, run `{overruling}`."
