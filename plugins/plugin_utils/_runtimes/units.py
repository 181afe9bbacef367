"""Finding the one `Unit` that speaks for a service in a plan."""

from __future__ import annotations

from ...module_utils._files import Json
from .._core.settings import Settings
from .._planning.daemon import Daemon
from .._planning.plan import Plan
from .._planning.units.unit import Unit
from .selection import is_installed_runtime, runtime_for


def service_question(name: str, settings: Settings) -> Json:
    return {"type": "service", "name": name, "offline": not settings.activate}


def find_daemon(plan: Plan, name: str) -> Daemon | None:
    """A daemon that discovery knows, or else any service. None if the node has no such unit."""
    known = {daemon.id: daemon for daemon in plan.snapshot.daemons}
    if name in known:
        return known[name]
    found = plan.snapshot.ask(service_question(name, plan.settings))
    if not found:
        return None
    return known.get(found["id"]) or Daemon.described_as(found)  # the name may be an alias


def unit_for(plan: Plan, daemon: Daemon) -> Unit:
    return plan.before.remember(("unit", daemon.id), lambda: _new_unit(plan, daemon))


def _new_unit(plan: Plan, daemon: Daemon) -> Unit:
    """Ansible compiles a collection's code anew in each run, so each kind is imported only where it is met."""
    if is_installed_runtime(plan, daemon):
        return runtime_for(plan, daemon)
    if daemon.kind in ("kubelet", "cri-dockerd"):
        from .._planning.units.flags_unit import FlagsUnit

        return FlagsUnit.of(plan, daemon)
    if daemon.kind in ("k3s", "rke2"):
        from .rancher.service import RancherService

        return RancherService(plan, daemon)
    if daemon.id.startswith("snap.microk8s.daemon-"):
        from .microk8s.service import SnapService

        return SnapService(plan, daemon)
    if daemon.id == "NetworkManager.service":
        from .._planning.units.network_manager import NetworkManager

        return NetworkManager(plan, daemon)
    return Unit(plan, daemon)
