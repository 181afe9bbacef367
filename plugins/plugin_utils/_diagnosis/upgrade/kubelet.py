"""What a later kubelet would reject among the settings of this one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from ..._core import tables
from ..._core.fixes import RunPlaybook
from ..._core.upgrade_breaks import Break
from ..._core.upgrade_targets import Target
from ..._core.versions import Version
from ..._planning.cgroups import has_cgroup_v2
from ..._planning.kubelet import DOCKERSHIM, PAUSE_FLAG, Kubelet
from ..._planning.plan import Plan
from ..._runtimes.interface.kubelet_startup import KubeletStartup, removed_in
from ..._runtimes.interface.startup import Setting, find
from . import gates

_RENAMED: dict[str, tuple[Version, str]] = {
    "experimental-bootstrap-kubeconfig": ((1, 23), "bootstrap-kubeconfig"),
    "experimental-kernel-memcg-notification": ((1, 25), "kernel-memcg-notification"),
}
# Taking one of these away changes what the node does, so a person must find its successor.
_NEEDS_A_SUCCESSOR: dict[str, tuple[Version, str]] = {
    "bootstrap-checkpoint-path": ((1, 20), "Run the pods that it kept as static pods"),
    "seccomp-profile-root": ((1, 23), "Move the profiles to seccomp/ in the kubelet's root"),
    "dynamic-config-dir": ((1, 24), "Put the settings that it fetched in the config file"),
    "azure-container-registry-config": ((1, 30), "Set up Azure's credential provider"),
    "register-schedulable": ((1, 34), "Use --register-with-taints if it is false"),
}
# The first version without each. From 1.29 they are off, unless a gate says otherwise.
_CLOUDS_GONE_IN: dict[str, Version] = {
    "openstack": (1, 26),
    "aws": (1, 27),
    "azure": (1, 30),
    "vsphere": (1, 30),
}


def kubelet_breaks(plan: Plan, kubelet: Kubelet, target: Target) -> Iterator[Break]:
    """`kubelet` is the running one, as it would start again."""
    flags = KubeletStartup(plan, kubelet.daemon).flags()
    yield from _dockershim(kubelet, target)
    for flag in flags:
        yield from _flag_breaks(kubelet, flag, target)
    yield from gates.gate_breaks(plan, kubelet, target)
    yield from _cgroup_v1(plan, kubelet, target)
    yield from _swap(plan, kubelet, target)
    yield from _cloud_provider(kubelet, flags, target)


def _set_flags(flags: dict[str, Any]) -> RunPlaybook:
    return RunPlaybook("apply", {"kubelet_flags": flags})


def _set_key(key: tables.Key, value: object) -> RunPlaybook:
    config: dict[str, Any] = {}
    tables.put(config, key, value)
    return RunPlaybook("apply", {"kubelet_config": config})


def _dockershim(kubelet: Kubelet, target: Target) -> Iterator[Break]:
    if kubelet.endpoint == DOCKERSHIM and target.version >= (1, 24):
        steps = "Drain the node, and move its kubelet to containerd or to cri-dockerd first."
        yield Break("the kubelet cannot use Docker, since dockershim is gone", steps)


def _flag_breaks(kubelet: Kubelet, flag: Setting, target: Target) -> Iterator[Break]:
    name = flag.key[0]
    since = removed_in(flag)
    remedy: RunPlaybook | None = _set_flags({name: None})
    steps = "Take it out."
    if name in _RENAMED:
        since, successor = _RENAMED[name]
        remedy = _set_flags({name: None, successor: flag.value or "true"})
        steps = f"Call it --{successor}."
    elif name in _NEEDS_A_SUCCESSOR:
        since, advice = _NEEDS_A_SUCCESSOR[name]
        if (name, flag.value or "true") != ("register-schedulable", "true"):
            remedy, steps = None, f"{advice}, and take the flag out."
    elif _is_needed(kubelet, name):
        remedy, steps = None, gates.AT_THE_UPGRADE
    if since and target.version >= since:
        what = f"the kubelet does not start, since {flag.name} is gone"
        yield Break(what, steps, str(flag.place), remedy=remedy)


def _is_needed(kubelet: Kubelet, flag: str) -> bool:
    if flag == "container-runtime":
        return kubelet.version < (1, 24)  # without it, it would use Docker
    if flag == PAUSE_FLAG:
        return kubelet.version < (1, 29)  # it keeps the image from garbage collection
    if flag == "cloud-config":
        return _in_tree_cloud(kubelet) is not None
    is_for_dockershim = flag.startswith(("network-", "cni-", "docker", "image-pull-", "non-masq"))
    return kubelet.endpoint == DOCKERSHIM and (is_for_dockershim or "dockershim" in flag)


def _cgroup_v1(plan: Plan, kubelet: Kubelet, target: Target) -> Iterator[Break]:
    is_stated = "fail-cgroupv1" in kubelet.flags or "failCgroupV1" in kubelet.config
    if target.version < (1, 35) or is_stated or has_cgroup_v2(plan.before):
        return
    steps = "Boot with systemd.unified_cgroup_hierarchy=1, or set failCgroupV1 to false from 1.31."
    yield Break(
        "the kubelet does not start on cgroup v1, unless failCgroupV1 is false",
        steps,
        gates.place_of_key(kubelet),
        remedy=_set_key(("failCgroupV1",), value=False) if kubelet.version >= (1, 31) else None,
    )


def _swap(plan: Plan, kubelet: Kubelet, target: Target) -> Iterator[Break]:
    key = ("memorySwap", "swapBehavior")
    behaviour = tables.get(kubelet.config, key)
    # All that is left is LimitedSwap, and that needs cgroup v2.
    usable = "LimitedSwap" if has_cgroup_v2(plan.before) else None
    is_rejected = behaviour in ("UnlimitedSwap", "LimitedSwap") and behaviour != usable
    if is_rejected and kubelet.version < (1, 30) <= target.version:
        yield Break(
            f"the kubelet does not start, since it rejects the swapBehavior {behaviour} here",
            "Set it to LimitedSwap on cgroup v2, and take it out on cgroup v1.",
            gates.place_of_key(kubelet),
            remedy=_set_key(key, usable),
        )


def _in_tree_cloud(kubelet: Kubelet) -> str | None:
    name = kubelet.flags.get("cloud-provider")
    return name if name and name != "external" else None


def _cloud_provider(kubelet: Kubelet, flags: Sequence[Setting], target: Target) -> Iterator[Break]:
    cloud = _in_tree_cloud(kubelet)
    if cloud is None:
        return
    is_kept_on = gates.gates_of(kubelet).get("DisableCloudProviders") is False
    since = min(_CLOUDS_GONE_IN.get(cloud, (1, 31)), (1, 31) if is_kept_on else (1, 29))
    if target.version >= since:
        flag = find(flags, "cloud-provider", is_flag=True)
        yield Break(
            "the kubelet does not start, since its built-in cloud provider is gone",
            "Run that cloud's controller manager and CSI driver, and set the flag to external.",
            f"{flag.place}: {cloud}" if flag else cloud,
        )
