"""NetworkManager, which can take Calico's interfaces for its own and remove their routes."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterator

from ..._planning.units.network_manager import DROP_IN_DIRECTORY, MAIN_FILE
from ..._runtimes.units import find_daemon
from .fault import AutomaticFix, Fault
from .fix_builder import FixBuilder
from .state import NetworkState

_DROP_IN = f"{DROP_IN_DIRECTORY}/zz-nodemend.conf"
PATHS = (DROP_IN_DIRECTORY, MAIN_FILE)

_HEADER = "# Calico manages its own interfaces. Written by nodemend."
_CALICO = ("cali*", "tunl*", "vxlan.calico", "vxlan-v6.calico", "wireguard.cali", "wg-v6.cali")
# `+=` adds to whatever the other files list.
_SETTING = "unmanaged-devices+=" + ";".join(f"interface-name:{pattern}" for pattern in _CALICO)


def check_network_manager(state: NetworkState) -> Iterator[Fault]:
    managed = _managed_calico_devices(state)
    if not managed:
        return
    message = "NetworkManager manages Calico's interfaces, and may remove their routes."
    evidence = ", ".join(sorted(managed)[:5])
    if _SETTING in state.read_text(_DROP_IN):
        advice = (
            f"{_DROP_IN} is not in force. "
            "Reload NetworkManager, or see `NetworkManager --print-config`."
        )
        yield Fault(message=message, evidence=evidence, advice=advice)
        return
    only_watches = all("externally" in status for status in managed.values())
    yield Fault(
        message=message,
        evidence=evidence,
        severity="note" if only_watches else "warning",
        automatic_fix=AutomaticFix("The fix marks them as unmanaged, and reloads it.", _unmanage),
    )


def _managed_calico_devices(state: NetworkState) -> dict[str, str]:
    """Return the status that nmcli gives to each, by the interface's name."""
    devices = re.findall(r"(?m)^([^:\n]+):(.*)", state.host.printed.get("devices", ""))
    uses_calico = "calico" in state.cni.types or any("cali" in name for name, _status in devices)
    if not uses_calico:
        return {}
    managed = {}
    for name, status in devices:
        is_calicos = any(fnmatch.fnmatchcase(name, pattern) for pattern in _CALICO)
        if is_calicos and status != "unmanaged":
            managed[name] = status
    return managed


def _unmanage(builder: FixBuilder) -> None:
    builder.add_lines(_DROP_IN, _HEADER, ["[keyfile]", _SETTING])
    daemon = find_daemon(builder.plan, "NetworkManager.service")
    if daemon:
        builder.plan.restarts.want(daemon, "reload")
