"""The cri-dockerd inside a k3s that runs with `--docker`. It takes its pause image from k3s's own option."""

from __future__ import annotations

from ..._core import names
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft
from ..._planning.plan import Plan
from ..docker.sandbox import CriDockerd
from ..units import unit_for
from .options import PAUSE_OPTION, Options


class BundledShim(CriDockerd):
    def __init__(self, plan: Plan, k3s: Daemon) -> None:
        super().__init__(plan, k3s)
        self.pins_image = False  # its version cannot be seen

    def image(self, files: Draft) -> str | None:
        return Options.of(files, self._daemon).get(PAUSE_OPTION)

    @property
    def running_image(self) -> str | None:
        return None

    def set_image(self, image: str) -> None:
        self._registry = names.image(image).registry
        if self.image(self._plan.files) != image:
            k3s = unit_for(self._plan, self._daemon)
            k3s.needs_daemon_reload |= Options.of(self._plan.files, self._daemon).set(
                PAUSE_OPTION, image
            )
            self._plan.restarts.want(k3s.daemon, "restart")
