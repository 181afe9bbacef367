"""What keeps a pause image from the kubelet's garbage collection, and what the kubelet's own flag for it does."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from ....module_utils._files import Json
from ..._core.catalogue import Code
from ..._core.findings import Finding
from ..._core.names import Image
from ..._planning import services
from ..._planning.kubelet import DOCKERSHIM, PAUSE_FLAG, Kubelet
from ..._runtimes.interface.runtime import Runtime
from ..kubelet_args import KubeletArgs

Effect = Literal["chooses", "guards", "nothing", "fatal"]

_FIRST_TO_SPARE_PINNED = (1, 23)
UNGUARDED = "Nothing keeps the kubelet's garbage collection from removing the pause image when the disk fills."
_PINNING_VERSIONS = "containerd 1.6.22 or 1.7.3, CRI-O 1.28 and cri-dockerd 0.3.10"


def flag_effect(kubelet: Kubelet) -> Effect | None:
    """None where the flag is not the operator's to set, or the version is not known."""
    if not kubelet.has_editable_flags or not kubelet.is_version_known:
        return None
    if kubelet.endpoint == DOCKERSHIM:
        return "chooses"
    return (
        "guards"
        if kubelet.version < (1, 29)
        else "nothing"
        if kubelet.version < (1, 35)
        else "fatal"
    )


def flag_request(runtime: Runtime, image: str) -> KubeletArgs | None:
    """Keep the flag in step, leave it, or remove it."""
    kubelet = runtime.kubelet
    if kubelet is None:
        return None
    effect, flag = flag_effect(kubelet), flag_value(runtime, kubelet)
    if kubelet.deletes_flag(PAUSE_FLAG, image):
        return None
    if kubelet.restarts_with_control_plane:
        should_guard = bool(flag)  # adding it would restart the control plane
    else:
        is_of_use = bool(flag) or not is_spared(runtime, image)
        should_guard = flag == image or (is_of_use and unit_gives_flag(runtime, kubelet))
    if effect == "chooses" or (effect == "guards" and should_guard):
        return KubeletArgs({PAUSE_FLAG: image}, are_known=True)
    return KubeletArgs({}, [PAUSE_FLAG]) if effect == "fatal" and flag is not None else None


def guard_findings(runtime: Runtime, image: str, request: KubeletArgs | None) -> Iterator[Finding]:
    """For a node on which `request` is carried out."""
    kubelet = runtime.kubelet
    if kubelet is None:
        return
    if flag_effect(kubelet) == "nothing" and flag_value(runtime, kubelet) is not None:
        yield idle_flag_note()
    if request and request.flags:
        return
    if not is_spared(runtime, image):
        yield Finding(
            Code.PAUSE_IMAGE,
            "warning",
            UNGUARDED,
            how_to_guard(runtime, image),
            describe_versions(runtime, kubelet),
        )


def pin_copy(runtime: Runtime, image: Image, copy: Json) -> None:
    """containerd 1 pins the pause image only as it pulls it, so a copy that it cannot pull is pinned by us."""
    if (
        runtime.pins_only_what_it_pulls
        and runtime.is_usable
        and runtime.pins(str(image))
        and not copy["pinned"]
    ):
        name = replace(image, tag=None) if image.digest else image
        plan = runtime.plan
        plan.work.proofs.append(
            {"type": "pin", **runtime.address, "timeout": plan.settings.timeout, "image": str(name)}
        )


def flag_value(runtime: Runtime, kubelet: Kubelet) -> str | None:
    """Its value at the next start."""
    return kubelet.next_flags(runtime.plan.before).get(PAUSE_FLAG)


def unit_gives_flag(runtime: Runtime, kubelet: Kubelet) -> bool:
    """A script that starts the kubelet need not pass on a flag that is added to the unit."""
    service = services.read_service(runtime.plan.before, kubelet.daemon)
    if service is None:
        return False
    is_direct = posixpath.basename(service.executable) == posixpath.basename(
        kubelet.daemon.binary or "kubelet"
    )
    return is_direct or PAUSE_FLAG in service.flags()


def is_spared(runtime: Runtime, image: str) -> bool:
    if runtime.always_spares_sandbox_image:
        return True
    return bool(
        runtime.pins(image)
        and runtime.kubelet
        and runtime.kubelet.version >= _FIRST_TO_SPARE_PINNED
    )


def idle_flag_note() -> Finding:
    message = f"--{PAUSE_FLAG} does nothing on this kubelet, and from 1.35 it stops the kubelet from starting."
    return Finding(
        Code.KUBELET_FLAG,
        "note",
        message,
        "Remove it before that upgrade, with the kubelet_args module.",
    )


def how_to_guard(runtime: Runtime, image: str) -> str:
    if runtime.pins_sandbox_image and not runtime.pins(image):
        return runtime.advice_on_spelling()
    return f"Keep it pullable by the node itself, or upgrade the runtime: it is pinned from {_PINNING_VERSIONS}."


def describe_versions(runtime: Runtime, kubelet: Kubelet) -> str:
    version = (
        ".".join(map(str, kubelet.version)) if kubelet.is_version_known else "of unknown version"
    )
    return f"{runtime.name} {runtime.daemon.version}, kubelet {version}"
