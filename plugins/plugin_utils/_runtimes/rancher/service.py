"""The unit of k3s or RKE2, whether or not it runs a containerd of its own."""

from __future__ import annotations

from ....module_utils._protocol.journal import HealthCheck, ServiceCheck
from ..._planning.draft import Draft
from ..._planning.restart_wishes import Action
from ..._planning.units.unit import Unit
from .options import Options

_STEADY_SECONDS = 2


class RancherUnit(Unit):
    def options(self, files: Draft) -> Options:
        return Options.of(files, self.daemon)

    def config_directories(self) -> list[str]:
        return [f"{self.options(self.plan.before).config}.d"]

    @property
    def serves_api(self) -> bool:
        return self.options(self.plan.before).is_server


class RancherService(RancherUnit):
    """A k3s or RKE2 whose pods run in another runtime, or that runs no pods."""

    def config_files(self, files: Draft) -> list[str]:
        return list(self.options(files).documents)

    @property
    def was_working(self) -> bool:
        return bool(self.daemon.process)

    def health(self, files: Draft, action: Action) -> list[HealthCheck]:
        check: ServiceCheck = {
            "type": "service",
            "unit": self.daemon.id,
            "health_port": self.daemon.health_port,
            "steady": _STEADY_SECONDS,
        }
        return [check]
