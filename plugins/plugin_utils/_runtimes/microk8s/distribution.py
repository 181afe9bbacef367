"""What MicroK8s's Kubernetes does in its own way."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from ..._planning.kubelet import Kubelet
from ..._planning.requests import Change
from ..interface.distribution import Distribution, Program
from .snap import ARGS, Snap, SnapKubelet

if TYPE_CHECKING:
    from ..interface.cluster_network import ClusterNetwork


class Microk8sDistribution(Distribution):
    def own_kubelet(self) -> Kubelet | None:
        return SnapKubelet.find(self.plan.snapshot, self.plan.before)

    def kubelet_flag_change(self, flags: Mapping[str, str], absent: Sequence[str]) -> Change:
        from .args_change import Microk8sArgs  # most runs change no flag

        return Microk8sArgs("kubelet", dict(flags), absent)

    def kubelet_to_try_flags_on(self) -> Program | None:
        snap = Snap(self.plan.before)
        # kubelite cannot be asked, so an unknown flag shows at its restart, which is then undone.
        if snap.is_lite or not self.plan.files.is_changed(f"{ARGS}/kubelet"):
            return None
        return Program(f"{snap.root}/kubelet", snap.version)

    def network(self) -> ClusterNetwork:
        from .network import Microk8sNetwork  # most runs leave the pod network alone

        return Microk8sNetwork(self.plan.before)
