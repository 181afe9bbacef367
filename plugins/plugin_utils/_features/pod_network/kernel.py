"""IP forwarding and bridge filtering.

A setting that is on, and that no file turns off, is left alone: kube-proxy or the network plugin
sets it at each start.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from . import sysctls
from .fault import AutomaticFix, Fault
from .fix_builder import FixBuilder
from .host import Host, bridge_sysctl
from .state import NetworkState

_MODULES = "/etc/modules-load.d"
PATHS = (*sysctls.PATHS, _MODULES)

_FORWARDING = {4: "net/ipv4/ip_forward", 6: "net/ipv6/conf/all/forwarding"}
_PLUGINS_OWN_BRIDGES = ("weave", "kube-bridge", "cbr0")


def check_ip_forward(state: NetworkState) -> Iterator[Fault]:
    for version in state.ip_versions:
        key = _FORWARDING[version]
        evidence = sysctls.why_off(state, key)
        if not evidence:
            continue
        values = _values_that_keep_routes(state.host) if version == 6 else {}
        values[key] = "1"
        message = (
            f"IPv{version} forwarding is off, or will be after a reboot, "
            "so pods cannot reach other pods."
        )
        description = "The fix turns it on, now and at boot."
        fix = AutomaticFix(description, partial(sysctls.set_values, state.host, values))
        severity = state.severity_for("pod")
        yield Fault(message=message, evidence=evidence, severity=severity, automatic_fix=fix)


def _values_that_keep_routes(host: Host) -> dict[str, str]:
    """Return the settings under which a kernel that forwards still takes router advertisements.

    By default it ignores them, and drops the routes that they gave.
    """
    interfaces = {route.interface for route in host.routes if route.protocol == "ra"}
    keys = sorted(f"net/ipv6/conf/{interface}/accept_ra" for interface in interfaces)
    return {key: "2" for key in keys if host.sysctls.get(key) == "1"}


def check_br_netfilter(state: NetworkState) -> Iterator[Fault]:
    if not _may_need_br_netfilter(state):
        return
    keys = [bridge_sysctl(version) for version in state.ip_versions]
    reasons = []
    for key in keys:
        reason = sysctls.why_off(state, key)
        if reason:
            reasons.append(reason)
    if not reasons:
        return

    if _lacks_module(state.host):
        reasons = ["br_netfilter is not loaded"]
    message = (
        "Bridged traffic bypasses iptables, or will after a reboot, "
        "so pods cannot rely on services."
    )
    description = "The fix loads br_netfilter and turns its setting on, now and at boot."
    fix = AutomaticFix(description, partial(_filter_bridges, state, keys))
    yield Fault(message=message, evidence="; ".join(reasons), automatic_fix=fix)


def _may_need_br_netfilter(state: NetworkState) -> bool:
    if state.cluster.always_needs_br_netfilter or not state.host.is_live:
        return True
    if state.cni.bridges:
        return True
    return any(bridge in state.host.links for bridge in _PLUGINS_OWN_BRIDGES)


def _lacks_module(host: Host) -> bool:
    return host.is_live and bridge_sysctl(4) not in host.sysctls


def _filter_bridges(state: NetworkState, keys: list[str], builder: FixBuilder) -> None:
    if _lacks_module(state.host):
        builder.add_command(["modprobe", "br_netfilter"], undo=["modprobe", "-r", "br_netfilter"])
    if not _loads_module_at_boot(state):
        builder.add_lines(f"{_MODULES}/nodemend.conf", sysctls.HEADER, ["br_netfilter"])
    sysctls.set_values(state.host, dict.fromkeys(keys, "1"), builder)


def _loads_module_at_boot(state: NetworkState) -> bool:
    for path in state.plan.before.glob(f"{_MODULES}/*.conf"):
        for line in state.read_text(path).split("\n"):
            if line.strip().replace("-", "_") == "br_netfilter":
                return True
    return False
