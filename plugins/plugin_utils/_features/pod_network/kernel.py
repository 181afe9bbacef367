"""IP forwarding and bridge filtering.

A setting that is on, and that no file turns off, is left alone: kube-proxy or the network plugin sets it at each start.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from ..._planning.draft import Draft
from .survey import Fault, Repair, Survey, bridge_sysctl

# Of two files with one name, the one in the later directory hides the other.
_SYSCTL_DIRECTORIES = (
    "/usr/lib/sysctl.d",
    "/usr/local/lib/sysctl.d",
    "/run/sysctl.d",
    "/etc/sysctl.d",
)
_SYSCTL_CONF = "/etc/sysctl.conf"
_UFW_SYSCTLS = "/etc/ufw/sysctl.conf"
_OUR_SYSCTLS = "/etc/sysctl.d/zz-nodemend.conf"
_MODULES = "/etc/modules-load.d"
PATHS = (*_SYSCTL_DIRECTORIES, _SYSCTL_CONF, _UFW_SYSCTLS, _MODULES)

_HEADER = "# Pod traffic needs these. Written by nodemend."
_FORWARDING = {4: "net/ipv4/ip_forward", 6: "net/ipv6/conf/all/forwarding"}
_ALIASES = {"net/ipv4/conf/all/forwarding": _FORWARDING[4]}
_ASSIGNMENT = re.compile(r"(?m)^[ \t]*-?(net[./][^\s=]+)[ \t]*=[ \t]*(\S+)")


@dataclass(frozen=True)
class _Saved:
    path: str
    value: str
    span: tuple[int, int]


def ip_forward(survey: Survey) -> Iterator[Fault]:
    for version in survey.versions:
        key = _FORWARDING[version]
        if evidence := _off(survey, key):
            wanted = {**(_keep_default_route(survey) if version == 6 else {}), key: "1"}
            message = f"IPv{version} forwarding is off, or will be after a reboot, so pods cannot reach other pods."
            remedy = "The fix turns it on, now and at boot."
            yield Fault(
                message, evidence, remedy, partial(_set, survey, wanted), survey.severity("pod")
            )


def _keep_default_route(survey: Survey) -> dict[str, str]:
    """A kernel that forwards ignores router advertisements unless told otherwise, and drops the routes they gave."""
    advertised = {route.get("dev") for route in survey.host.routes if route.get("proto") == "ra"}
    keys = sorted(f"net/ipv6/conf/{interface}/accept_ra" for interface in advertised)
    return {key: "2" for key in keys if survey.host.sysctls.get(key) == "1"}


def br_netfilter(survey: Survey) -> Iterator[Fault]:
    """MicroK8s needs it even with Calico, which has no bridge: without it, some releases fall back to a bad proxy."""
    bridged = survey.cni.bridges or {"weave", "kube-bridge", "cbr0"} & set(survey.host.links)
    if not (bridged or survey.is_microk8s or not survey.host.is_live):
        return
    keys = [bridge_sysctl(version) for version in survey.versions]
    is_loaded = bridge_sysctl(4) in survey.host.sysctls
    if evidence := "; ".join(filter(None, (_off(survey, key) for key in keys))):
        message = "Bridged traffic bypasses iptables, or will after a reboot, so pods cannot rely on services."
        if survey.host.is_live and not is_loaded:
            evidence = "br_netfilter is not loaded"
        remedy = "The fix loads br_netfilter and turns its setting on, now and at boot."
        yield Fault(message, evidence, remedy, partial(_filter_bridges, survey, keys, is_loaded))


def _filter_bridges(survey: Survey, keys: list[str], is_loaded: bool, repair: Repair) -> None:
    if survey.host.is_live and not is_loaded:
        repair.run(["modprobe", "br_netfilter"], ["modprobe", "-r", "br_netfilter"])
    listed = (
        survey.text(path).split("\n") for path in survey.plan.before.glob(f"{_MODULES}/*.conf")
    )
    if not any(
        line.strip().replace("-", "_") == "br_netfilter" for lines in listed for line in lines
    ):
        repair.add_lines(f"{_MODULES}/nodemend.conf", _HEADER, ["br_netfilter"])
    _set(survey, dict.fromkeys(keys, "1"), repair)


def _off(survey: Survey, key: str) -> str | None:
    winners = [_saved(survey.plan.before, key, last) for last in _last_files(survey)]
    if off := next((saved for saved in winners if saved and saved.value == "0"), None):
        return f"{off.path} sets {_spelt(key)} to 0"
    if not survey.host.is_live:
        return None if any(winners) else f"no file sets {_spelt(key)}"
    return f"{_spelt(key)} is 0" if survey.host.sysctls.get(key, "0") == "0" else None


def _last_files(survey: Survey) -> list[list[str]]:
    """What is read after the directories: by `sysctl --system`, and by systemd, which knows no sysctl.conf."""
    ufw = [_UFW_SYSCTLS] if any(ruleset.has_ufw for ruleset in survey.host.rulesets) else []
    return [[_SYSCTL_CONF, *ufw], ufw]


def _saved(files: Draft, key: str, last: list[str]) -> _Saved | None:
    """The assignment that wins."""
    by_name = {
        posixpath.basename(path): path
        for each in _SYSCTL_DIRECTORIES
        for path in files.glob(f"{each}/*.conf")
    }
    found = None
    for path in [*(by_name[name] for name in sorted(by_name)), *last]:
        for match in _ASSIGNMENT.finditer(files.text_if_readable(path)):
            name = (
                match[1]
                if match[1].startswith("net/")
                else match[1].translate(str.maketrans("./", "/."))
            )
            if _ALIASES.get(name, name) == key:
                found = _Saved(path, match[2], match.span(2))
    return found


def _set(survey: Survey, wanted: dict[str, str], repair: Repair) -> None:
    for key, value in wanted.items():
        now = survey.host.sysctls.get(key, "0")
        if survey.host.is_live and now != value:
            repair.run(
                ["sysctl", "-w", f"{_spelt(key)}={value}"],
                ["sysctl", "-e", "-w", f"{_spelt(key)}={now}"],
            )
        for last in _last_files(survey):
            _save(key, value, _saved(repair.plan.files, key, last), repair)


def _save(key: str, value: str, saved: _Saved | None, repair: Repair) -> None:
    if saved and saved.value == value:
        return
    if saved and saved.path.startswith("/etc/"):
        text = repair.plan.files.lenient_text(saved.path) or ""
        repair.plan.files.write(saved.path, text[: saved.span[0]] + value + text[saved.span[1] :])
    else:
        repair.add_lines(_OUR_SYSCTLS, _HEADER, [f"{_spelt(key)} = {value}"])


def _spelt(key: str) -> str:
    """With dots, unless an interface's name has one."""
    return key if "." in key else key.replace("/", ".")
