"""NetworkManager, which can take Calico's interfaces for its own and remove their routes."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterator

from ..._planning.units.network_manager import DROP_IN_DIRECTORY, MAIN_FILE
from ..._runtimes.units import find_daemon
from .survey import Fault, Repair, Survey

_DROP_IN = f"{DROP_IN_DIRECTORY}/zz-nodemend.conf"
PATHS = (DROP_IN_DIRECTORY, MAIN_FILE)

_CALICO = ("cali*", "tunl*", "vxlan.calico", "vxlan-v6.calico", "wireguard.cali", "wg-v6.cali")
# `+=` adds to whatever the other files list.
_SETTING = "unmanaged-devices+=" + ";".join(f"interface-name:{pattern}" for pattern in _CALICO)


def network_manager(survey: Survey) -> Iterator[Fault]:
    devices = re.findall(r"(?m)^([^:\n]+):(.*)", survey.host.printed.get("devices", ""))
    uses_calico = "calico" in survey.cni.types or any("cali" in name for name, _state in devices)
    taken = {
        name: state
        for name, state in devices
        if state != "unmanaged" and any(fnmatch.fnmatchcase(name, pattern) for pattern in _CALICO)
    }
    if not (uses_calico and taken):
        return
    message = "NetworkManager manages Calico's interfaces, and may remove their routes."
    evidence = ", ".join(sorted(taken)[:5])
    if _SETTING in survey.text(_DROP_IN):
        advice = f"{_DROP_IN} is not in force. Reload NetworkManager, or see `NetworkManager --print-config`."
        yield Fault(message, evidence, advice)
        return
    only_watches = all("externally" in state for state in taken.values())
    remedy = "The fix marks them as unmanaged, and reloads it."
    yield Fault(message, evidence, remedy, _unmanage, "note" if only_watches else "warning")


def _unmanage(repair: Repair) -> None:
    repair.add_lines(
        _DROP_IN,
        "# Calico manages its own interfaces. Written by nodemend.",
        ["[keyfile]", _SETTING],
    )
    if daemon := find_daemon(repair.plan, "NetworkManager.service"):
        repair.plan.restarts.want(daemon, "reload")
