"""A FORWARD chain that drops, where neither ufw nor firewalld owns it.

Our rules go after everyone else's. Ahead of them, they would override network policies and the
operator's own denials.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from ..._core.catalogue import Code
from . import filters
from .addresses import Network
from .fault import AutomaticFix, Fault
from .fix_builder import FixBuilder
from .host import Host
from .iptables import Drop, Packet, Ruleset
from .state import NetworkState

# By IP version: the services that load rules at boot, and the file of each.
_SAVED_RULES = {
    4: {"netfilter-persistent": "/etc/iptables/rules.v4", "iptables": "/etc/sysconfig/iptables"},
    6: {"netfilter-persistent": "/etc/iptables/rules.v6", "ip6tables": "/etc/sysconfig/ip6tables"},
}
_UNIT_NAME = "nodemend-pod-forward.service"
_UNIT = f"/etc/systemd/system/{_UNIT_NAME}"
# Unlike the link that `systemctl enable` makes, this is a file that the journal can restore.
_UNIT_WANTED = "/etc/systemd/system/multi-user.target.d/nodemend-pod-forward.conf"
PATHS = (_UNIT, _UNIT_WANTED, *_SAVED_RULES[4].values(), *_SAVED_RULES[6].values())

_UNIT_HEADER = (
    "[Unit]\n"
    "Description=Let the traffic of pods through the FORWARD chain\n"
    "After=network.target netfilter-persistent.service iptables.service ip6tables.service "
    "nftables.service firewalld.service\n"
    "\n"
    "[Service]\n"
    "Type=oneshot\n"
    "RemainAfterExit=yes\n"
)
_DELETE_IF_THERE = '! "$0" -w -C "$@" 2>/dev/null || "$0" -w -D "$@"'
_COUNTERS = r"(?:\[\d+:\d+\] )"


def check_forward_chain(state: NetworkState) -> Iterator[Fault]:
    for ruleset, network in filters.rulesets_with_ranges(state):
        if ruleset.has_ufw or ruleset.has_firewalld:
            continue
        drop = filters.stopping_drop(state, ruleset, "FORWARD", network)
        if drop:
            yield _fault_for(state, ruleset, network, drop)
    if state.host.is_cut_off("pod") or state.host.misses_remote_api:
        message = (
            "An nftables chain drops forwarded traffic by default, and pods are seen to be cut off."
        )
        yield from filters.dropping_nft_chains(state.host, "forward", message)


def _fault_for(state: NetworkState, ruleset: Ruleset, network: Network, drop: Drop) -> Fault:
    message = "The FORWARD chain drops traffic from pods."
    severity = filters.forwarding_severity(state)
    denial = ruleset.particular_denial("FORWARD", drop)
    if denial:
        advice = (
            "The fix would overrule that rule, so none is made. "
            "Accept the pod range where it suits the rule."
        )
        evidence = f"{ruleset.program} {denial}"
        return Fault(message=message, evidence=evidence, severity=severity, advice=advice)

    evidence = f"{ruleset.program} {drop.rule}"
    parts = filters.opened_parts(state, ruleset, "FORWARD", network)
    if parts:
        message, evidence = state.describe_partly_open("The FORWARD chain", parts)
    fix = AutomaticFix(
        "The fix accepts what comes from the pod range, and the replies to it.",
        partial(_accept_pods, state.host, ruleset.program, network, drop),
        opens_firewall=True,
    )
    return Fault(message=message, evidence=evidence, severity=severity, automatic_fix=fix)


def _accept_pods(
    host: Host, program: str, network: Network, drop: Drop, builder: FixBuilder
) -> None:
    ending = "-m comment --comment nodemend -j ACCEPT"
    rules = [
        f"-s {network} {ending}",
        f"-d {network} -m conntrack --ctstate RELATED,ESTABLISHED {ending}",
    ]
    _add_to_running_chain(program, rules, drop, builder)

    if _add_to_saved_rules(host, network, rules, builder):
        return
    if drop.position is None:
        _add_to_boot_unit(program, rules, builder)
        return
    message = (
        "The fix to the FORWARD chain will not outlast a reboot: "
        "it is not known what adds the dropping rule."
    )
    advice = "Add the two rules with the comment nodemend to whatever does."
    builder.plan.warn(Code.POD_NETWORK, message, advice, drop.rule)


def _add_to_running_chain(program: str, rules: list[str], drop: Drop, builder: FixBuilder) -> None:
    place = ["-I", "FORWARD", str(drop.position)] if drop.position else ["-A", "FORWARD"]
    for rule in rules:
        words = rule.split()
        builder.add_command(
            run=[program, "-w", *place, *words],
            undo=["sh", "-c", _DELETE_IF_THERE, program, "FORWARD", *words],
            undo_label=f"{program} -D FORWARD {rule}",
        )


def _add_to_boot_unit(program: str, rules: list[str], builder: FixBuilder) -> None:
    lines = []
    for rule in rules:
        script = f"{program} -w -C FORWARD {rule} || {program} -w -A FORWARD {rule}"
        lines.append(f"ExecStart=/bin/sh -c '{script}'")
    builder.add_lines(_UNIT, _UNIT_HEADER, lines)
    builder.add_lines(_UNIT_WANTED, "[Unit]", [f"Wants={_UNIT_NAME}"])


def _add_to_saved_rules(
    host: Host, network: Network, rules: list[str], builder: FixBuilder
) -> bool:
    """Put the rules in the file that is loaded at boot, if that is where the drop comes from."""
    files = builder.plan.files
    for service, path in _SAVED_RULES[network.version].items():
        if not host.is_enabled(service):
            continue
        text = files.lenient_text(path) or ""
        offset = _offset_of_saved_drop(text, network)
        if offset is not None:
            lines = "".join(f"-A FORWARD {rule}\n" for rule in rules)
            files.write(path, text[:offset] + lines + text[offset:])
            return True
    return False


def _offset_of_saved_drop(text: str, network: Network) -> int | None:
    """Return where our rules go in the output of iptables-save, if it has a drop to get past."""
    table = re.search(r"(?ms)^\*filter\s*$.*?^(?=COMMIT)", text)
    if table is None:
        return None
    saved = Ruleset("iptables", re.sub(f"(?m)^{_COUNTERS}", "", table[0]).split("\n"))
    drop = saved.drop("FORWARD", Packet(network, None))
    if drop is None or saved.particular_denial("FORWARD", drop):
        return None
    if drop.position is None:
        return table.end()
    forward_rules = list(re.finditer(rf"(?m)^{_COUNTERS}?-A +FORWARD(?!\S)", table[0]))
    return table.start() + forward_rules[drop.position - 1].start()
