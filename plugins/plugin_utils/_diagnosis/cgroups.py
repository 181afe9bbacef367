"""The kubelet and its runtime must use the same cgroup driver."""

from __future__ import annotations

from collections.abc import Iterator

from .._core import tables
from .._core.catalogue import Code
from .._core.findings import Finding, Severity
from .._guards.cgroup_drivers import disagreement
from .._planning.kubelet import DOCKERSHIM
from .._runtimes.containerd import schema
from .._runtimes.containerd.planner import RUNC_V2, Containerd
from .._runtimes.interface.runtime import Runtime
from . import remedies

_ONLY_UNDER_V2 = "/sys/fs/cgroup/cgroup.controllers"
PATHS = (_ONLY_UNDER_V2,)


def audit(runtime: Runtime) -> Iterator[Finding]:
    kubelet = runtime.kubelet
    found = disagreement(runtime, runtime.plan.before, kubelet) if kubelet else None
    if found and isinstance(runtime, Containerd):
        yield from _of_containerd(runtime, found.of_kubelet)
    elif found and kubelet and kubelet.endpoint == DOCKERSHIM:
        driver = found.of_runtime
        message = f"The kubelet cannot start: its cgroup driver is {found.of_kubelet}, and Docker's is {driver}."
        yield Finding(
            Code.CGROUP_DRIVER,
            "error",
            message,
            f"Set the kubelet's cgroupDriver to {driver}, and restart it.",
        )


def _of_containerd(runtime: Containerd, wanted: str) -> Iterator[Finding]:
    handler = runtime.default_handler(runtime.plan.before)
    key = (*handler, "options", "SystemdCgroup")
    severity: Severity = "error"
    effect = "No pod can start."
    if wanted == "systemd":
        severity = "warning" if runtime.plan.before.text_if_readable(_ONLY_UNDER_V2) else "note"
        effect = (
            "Under cgroup v2, pods then restart again and again. Drain the node before the fix."
        )
    settings = {(*handler, "runtime_type"): RUNC_V2, key: wanted == "systemd"}
    remedy = remedies.set_containerd(
        runtime, {tables.dotted(schema.spell(2, each)): value for each, value in settings.items()}
    )
    message = f"The kubelet's cgroup driver is {wanted}, and containerd's is not. {effect}"
    yield remedy.given_to(
        Finding(
            Code.CGROUP_DRIVER,
            severity,
            message,
            evidence=f"{runtime.layout.config}: {tables.dotted(key)}",
        )
    )
