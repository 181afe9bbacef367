"""A kubelet that starts admits its running pods afresh, and stops those that no longer fit or are not its own."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..._core.disruptions import Disruption
from ..kubelet import Kubelet
from ..snapshot import Snapshot

# By flag: the key in the config file, and the default. Any change of these can cost a pod.
_FIXED = {
    "pod-manifest-path": ("staticPodPath", ""),
    "manifest-url": ("staticPodURL", ""),
    "cgroup-driver": ("cgroupDriver", "cgroupfs"),
    "cgroup-root": ("cgroupRoot", "/"),
    "cgroups-per-qos": ("cgroupsPerQOS", "true"),
    "cpu-manager-policy": ("cpuManagerPolicy", "none"),
    "memory-manager-policy": ("memoryManagerPolicy", "None"),
    "topology-manager-policy": ("topologyManagerPolicy", "none"),
    "topology-manager-scope": ("topologyManagerScope", "container"),
    "reserved-cpus": ("reservedSystemCPUs", ""),
    "kubeconfig": ("", ""),
    "docker-endpoint": ("", "unix:///var/run/docker.sock"),
}
# With none of these a kubelet has no such pods, so a first one takes nothing away.
_SOURCES = ("pod-manifest-path", "manifest-url", "kubeconfig")
# What these hold back is not there for pods.
_HELD_BACK = {
    "kube-reserved": ("kubeReserved", ""),
    "system-reserved": ("systemReserved", ""),
    "eviction-soft": ("evictionSoft", ""),
    "eviction-hard": (
        "evictionHard",
        "memory.available<100Mi,nodefs.available<10%,nodefs.inodesFree<5%,imagefs.available<15%,imagefs.inodesFree<5%",
    ),
}
_DEFAULT_MAX_PODS = 110
_QUANTITY = re.compile(r"(\d+(?:\.\d+)?)([a-zA-Z]{0,2}|%)")
_FACTORS = {"": 1, "%": 1, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_FACTORS |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}


@dataclass(frozen=True)
class DisplacesPods(Disruption):
    unit: str
    flags: tuple[str, ...]

    def describe(self) -> str:
        return f"{self.unit} may stop running pods when it restarts with another --{', --'.join(self.flags)}"

    def way_out(self) -> str:
        return "Drain the node first."


def displaced_pods(snapshot: Snapshot, old: Kubelet, new: Kubelet) -> list[Disruption]:
    """A pod has at least one container, so the containers are an upper bound for the pods."""
    containers = max((daemon.containers for daemon in snapshot.daemons), default=0)
    if not containers:
        return []
    flags = (*_other_identity(old, new, snapshot.hostname), *_less_room(old, new, containers))
    return [DisplacesPods(old.daemon.id, flags)] if flags else []


def _other_identity(old: Kubelet, new: Kubelet, hostname: str) -> Iterator[str]:
    for flag, (key, default) in {**_FIXED, "hostname-override": ("", hostname)}.items():
        before, after = (
            _text(kubelet, flag, key, default).rstrip("/").lower() for kubelet in (old, new)
        )
        if before != after and (before or flag not in _SOURCES):
            yield flag
    if old.root != new.root:
        yield "root-dir"
    if old.endpoint != new.endpoint:
        yield "container-runtime-endpoint"


def _less_room(old: Kubelet, new: Kubelet, containers: int) -> Iterator[str]:
    before, after = (
        _number(kubelet, "max-pods", "maxPods", _DEFAULT_MAX_PODS) for kubelet in (old, new)
    )
    if after < min(before, containers):
        yield "max-pods"
    before, after = (
        _number(kubelet, "pods-per-core", "podsPerCore", 0) or containers for kubelet in (old, new)
    )
    if after < min(before, containers):
        yield "pods-per-core"
    for flag, (key, default) in _HELD_BACK.items():
        held, to_hold = (_amounts(kubelet.setting(flag, key) or default) for kubelet in (old, new))
        if any(_is_more(amount, held.get(resource, "0")) for resource, amount in to_hold.items()):
            yield flag
    if _sysctls(old) - _sysctls(new):
        yield "allowed-unsafe-sysctls"


def _text(kubelet: Kubelet, flag: str, key: str, default: str) -> str:
    value = kubelet.flags.get(flag) if flag in kubelet.flags else kubelet.config.get(key)
    return default if value in (None, "") else str(value)


def _number(kubelet: Kubelet, flag: str, key: str, default: int) -> int:
    """A kubelet does not start with what is not a number, and then stops no pod."""
    text = _text(kubelet, flag, key, "")
    return int(text) if text.isdecimal() else default


def _amounts(value: Any) -> dict[str, str]:
    """From a config file's mapping, or a flag such as `cpu=100m,memory=1Gi` or `memory.available<1Gi`."""
    if isinstance(value, Mapping):
        return {str(resource): str(amount) for resource, amount in value.items()}
    return dict(re.findall(r"([\w.-]+)\s*[=<]\s*([^,\s]+)", str(value)))


def _is_more(new: str, old: str) -> bool:
    """True also where the two cannot be compared, such as a size and a percentage."""
    first, second = _QUANTITY.fullmatch(new), _QUANTITY.fullmatch(old)
    if first and not float(first[1]):
        return False
    if not (first and second and {first[2], second[2]} <= _FACTORS.keys()) or (first[2] == "%") != (
        second[2] == "%"
    ):
        return new != old
    return float(first[1]) * _FACTORS[first[2]] > float(second[1]) * _FACTORS[second[2]]


def _sysctls(kubelet: Kubelet) -> set[str]:
    value = kubelet.setting("allowed-unsafe-sysctls", "allowedUnsafeSysctls") or ()
    return set(map(str, value)) if isinstance(value, (list, tuple)) else set(str(value).split(","))
