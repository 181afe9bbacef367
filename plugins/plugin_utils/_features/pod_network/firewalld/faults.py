"""What firewalld keeps from pods.

It is never reloaded, since that wipes the rules of kube-proxy and the network plugin. So the
running and the permanent configuration are each opened by themselves.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from ...._core.versions import Version, parse_version
from ..addresses import Network
from ..fault import AutomaticFix, Fault
from ..fix_builder import FixBuilder
from ..host import Host
from ..host_ports import check_service_range_is_known, denied_ports_fault
from ..ports import PortRange, list_ports, shared, without
from ..state import NetworkState
from .direct_opening import DirectOpening
from .opening import Opening
from .trusted_opening import TrustedOpening
from .zones import Zones

_FIRST_WITH_PRIORITIES = (0, 7)
_FIRST_WITH_POLICIES = (0, 9)


def check_firewalld(state: NetworkState) -> Iterator[Fault]:
    host = state.host
    version = parse_version(host.printed.get("firewalld_version"))
    missing_listing = _first_missing_listing(host, version)
    if version is None or missing_listing:
        yield from _report_unreadable(host, missing_listing or "firewalld_version")
        return

    opening_class = TrustedOpening if version >= _FIRST_WITH_PRIORITIES else DirectOpening
    running_zones = Zones(host, "running")
    permanent_zones = Zones(host, "permanent")
    for network in state.pod_networks:
        running = opening_class(state, running_zones, network)
        permanent = opening_class(state, permanent_zones, network)
        yield from _check_asked_ports(running)
        yield from _check_asked_ports(permanent)
        yield from _check_range(state, network, running, permanent)


def _check_asked_ports(opening: Opening) -> Iterator[Fault]:
    for rule, denied in opening.verdicts.denials.items():
        ports = shared(opening.ports.asked, denied)
        if ports:
            yield denied_ports_fault(ports, str(rule))


def _check_range(
    state: NetworkState, network: Network, running: Opening, permanent: Opening
) -> Iterator[Fault]:
    unfinished = [opening for opening in (running, permanent) if opening.is_unfinished]
    reaches_api = state.host.reaches_api(network.version)
    forwards = state.is_seen_to_forward(network.version) and not state.host.misses_other_nodes
    pods_get_through = reaches_api and forwards
    lacks_asked_port = any(opening.lacks_asked_port for opening in unfinished)
    is_unopened = running in unfinished and not running.is_made
    parts = state.local_parts(network, running.opened_sources()) if is_unopened else []
    if pods_get_through and is_unopened and not (parts or lacks_asked_port):
        return  # pods get along as it is
    if not (running.is_wide_open and permanent.is_wide_open):
        yield from check_service_range_is_known(state)
    if not unfinished:
        return

    evidence = str(state.pod_ranges)
    if parts and pods_get_through:
        message, evidence = state.describe_partly_open("firewalld", parts)
    elif all(opening.is_made for opening in unfinished):
        message = "firewalld's rules for pods lack a port, or are behind the host's other rules."
    elif running not in unfinished:
        message = "firewalld will block traffic from pods after its next reload or a reboot."
    else:
        message = "firewalld blocks traffic from pods."
    severity = state.severity_for("node", "pod")

    obstacles: list[str] = []
    for opening in unfinished:
        obstacles += opening.obstacles()
    if obstacles:
        advice = (
            "That was someone's choice, so it stands. "
            "Change it and run again, or let the pods in by hand."
        )
        yield Fault(message=message, evidence=obstacles[0], severity=severity, advice=advice)
    elif _is_old_and_on_nftables(running):
        evidence = (
            "on nftables, a firewalld before 0.7 cannot forward for pods "
            "without opening the whole host"
        )
        advice = (
            "Upgrade it to 0.7 or later, "
            "or set FirewallBackend=iptables in firewalld.conf and reboot."
        )
        yield Fault(message=message, evidence=evidence, severity=severity, advice=advice)
    else:
        fix = _fix_for(running, unfinished, is_first_opening=is_unopened and not parts)
        yield Fault(message=message, evidence=evidence, severity=severity, automatic_fix=fix)


def _is_old_and_on_nftables(opening: Opening) -> bool:
    is_on_iptables = any(ruleset.has_firewalld for ruleset in opening.host.rulesets)
    return isinstance(opening, DirectOpening) and not is_on_iptables


def _fix_for(
    running: Opening, unfinished: Sequence[Opening], *, is_first_opening: bool
) -> AutomaticFix:
    opened = without(running.ports.needed, unfinished[0].verdicts.denied)
    description = (
        f"The fix forwards for pods, and lets them reach {list_ports(opened)} "
        "and what is open to other hosts."
    )
    reachable = running.reachable_ports if is_first_opening else []
    return AutomaticFix(description, partial(_open, unfinished, reachable), opens_firewall=True)


def _open(openings: Sequence[Opening], reachable: Sequence[PortRange], builder: FixBuilder) -> None:
    for opening in openings:
        for command in opening.commands():
            builder.add_firewall_command(command)
    builder.reachable_ports += reachable


def _first_missing_listing(host: Host, version: Version | None) -> str | None:
    needed = ["zones", "permanent_zones", "default_zone"]
    if version and version >= _FIRST_WITH_POLICIES:
        needed += ["policies", "permanent_policies"]
    elif version and version < _FIRST_WITH_PRIORITIES:
        needed += ["direct_rules", "permanent_direct_rules"]
    for name in needed:
        if name not in host.printed:
            return name
    return None


def _report_unreadable(host: Host, missing_listing: str) -> Iterator[Fault]:
    if host.is_active("firewalld"):
        yield Fault(
            message="firewalld runs, but its zones cannot be read.",
            evidence=host.complaints.get(missing_listing, ""),
            advice="See `firewall-cmd --state`.",
        )
    elif host.is_enabled("firewalld"):
        message = "firewalld is stopped but starts at boot, and may then block traffic from pods."
        yield Fault(message=message, severity="note", advice="Start it, and run again.")
