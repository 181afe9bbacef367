"""What keeps the pause image from the kubelet's garbage collection.

Either the runtime pins the image, or an older kubelet is told its name in a flag.
"""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import Literal

from ..._core.catalogue import Code
from ..._core.findings import Finding, Severity
from ..._core.fixes import Fix
from ..._planning import services
from ..._planning.kubelet import DOCKERSHIM, PAUSE_FLAG, Kubelet
from ..._runtimes.interface.runtime import Runtime
from ..kubelet_args.change import KubeletArgs

# What the kubelet's flag does: it chooses the pause image, only guards it from garbage collection,
# does nothing, or stops the kubelet from starting.
Effect = Literal["chooses", "guards", "nothing", "fatal"]

_FIRST_TO_SPARE_PINNED = (1, 23)
_FIRST_TO_IGNORE_FLAG = (1, 29)
_FIRST_TO_REJECT_FLAG = (1, 35)


def flag_effect(kubelet: Kubelet) -> Effect | None:
    """Return None where the flag is not the operator's to set, or the version is not known."""
    if not kubelet.has_editable_flags or not kubelet.is_version_known:
        return None
    if kubelet.endpoint == DOCKERSHIM:
        return "chooses"
    if kubelet.version < _FIRST_TO_IGNORE_FLAG:
        return "guards"
    if kubelet.version < _FIRST_TO_REJECT_FLAG:
        return "nothing"
    return "fatal"


def flag_value(runtime: Runtime, kubelet: Kubelet) -> str | None:
    """Return the value that the flag will have at the kubelet's next start."""
    return kubelet.next_flags(runtime.plan.before).get(PAUSE_FLAG)


def kubelet_flag_change(runtime: Runtime, image: str) -> KubeletArgs | None:
    """Return the change that keeps the flag in step or removes it, or None to leave it alone."""
    kubelet = runtime.kubelet
    if kubelet is None:
        return None
    effect = flag_effect(kubelet)
    flag = flag_value(runtime, kubelet)
    if kubelet.deletes_flag(PAUSE_FLAG, image):
        return None

    should_guard = _should_guard_by_flag(runtime, kubelet, flag, image)
    if effect == "chooses" or (effect == "guards" and should_guard):
        return KubeletArgs({PAUSE_FLAG: image}, are_known=True)
    if effect == "fatal" and flag is not None:
        return KubeletArgs({}, absent=[PAUSE_FLAG])
    return None


def _should_guard_by_flag(runtime: Runtime, kubelet: Kubelet, flag: str | None, image: str) -> bool:
    if kubelet.restarts_with_control_plane:
        return bool(flag)  # adding it would restart the control plane
    if flag == image:
        return True
    if not flag and is_spared(runtime, image):
        return False
    return unit_gives_flag(runtime, kubelet)


def unit_gives_flag(runtime: Runtime, kubelet: Kubelet) -> bool:
    """Return whether a flag in the unit reaches the kubelet. A script need not pass it on."""
    service = services.read_service(runtime.plan.before, kubelet.daemon)
    if service is None:
        return False
    kubelet_program = posixpath.basename(kubelet.daemon.binary or "kubelet")
    if posixpath.basename(service.executable) == kubelet_program:
        return True
    return PAUSE_FLAG in service.flags()


def is_spared(runtime: Runtime, image: str) -> bool:
    """Return whether garbage collection leaves the image alone even without the flag."""
    if runtime.always_spares_sandbox_image:
        return True
    if not runtime.pins(image) or not runtime.kubelet:
        return False
    return runtime.kubelet.version >= _FIRST_TO_SPARE_PINNED


def collection_findings(
    runtime: Runtime, image: str, flag_change: KubeletArgs | None
) -> Iterator[Finding]:
    """Yield what is left to say about a node once `flag_change` has been carried out."""
    kubelet = runtime.kubelet
    if kubelet is None:
        return
    if flag_effect(kubelet) == "nothing" and flag_value(runtime, kubelet) is not None:
        yield idle_flag_note()
    sets_flag = flag_change is not None and bool(flag_change.flags)
    if not sets_flag and not is_spared(runtime, image):
        yield unguarded_finding(runtime, kubelet, "warning", how_to_guard(runtime, image))


def idle_flag_note() -> Finding:
    message = (
        f"--{PAUSE_FLAG} does nothing on this kubelet, "
        "and from 1.35 it stops the kubelet from starting."
    )
    fix = "Remove it before that upgrade, with the kubelet_args module."
    return Finding(Code.KUBELET_FLAG, "note", message, fix)


def unguarded_finding(runtime: Runtime, kubelet: Kubelet, severity: Severity, fix: Fix) -> Finding:
    message = (
        "Nothing keeps the kubelet's garbage collection "
        "from removing the pause image when the disk fills."
    )
    kubelet_version = "of unknown version"
    if kubelet.is_version_known:
        kubelet_version = ".".join(str(number) for number in kubelet.version)
    evidence = f"{runtime.name} {runtime.daemon.version}, kubelet {kubelet_version}"
    return Finding(Code.PAUSE_IMAGE, severity, message, fix, evidence)


def how_to_guard(runtime: Runtime, image: str) -> str:
    if runtime.pins_sandbox_image and not runtime.pins(image):
        return runtime.advice_on_spelling()
    return (
        "Keep it pullable by the node itself, or upgrade the runtime: "
        "it is pinned from containerd 1.6.22 or 1.7.3, CRI-O 1.28 and cri-dockerd 0.3.10."
    )
