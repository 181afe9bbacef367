"""Whether a kubelet and its runtime still fit together, once either or both are upgraded."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..._core.upgrade_breaks import Break
from ..._core.versions import Version
from ..._planning.kubelet import PAUSE_FLAG, Kubelet
from ..._runtimes.interface.runtime import Runtime


class Pair(NamedTuple):
    containerd: Version
    kubelet: Version

    @property
    def misfit(self) -> Break | None:
        if self.containerd < (1, 6) and self.kubelet >= (1, 26):
            what = "the kubelet does not start, since it speaks only CRI v1"
            return Break(what, "Upgrade containerd to 1.6 or later first.")
        if self.containerd >= (2,) and self.kubelet < (1, 23):
            what = "the kubelet loses its runtime, which no longer speaks CRI v1alpha2"
            return Break(what, "Upgrade the kubelet to 1.23 or later first.")
        return None


def order_of_upgrades(now: Pair, then: Pair) -> str:
    """Return a sentence, if the node works with both new versions but not with one alone."""
    if then.misfit:
        return ""
    containerd_alone = now._replace(containerd=then.containerd).misfit
    kubelet_alone = now._replace(kubelet=then.kubelet).misfit
    if containerd_alone and kubelet_alone:
        return "Upgrade both at once, since neither works with the other's old version."
    if containerd_alone:
        return "Upgrade the kubelet first."
    return "Upgrade containerd first." if kubelet_alone else ""


def pair_breaks(
    runtime: Runtime, kubelet: Kubelet, later: Kubelet, now: Pair, then: Pair
) -> Iterator[Break]:
    """`later` has the settings of `kubelet`, and the version that it is to get."""
    if then.misfit:
        yield then.misfit
    elif now.containerd < (1, 6) and then.containerd >= (2,) and now.kubelet == then.kubelet:
        what = (
            "the kubelet loses its runtime until it restarts, since it has settled on CRI v1alpha2"
        )
        yield Break(what, "Restart the kubelet right after containerd's upgrade.")
    if then.containerd < (2,) and then.kubelet >= (1, 36):
        what = "containerd 1 is no longer supported, and Kubernetes plans to refuse it from 1.38"
        yield Break(what, "Upgrade containerd to 2.2 or later.", effect="may_break")

    follows_now = kubelet.asks_for_cgroup_driver and now.containerd >= (2,)
    follows_then = later.asks_for_cgroup_driver and then.containerd >= (2,)
    driver = runtime.cgroup_driver(runtime.plan.before)
    if follows_then and not follows_now and driver not in (None, kubelet.cgroup_driver):
        what = f"the kubelet takes the cgroup driver {driver} from containerd, and its pods restart"
        steps = "Drain the node for the upgrade."
        yield Break(what, steps, f"It has {kubelet.cgroup_driver} now.", "differs")

    loses_shield = PAUSE_FLAG in kubelet.flags and now.kubelet < (1, 29) <= then.kubelet
    if loses_shield and now.containerd == then.containerd and not runtime.pins_sandbox_image:
        what = f"--{PAUSE_FLAG} no longer keeps the pause image from garbage collection"
        yield Break(what, "Upgrade containerd to 1.7.3 or later, which pins it.", effect="differs")


def other_runtime_breaks(runtime: Runtime, now: Version, then: Version) -> Iterator[Break]:
    if now < (1, 26) <= then:
        what = f"the kubelet speaks only CRI v1, which an older {runtime.name} may not serve"
        steps = "Check that CRI-O is 1.26 or later, or cri-dockerd 0.3 or later."
        yield Break(what, steps, effect="may_break")
