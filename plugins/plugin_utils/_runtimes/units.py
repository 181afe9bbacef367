"""Finding the one `Unit` that speaks for a service in a plan."""

from __future__ import annotations

from ...module_utils._protocol.questions import ServiceQuestion
from .._core.settings import Settings
from .._planning.daemon import Daemon
from .._planning.plan import Plan
from .._planning.units.unit import Unit
from . import in_use
from .selection import runtime_for
from .table import declarations, runtime_names


def service_question(name: str, settings: Settings) -> ServiceQuestion:
    return {"type": "service", "name": name, "offline": not settings.activate}


def find_daemon(plan: Plan, name: str) -> Daemon | None:
    """Return a daemon that discovery knows, or else any service that has this unit."""
    discovered = {daemon.id: daemon for daemon in plan.snapshot.daemons}
    if name in discovered:
        return discovered[name]
    facts = plan.snapshot.ask(service_question(name, plan.settings))
    if facts is None:
        return None
    if facts["id"] in discovered:  # the name was an alias
        return discovered[facts["id"]]
    return Daemon.described_as(facts)


def unit_for(plan: Plan, daemon: Daemon) -> Unit:
    return plan.before.remember(("unit", daemon.id), lambda: _new_unit(plan, daemon))


def _new_unit(plan: Plan, daemon: Daemon) -> Unit:
    if daemon.kind in runtime_names() and daemon in in_use.installed(plan):
        return runtime_for(plan, daemon)
    for declaration in declarations():
        unit = declaration.other_unit(plan, daemon)
        if unit:
            return unit
    # Most runs need neither of these, and Ansible compiles whatever is imported.
    if daemon.kind == "kubelet":
        from .._planning.units.kubelet_unit import KubeletUnit

        return KubeletUnit.of(plan, daemon)
    if daemon.id == "NetworkManager.service":
        from .._planning.units.network_manager import NetworkManager

        return NetworkManager(plan, daemon)
    return Unit(plan, daemon)
