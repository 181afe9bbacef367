"""MicroK8s, as the rest of the collection knows it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....module_utils._discovery.kinds import MICROK8S_DATA
from ..._planning.daemon import Daemon
from ..._planning.kubelet import Kubelet
from ..._planning.plan import Plan
from ..._planning.units.unit import Unit
from ..interface.declaration import Declaration

if TYPE_CHECKING:
    from ..interface.audit import Audit
    from ..interface.distribution import Distribution
    from .planner import Microk8s


class Microk8sDeclaration(Declaration["Microk8s"]):
    name = "microk8s"
    engine = "containerd"
    is_distribution = True
    kubelet_kind = "microk8s-kubelet"
    audit_paths = (f"{MICROK8S_DATA}/args/docker-daemon.json",)

    def runtime(self, plan: Plan, daemon: Daemon, kubelet: Kubelet | None) -> Microk8s:
        from .planner import Microk8s

        return Microk8s(plan, daemon, kubelet)

    def audit(self, runtime: Microk8s) -> Audit[Microk8s]:
        from .audit import Microk8sAudit

        return Microk8sAudit(runtime)

    def distribution(self, plan: Plan, daemon: Daemon) -> Distribution:
        from .distribution import Microk8sDistribution

        return Microk8sDistribution(plan, daemon)

    def other_unit(self, plan: Plan, daemon: Daemon) -> Unit | None:
        if not daemon.id.startswith("snap.microk8s.daemon-"):
            return None
        from .service import SnapService

        return SnapService(plan, daemon)


DECLARATIONS = (Microk8sDeclaration(),)
