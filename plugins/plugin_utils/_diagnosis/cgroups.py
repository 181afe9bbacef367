"""The kubelet and its runtime must use the same cgroup driver."""

from __future__ import annotations

from collections.abc import Iterator

from .. import _tables as tables
from .._findings import Finding, Severity
from .._kubelet import DOCKERSHIM
from .._runtimes.base import Runtime
from .._runtimes.containerd import schema
from .._runtimes.containerd.planner import Containerd
from . import remedies
from .strays import text_of

CODE = "cgroup-driver"
_ONLY_UNDER_V2 = "/sys/fs/cgroup/cgroup.controllers"
PATHS = (_ONLY_UNDER_V2,)

_RUNC_V2 = "io.containerd.runc.v2"


def audit(runtime: Runtime) -> Iterator[Finding]:
    """Distributions that bring both set both."""
    kubelet = runtime.kubelet
    if not kubelet or kubelet.daemon.kind != "kubelet" or not kubelet.is_configured or kubelet.daemon.is_stopped:
        return
    wanted = str(kubelet.setting("cgroup-driver", "cgroupDriver") or "cgroupfs")
    is_asked_for = kubelet.version >= (1, 31) and runtime.engine == "containerd" and runtime.version >= (2,)
    if isinstance(runtime, Containerd) and not is_asked_for:
        yield from _of_containerd(runtime, wanted)
    elif kubelet.endpoint == DOCKERSHIM:
        found = runtime.daemon.live.get("config", {}).get("exec-opts")
        if found and found != wanted:
            message = f"The kubelet cannot start: its cgroup driver is {wanted}, and Docker's is {found}."
            yield Finding(CODE, "error", message, f"Set the kubelet's cgroupDriver to {found}, and restart it.")


def _of_containerd(runtime: Containerd, wanted: str) -> Iterator[Finding]:
    config = runtime.read(runtime.plan.before).config
    handler = ("containerd", "runtimes", str(config.get(("containerd", "default_runtime_name")) or "runc"))
    key = (*handler, "options", "SystemdCgroup")
    is_modelled = config.binary >= (1, 4) and (config.get((*handler, "runtime_type")) or _RUNC_V2) == _RUNC_V2
    if not is_modelled or config.get(("systemd_cgroup",)) or bool(config.get(key)) == (wanted == "systemd"):
        return
    severity: Severity = "error"
    effect = "No pod can start."
    if wanted == "systemd":
        severity = "warning" if text_of(runtime.plan.before, _ONLY_UNDER_V2) else "note"
        effect = "Under cgroup v2, pods then restart again and again. Drain the node before the fix."
    settings = {(*handler, "runtime_type"): _RUNC_V2, key: wanted == "systemd"}
    remedy = remedies.set_containerd(
        runtime, {tables.dotted(schema.spell(2, each)): value for each, value in settings.items()}
    )
    message = f"The kubelet's cgroup driver is {wanted}, and containerd's is not. {effect}"
    yield remedy.given_to(Finding(CODE, severity, message, evidence=f"{runtime.layout.config}: {tables.dotted(key)}"))
