"""The cri-dockerd inside a k3s that runs with `--docker`. It takes its pause image from k3s's own option."""

from __future__ import annotations

from ... import _names as names
from ..._draft import Draft
from ..._plan import Plan, unit_activation
from ..._snapshot import Daemon
from ..docker.sandbox import CriDockerd
from .options import PAUSE_OPTION, Options


class BundledShim(CriDockerd):
    def __init__(self, plan: Plan, k3s: Daemon) -> None:
        super().__init__(plan, k3s)
        self.pins_image = False  # its version cannot be seen
        self._needs_daemon_reload = False

    def image(self, files: Draft) -> str | None:
        return Options.of(files, self._daemon).get(PAUSE_OPTION)

    @property
    def running_image(self) -> str | None:
        return None

    def set_image(self, image: str) -> None:
        self._registry = names.image(image).registry
        if self.image(self._plan.files) != image:
            self._needs_daemon_reload |= Options.of(self._plan.files, self._daemon).set(PAUSE_OPTION, image)

    def settle(self) -> None:
        plan, daemon, registry = self._plan, self._daemon, self._registry
        if registry is None or not plan.settings.activate:
            return
        before, after = ((self.image(each), self.logins.get(each, registry)) for each in (plan.before, plan.files))
        if before == after:
            return
        if daemon.is_stopped or not daemon.unit:
            plan.is_pending = True
            plan.warn("service-stopped", f"{daemon.id} is stopped and stays stopped, so its settings are not proven.")
            return
        plan.interrupts_control_plane |= Options.of(plan.before, daemon).is_server
        check = {"type": "service", "unit": daemon.id, "health_port": daemon.live.get("health_port"), "steady": 2}
        forward, undo = (
            unit_activation(daemon.unit, "restart", [check], daemon_reload=self._needs_daemon_reload, was_down=was_down)
            for was_down in (False, not daemon.process)
        )
        plan.activate(forward, undo)
