"""firewalld. It is never reloaded, since that wipes the rules of kube-proxy and the network plugin."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from ...._core.versions import parse_version
from ..host_ports import denied_ports
from ..iptables import Network
from ..ports import PortRange, listing, shared, without
from ..survey import Fault, Repair, Survey
from .direct_opening import DirectOpening
from .opening import Opening
from .trusted_opening import TrustedOpening
from .zones import Zones

_BLOCKS = "firewalld blocks traffic from pods."


def firewalld(survey: Survey) -> Iterator[Fault]:
    host = survey.host
    version = parse_version(host.printed.get("firewalld_version"))
    if version is None or _unread_listing(survey, version):
        yield from _unread(survey, _unread_listing(survey, version or ()) or "firewalld_version")
        return
    way = TrustedOpening if version >= (0, 7) else DirectOpening
    scopes = (Zones(host, "running"), Zones(host, "permanent"))
    for network in survey.networks:
        openings = [way(survey, zones, network) for zones in scopes]
        yield from _denied_requests(openings)
        yield from _faults(survey, network, openings)


def _faults(survey: Survey, network: Network, openings: Sequence[Opening]) -> Iterator[Fault]:
    running = openings[0]
    lacking = [opening for opening in openings if not opening.is_wide and opening.commands()]
    passes = survey.host.reaches_api(network.version) and survey.is_seen_to_forward(network.version)
    lacks_request = any(_lacks_request(opening) for opening in lacking)
    is_unopened = running in lacking and not running.is_made
    parts = survey.local_parts(network, running.opened_sources()) if is_unopened else []
    if passes and is_unopened and not (parts or lacks_request):
        return
    if not all(opening.is_wide for opening in openings):
        yield from running.ports.unknown_service_range()
    if not lacking:
        return
    message, evidence, severity = _BLOCKS, str(survey.pod_ranges), survey.severity("node", "pod")
    if parts and passes:
        message, evidence = survey.partly_open("firewalld", parts)
    elif all(opening.is_made for opening in lacking):
        message = "firewalld's rules for pods lack a port, or are behind the host's other rules."
    elif running not in lacking:
        message = "firewalld will block traffic from pods after its next reload or a reboot."

    obstacles = [obstacle for opening in lacking for obstacle in opening.obstacles()]
    if obstacles:
        advice = "That was someone's choice, so it stands. Change it and run again, or let the pods in by hand."
        yield Fault(message, obstacles[0], advice, severity=severity)
    elif isinstance(running, DirectOpening) and not any(
        ruleset.has_firewalld for ruleset in survey.host.rulesets
    ):
        advice = "Upgrade it to 0.7 or later, or set FirewallBackend=iptables in firewalld.conf and reboot."
        evidence = "on nftables, a firewalld before 0.7 cannot forward for pods without opening the whole host"
        yield Fault(message, evidence, advice, severity=severity)
    else:
        opened = listing(without(running.ports.needed, lacking[0].verdicts.denied))
        remedy = f"The fix forwards for pods, and lets them reach {opened} and what is open to other hosts."
        is_first = is_unopened and not parts
        mend = partial(_open, lacking, running.reachable if is_first else [])
        yield Fault(message, evidence, remedy, mend, severity, opens_firewall=True)


def _lacks_request(opening: Opening) -> bool:
    return bool(without(opening.ports.asked, [*opening.verdicts.opened, *opening.verdicts.denied]))


def _denied_requests(openings: Sequence[Opening]) -> Iterator[Fault]:
    for opening in openings:
        for rule, denied in opening.verdicts.denials.items():
            if ports := shared(opening.ports.asked, denied):
                yield denied_ports(ports, str(rule))


def _open(openings: Sequence[Opening], reachable: Sequence[PortRange], repair: Repair) -> None:
    for opening in openings:
        for command in opening.commands():
            repair.add(command)
    repair.reachable_ports += reachable


def _unread_listing(survey: Survey, version: tuple[int, ...]) -> str | None:
    needed = ["zones", "permanent_zones", "default_zone"]
    if version >= (0, 9):
        needed += ["policies", "permanent_policies"]
    elif () < version < (0, 7):
        needed += ["direct_rules", "permanent_direct_rules"]
    return next((name for name in needed if name not in survey.host.printed), None)


def _unread(survey: Survey, listing_name: str) -> Iterator[Fault]:
    host = survey.host
    if host.is_active("firewalld"):
        evidence = host.complaints.get(listing_name, "")
        yield Fault(
            "firewalld runs, but its zones cannot be read.", evidence, "See `firewall-cmd --state`."
        )
    elif host.is_enabled("firewalld"):
        message = "firewalld is stopped but starts at boot, and may then block traffic from pods."
        yield Fault(message, "", "Start it, and run again.", severity="note")
