"""Packet filters that no tool owns: a FORWARD chain that drops, and what is only reported.

Our rules go after everyone else's. Ahead of them, they would override network policies and the operator's own denials.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ..._core.catalogue import Code
from ..._core.findings import Severity
from .iptables import Drop, Network, Packet, Ruleset
from .survey import Fault, Repair, Survey

_SAVED_RULES = {
    4: {"netfilter-persistent": "/etc/iptables/rules.v4", "iptables": "/etc/sysconfig/iptables"},
    6: {"netfilter-persistent": "/etc/iptables/rules.v6", "ip6tables": "/etc/sysconfig/ip6tables"},
}
_UNIT_NAME = "nodemend-pod-forward.service"
_UNIT = f"/etc/systemd/system/{_UNIT_NAME}"
# Unlike the link that `systemctl enable` makes, this is a file that the journal can restore.
_UNIT_WANTED = "/etc/systemd/system/multi-user.target.d/nodemend-pod-forward.conf"
PATHS = (_UNIT, _UNIT_WANTED, *(path for paths in _SAVED_RULES.values() for path in paths.values()))

_UNIT_HEADER = """\
[Unit]
Description=Let the traffic of pods through the FORWARD chain
After=network.target netfilter-persistent.service iptables.service ip6tables.service nftables.service firewalld.service

[Service]
Type=oneshot
RemainAfterExit=yes
"""
_DELETE_IF_THERE = '! "$0" -w -C "$@" 2>/dev/null || "$0" -w -D "$@"'
_COUNTERS = r"(?:\[\d+:\d+\] )"
_API_PORT = 6443


def pairs(survey: Survey) -> Iterator[tuple[Ruleset, Network]]:
    for ruleset in survey.host.rulesets:
        yield from (
            (ruleset, network) for network in survey.networks if network.version == ruleset.version
        )


def stopping_drop(survey: Survey, ruleset: Ruleset, chain: str, network: Network) -> Drop | None:
    """What stops pod traffic in a chain, unless such traffic was seen to pass by rules for the whole range."""
    for packet, is_doubtful in _packets(survey, chain, network):
        drop = ruleset.drop(chain, packet)
        if drop and (is_doubtful or opened_parts(survey, ruleset, chain, network)):
            return drop
    return None


def opened_parts(survey: Survey, ruleset: Ruleset, chain: str, network: Network) -> list[Network]:
    """The parts of the range that a chain lets through, though it stops the whole."""
    stopped = [
        packet
        for packet, _is_doubtful in _packets(survey, chain, network)
        if ruleset.drop(chain, packet)
    ]
    return [
        part
        for part in survey.local_parts(network, ruleset.sources)
        if any(not ruleset.drop(chain, _within(part, packet)) for packet in stopped)
    ]


def _within(part: Network, packet: Packet) -> Packet:
    return replace(packet, source=packet.source and part, destination=packet.destination and part)


def _packets(survey: Survey, chain: str, network: Network) -> Iterator[tuple[Packet, bool]]:
    """Each with whether it is in doubt, since no such connection was seen to work."""
    host, interface = survey.host, next(iter(survey.pod_interfaces), "")
    if chain == "OUTPUT":
        yield Packet(None, network, outgoing=interface), True
    if chain == "INPUT":
        port = next((each["port"] for each in host.attempts if each["kind"] == "node"), _API_PORT)
        yield (
            Packet(network, None, incoming=interface, port=port, is_local=True),
            not host.reaches_api(network.version),
        )
    if chain == "FORWARD":
        between_pods = Packet(network, network, incoming=interface, outgoing=interface)
        yield between_pods, not survey.is_seen_to_forward(network.version)
    if chain == "FORWARD" and host.misses_remote_api:
        yield Packet(network, None, incoming=interface, outgoing=host.uplink, port=_API_PORT), True


def forwarding_severity(survey: Survey) -> Severity:
    return "error" if survey.host.misses_remote_api else survey.severity("pod")


def forward_chain(survey: Survey) -> Iterator[Fault]:
    severity = forwarding_severity(survey)
    for ruleset, network in pairs(survey):
        drop = (
            None
            if ruleset.has_ufw or ruleset.has_firewalld
            else stopping_drop(survey, ruleset, "FORWARD", network)
        )
        if drop is None:
            continue
        denial = ruleset.denial("FORWARD", drop)
        message, evidence = (
            "The FORWARD chain drops traffic from pods.",
            f"{ruleset.program} {denial or drop.rule}",
        )
        if not denial and (parts := opened_parts(survey, ruleset, "FORWARD", network)):
            message, evidence = survey.partly_open("The FORWARD chain", parts)
        if denial:
            advice = "The fix would overrule that rule, so none is made. Accept the pod range where it suits the rule."
            yield Fault(message, evidence, advice, severity=severity)
        else:
            remedy = "The fix accepts what comes from the pod range, and the replies to it."
            mend = partial(_accept, survey, ruleset, network, drop)
            yield Fault(message, evidence, remedy, mend, severity, opens_firewall=True)
    if survey.host.gets_through("pod") is False or survey.host.misses_remote_api:
        yield from _nftables(
            survey, "forward", "forwarded traffic by default, and pods are seen to be cut off"
        )


def _accept(survey: Survey, ruleset: Ruleset, network: Network, drop: Drop, repair: Repair) -> None:
    program, ending = ruleset.program, "-m comment --comment nodemend -j ACCEPT"
    rules = [
        f"-s {network} {ending}",
        f"-d {network} -m conntrack --ctstate RELATED,ESTABLISHED {ending}",
    ]
    place = ["-I", "FORWARD", str(drop.position)] if drop.position else ["-A", "FORWARD"]
    for words in map(str.split, rules):
        undo = ["sh", "-c", _DELETE_IF_THERE, program, "FORWARD", *words]
        repair.run(
            [program, "-w", *place, *words], undo, " ".join([program, "-D", "FORWARD", *words])
        )
    if _save(survey, network, rules, repair):
        return
    if drop.position:
        message = "The fix to the FORWARD chain will not outlast a reboot: it is not known what adds the dropping rule."
        advice = "Add the two rules with the comment nodemend to whatever does."
        repair.plan.warn(Code.POD_NETWORK, message, advice, drop.rule)
        return
    starts = [
        f"ExecStart=/bin/sh -c '{program} -w -C FORWARD {rule} || {program} -w -A FORWARD {rule}'"
        for rule in rules
    ]
    repair.add_lines(_UNIT, _UNIT_HEADER, starts)
    repair.add_lines(_UNIT_WANTED, "[Unit]", [f"Wants={_UNIT_NAME}"])


def _save(survey: Survey, network: Network, rules: list[str], repair: Repair) -> bool:
    """Put the rules in the file that is loaded at boot, if that is where the drop comes from."""
    for unit, path in _SAVED_RULES[network.version].items():
        text = (repair.plan.files.lenient_text(path) or "") if survey.host.is_enabled(unit) else ""
        table = re.search(r"(?ms)^\*filter\s*$.*?^(?=COMMIT)", text)
        saved = Ruleset(
            "iptables", re.sub(f"(?m)^{_COUNTERS}", "", table[0]).split("\n") if table else []
        )
        drop = saved.drop("FORWARD", Packet(network, None))
        if table and drop and not saved.denial("FORWARD", drop):
            following = list(re.finditer(rf"(?m)^{_COUNTERS}?-A +FORWARD(?!\S)", table[0]))
            offset = (
                table.start() + following[drop.position - 1].start()
                if drop.position
                else table.end()
            )
            repair.plan.files.write(
                path,
                text[:offset] + "".join(f"-A FORWARD {rule}\n" for rule in rules) + text[offset:],
            )
            return True
    return False


def input_chain(survey: Survey) -> Iterator[Fault]:
    """Only reported: rules that no known tool owns are the host's own security policy."""
    for ruleset, network in pairs(survey):
        if ruleset.has_ufw or ruleset.has_firewalld:
            continue
        advice = "Accept the pod range as a source there, and in whatever loads those rules."
        if survey.host.gets_through("node") is False and (
            drop := stopping_drop(survey, ruleset, "INPUT", network)
        ):
            message = "The INPUT chain drops traffic from pods to the API server's port."
            yield Fault(message, f"{ruleset.program} {drop.rule}", advice, severity="error")
        elif parts := opened_parts(survey, ruleset, "INPUT", network):
            yield Fault(*survey.partly_open("The INPUT chain", parts), advice)
    if survey.host.gets_through("node") is False:
        yield from _nftables(
            survey, "input", "incoming traffic by default, and pods cannot reach the API server"
        )


def _nftables(survey: Survey, hook: str, what: str) -> Iterator[Fault]:
    """A packet must pass every table, so no rule of ours can help against one that is written in nft's own terms."""
    for table, body in re.findall(
        r"(?ms)^table (\S+ \S+) \{(.*?)^\}", survey.host.printed.get("nft_chains", "")
    ):
        for chain in re.findall(rf"chain (\S+) \{{\s+type filter hook {hook} .*policy drop", body):
            is_iptables = chain == hook.upper() and any(
                ruleset.is_nft for ruleset in survey.host.rulesets
            )
            if not is_iptables and "firewalld" not in table:
                message = f"An nftables chain drops {what}."
                advice = "Accept the pod range as a source in that chain, and in the file that it is loaded from."
                yield Fault(message, f"table {table}, chain {chain}", advice)
