"""Where containerd and its kubelet do not fit together."""

from __future__ import annotations

from collections.abc import Iterator

from ...._core import tables
from ...._core.catalogue import Code
from ...._core.findings import Finding, Severity
from ...._planning.kubelet import Kubelet
from ..planner import Containerd
from ..schema import RUNC_V2
from . import fixes

_ONLY_UNDER_CGROUP_V2 = "/sys/fs/cgroup/cgroup.controllers"


def version_faults(runtime: Containerd, kubelet: Kubelet) -> Iterator[Finding]:
    if not kubelet.daemon.version:
        return
    evidence = f"kubelet {kubelet.daemon.version}, containerd {runtime.daemon.version}"
    if runtime.version < (1, 6) and kubelet.version >= (1, 25):
        message = "From 1.26 the kubelet speaks only CRI v1, which containerd serves from 1.6."
        if kubelet.version >= (1, 26):
            yield Finding(Code.CRI_NOT_LOADED, "error", message, "Upgrade containerd.", evidence)
        else:
            fix = "Upgrade containerd before the kubelet."
            yield Finding(Code.UPGRADE, "warning", message, fix, evidence)
    elif runtime.version >= (2,) and kubelet.version < (1, 23):
        message = "containerd 2 serves only CRI v1, which the kubelet speaks from 1.23."
        fix = "Upgrade the kubelet, or go back to containerd 1."
        yield Finding(Code.CRI_NOT_LOADED, "error", message, fix, evidence)


def cgroup_driver_fault(runtime: Containerd, of_kubelet: str) -> Finding:
    files = runtime.plan.before
    handler = runtime.default_handler(files)
    key = (*handler, "options", "SystemdCgroup")

    severity: Severity = "error"
    effect = "No pod can start."
    if of_kubelet == "systemd":
        severity = "warning" if files.text_if_readable(_ONLY_UNDER_CGROUP_V2) else "note"
        effect = (
            "Under cgroup v2, pods then restart again and again. Drain the node before the fix."
        )

    message = f"The kubelet's cgroup driver is {of_kubelet}, and containerd's is not. {effect}"
    fix = fixes.set_config(
        {
            fixes.cri_setting(*handler, "runtime_type"): RUNC_V2,
            fixes.cri_setting(*key): of_kubelet == "systemd",
        }
    )
    evidence = f"{runtime.layout.config}: {tables.dotted(key)}"
    return Finding(Code.CGROUP_DRIVER, severity, message, fix, evidence)


def outdated_cgroup_driver(kubelet: Kubelet, of_runtime: str, of_kubelet: str) -> Finding:
    message = (
        f"The kubelet still has the cgroup driver {of_kubelet}, and containerd now has "
        f"{of_runtime}. It asks containerd only when it starts, so pods do not start or stay up."
    )
    fix = f"Drain the node, then run `systemctl restart {kubelet.daemon.id}` on it."
    return Finding(Code.CGROUP_DRIVER, "error", message, fix)
