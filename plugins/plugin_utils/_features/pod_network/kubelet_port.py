"""A firewall that closes the kubelet's port to the control plane, as `kubectl logs` shows.

Nothing on the node can come in from outside, so this is judged by the rules alone.
"""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ..._core.findings import Refusal
from .addresses import Network
from .fault import AutomaticFix, Fault
from .firewalld.commands import add_rules
from .firewalld.incoming import Incoming
from .firewalld.rich_rules import accept_ports
from .firewalld.zones import running_and_permanent
from .fix_builder import FirewallCommand, FixBuilder
from .host_ports import HostPorts
from .iptables import Drop, Packet, Ruleset
from .state import NetworkState
from .ufw.opening import is_default_policy
from .ufw.rules import Purpose, port_rules

_UNKNOWN_SOURCES = re.compile(r" (?:-m set --match-set \S+ src|-m iprange --src-range \S+)")


@dataclass
class _Closure:
    """What one firewall closes, and how to open it."""

    firewall: str
    sources: list[Network | None] = field(default_factory=list)
    commands: list[FirewallCommand] = field(default_factory=list)
    denial: str = ""  # a rule of the operator's
    is_closed_now: bool = True


def check_firewalld(state: NetworkState) -> Iterator[Fault]:
    scopes = running_and_permanent(state.host)
    port = HostPorts(state).kubelet
    closure = _Closure("firewalld", is_closed_now=False)
    for source in _control_plane(state) if scopes else []:
        for zones in scopes:
            incoming = Incoming(state.host, zones, source, state.pod_networks)
            if incoming.may_admit(port) or _direct_rule_admits(state, source):
                continue
            closure.sources.append(source)
            closure.is_closed_now |= zones is scopes[0]
            closure.denial = closure.denial or incoming.denial(port)
            if source:
                closure.commands += add_rules(
                    zones, incoming.zone.name, [accept_ports(source, port)]
                )
    yield from _fault(state, closure)


def _direct_rule_admits(state: NetworkState, source: Network | None) -> bool:
    rulesets = [each for each in _rulesets_for(state, source) if each.has_firewalld]
    return any(_drop(state, ruleset, source) is None for ruleset in rulesets)


def check_ufw(state: NetworkState) -> Iterator[Fault]:
    closure = _Closure("ufw")
    for source in _control_plane(state):
        for ruleset in _rulesets_for(state, source):
            drop = _drop(state, ruleset, source) if ruleset.has_ufw else None
            if drop is None:
                continue
            closure.sources.append(source)
            if not is_default_policy(drop):
                closure.denial = drop.rule
            elif source:
                rules = port_rules(Purpose.CLUSTER, source, [HostPorts(state).kubelet])
                closure.commands += [rule.addition for rule in rules]
    yield from _fault(state, closure)


def check_input_chain(state: NetworkState) -> Iterator[Fault]:
    closure = _Closure("The INPUT chain")
    for source in _control_plane(state):
        for ruleset in _rulesets_for(state, source):
            is_hand_made = not (ruleset.has_ufw or ruleset.has_firewalld)
            drop = _drop(state, ruleset, source) if is_hand_made else None
            if drop:
                closure.sources.append(source)
                closure.denial = f"{ruleset.program} {drop.rule}"
    yield from _fault(state, closure)


def _control_plane(state: NetworkState) -> Sequence[Network | None]:
    """Return the other hosts that need the port. None stands for one whose address is not known."""
    try:
        kubelet = state.kubelet  # k3s and RKE2 have none here, and reach theirs by a tunnel
        if kubelet is None or not kubelet.is_configured:
            return []
        listens_on = str(kubelet.setting("address", "address"))
        has_joined = bool(kubelet.flags.get("kubeconfig"))
    except Refusal:
        return []  # a kubelet file that cannot be read is a finding of its own
    host = state.host
    if listens_on.startswith("127."):
        return []
    is_only_api_server = host.tried_api_ports and len(host.control_plane) == 1
    if is_only_api_server and not host.route_to(ipaddress.ip_address(host.control_plane[0])):
        return []  # this node, under a public address that is translated elsewhere
    if host.control_plane:
        others = [address for address in host.control_plane if not host.has_address(address)]
        return [ipaddress.ip_network(address) for address in others]
    is_control_plane = host.tried_api_ports or HostPorts(state).has_api_server
    return [None] if has_joined and not is_control_plane else []


def _rulesets_for(state: NetworkState, source: Network | None) -> list[Ruleset]:
    version = source.version if source else state.ip_versions[0]
    return [ruleset for ruleset in state.host.rulesets if ruleset.version == version]


def _drop(state: NetworkState, ruleset: Ruleset, source: Network | None) -> Drop | None:
    """Return what surely stops the source. One that is not known may be any that a rule names."""
    lines = []
    for line in ruleset.filter:
        if not line.endswith(" -j ACCEPT"):
            lines.append(line)
        elif " -m mark " not in line:  # that is for what a network policy has allowed
            # Such a rule may be meant for the control plane, and for any address of this node.
            lines.append(re.sub(r"(?<!!) -d \S+", "", _UNKNOWN_SOURCES.sub("", line)))
    lenient = replace(ruleset, filter=lines)

    named = [each for each in ruleset.sources if state.may_be_other_nodes(each)]
    packet = Packet(
        source,
        None,
        incoming=state.host.interface_towards(source),
        port=HostPorts(state).kubelet.first,
        is_local=True,
    )
    for other in [] if source else named:
        if lenient.drop("INPUT", replace(packet, source=other)) is None:
            return None
    return lenient.drop("INPUT", packet)


def _fault(state: NetworkState, closure: _Closure) -> Iterator[Fault]:
    if not closure.sources:
        return
    port = HostPorts(state).kubelet
    verb = "closes" if closure.is_closed_now else "will, after its next reload, close"
    message = (
        f"{closure.firewall} {verb} the kubelet's port to the control plane, "
        "which `kubectl logs` and `exec` need."
    )
    addresses = dict.fromkeys(str(each.network_address) for each in closure.sources if each)
    evidence = f"{port} from {', '.join(addresses) or 'every other host'}"
    if closure.denial:
        advice = f"That rule was someone's choice, so it stands. Let {evidence} in ahead of it."
        if not addresses:
            advice = f"Open {port} to the control plane's addresses, ahead of that rule."
        yield Fault(message=message, evidence=closure.denial, advice=advice)
    elif not addresses:
        advice = (
            f"Open {port} to the addresses that `kubectl get endpoints kubernetes` shows. "
            "This node has no rules of kube-proxy that name them."
        )
        yield Fault(message=message, evidence=evidence, advice=advice)
    else:
        description = (
            "The fix opens it to those addresses alone. "
            "That cannot be tried from the node, so check it with `kubectl logs`."
        )
        fix = AutomaticFix(description, partial(_add, closure.commands), can_be_proven=False)
        yield Fault(message=message, evidence=evidence, automatic_fix=fix)


def _add(commands: Sequence[FirewallCommand], builder: FixBuilder) -> None:
    for command in commands:
        builder.add_firewall_command(command)
