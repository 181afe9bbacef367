"""k3s and RKE2, as the rest of the collection knows them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....module_utils._protocol.daemons import DaemonKind
from ..._planning.daemon import Daemon
from ..._planning.kubelet import Kubelet
from ..._planning.plan import Plan
from ..._planning.units.unit import Unit
from ..interface.daemon_kinds import daemon_kind, kubelet_login_files
from ..interface.declaration import Declaration
from .lookalikes import LOOKALIKE_PATHS

if TYPE_CHECKING:
    from ..interface.audit import Audit
    from ..interface.distribution import Distribution
    from .planner import Rancher


def _daemon_kind(name: str, units: list[str]) -> DaemonKind:
    return daemon_kind(
        name,
        units=units,
        binaries=[name],
        api="cri",
        socket="/run/k3s/containerd/containerd.sock",
        paths=[
            # Not all of /etc/rancher, which holds the cluster administrator's key.
            f"/etc/rancher/{name}/config.yaml",
            f"/etc/rancher/{name}/config.yaml.d",
            f"/etc/rancher/{name}/registries.yaml",
            f"/etc/rancher/{name}/registry-tls",
            f"/var/lib/rancher/{name}/agent/etc/containerd",
            *kubelet_login_files("/var/lib/kubelet", f"/var/lib/rancher/{name}/server"),
        ],
        runs_kubelet=True,
        reports_other_version=True,  # its containerd's
    )


class _RancherDeclaration(Declaration["Rancher"]):
    engine = "containerd"
    is_distribution = True
    audit_paths = LOOKALIKE_PATHS

    def audit(self, runtime: Rancher) -> Audit[Rancher]:
        from .audit import RancherAudit

        return RancherAudit(runtime)

    def distribution(self, plan: Plan, daemon: Daemon) -> Distribution:
        from .distribution import RancherDistribution

        return RancherDistribution(plan, daemon)

    def other_unit(self, plan: Plan, daemon: Daemon) -> Unit | None:
        """One whose pods run in another runtime, or that has none, is a service like any other."""
        if daemon.kind != self.name:
            return None
        from .service import RancherService

        return RancherService(plan, daemon)


class K3sDeclaration(_RancherDeclaration):
    name = "k3s"
    daemon_kinds = (_daemon_kind("k3s", ["k3s.service", "k3s-agent.service"]),)
    kubelet_kind = "k3s"
    cni_directories = ("/var/lib/rancher/k3s/agent/etc/cni/net.d",)

    def runtime(self, plan: Plan, daemon: Daemon, kubelet: Kubelet | None) -> Rancher:
        from .planner import K3s

        return K3s(plan, daemon, kubelet)


class Rke2Declaration(_RancherDeclaration):
    name = "rke2"
    daemon_kinds = (_daemon_kind("rke2", ["rke2-server.service", "rke2-agent.service"]),)
    kubelet_kind = "rke2"

    def runtime(self, plan: Plan, daemon: Daemon, kubelet: Kubelet | None) -> Rancher:
        from .planner import Rke2

        return Rke2(plan, daemon, kubelet)


DECLARATIONS = (K3sDeclaration(), Rke2Declaration())
