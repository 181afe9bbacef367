"""What keeps a pause image from the kubelet's garbage collection, and what the kubelet's own flag for it does."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from ...module_utils._files import Json
from .. import _services as services
from .._advice import command
from .._findings import Finding
from .._kubelet import DOCKERSHIM, PAUSE_FLAG, Kubelet
from .._names import Image
from .._runtimes.base import Runtime
from .._runtimes.containerd.planner import Containerd
from .._runtimes.docker.planner import Docker
from .._runtimes.microk8s.snap import Snap
from .kubelet_args import KubeletArgs
from .pause_image_name import is_same_image, read_image

CODE = "pause-image"
Effect = Literal["chooses", "guards", "nothing", "fatal"]

_FIRST_TO_SPARE_PINNED = (1, 23)
_UNGUARDED = "Nothing keeps the kubelet's garbage collection from removing the pause image when the disk fills."
_PINNING_VERSIONS = "containerd 1.6.22 or 1.7.3, CRI-O 1.28 and cri-dockerd 0.3.10"


def flag_effect(kubelet: Kubelet) -> Effect | None:
    """None where the flag is not the operator's to set, or the version is not known."""
    if kubelet.daemon.kind not in ("kubelet", "microk8s-kubelet") or not kubelet.is_version_known:
        return None
    if kubelet.endpoint == DOCKERSHIM:
        return "chooses"
    return "guards" if kubelet.version < (1, 29) else "nothing" if kubelet.version < (1, 35) else "fatal"


def flag_request(runtime: Runtime, image: str) -> KubeletArgs | None:
    """Keep the flag in step, leave it, or remove it."""
    kubelet = runtime.kubelet
    if kubelet is None:
        return None
    effect, flag = flag_effect(kubelet), _flag(runtime, kubelet)
    is_in_a_snap = kubelet.daemon.kind == "microk8s-kubelet"
    if is_in_a_snap and Snap(runtime.plan.before).deletes("kubelet", PAUSE_FLAG, image):
        return None
    if is_in_a_snap:
        should_guard = bool(flag)  # adding it would restart the control plane
    else:
        is_of_use = bool(flag) or not _is_spared(runtime, image)
        should_guard = flag == image or (is_of_use and _unit_gives_flag(runtime, kubelet))
    if effect == "chooses" or (effect == "guards" and should_guard):
        return KubeletArgs({PAUSE_FLAG: image}, are_known=True)
    return KubeletArgs({}, [PAUSE_FLAG]) if effect == "fatal" and flag is not None else None


def guard_findings(runtime: Runtime, image: str, request: KubeletArgs | None) -> Iterator[Finding]:
    """For a node on which `request` is carried out."""
    kubelet = runtime.kubelet
    if kubelet is None:
        return
    if flag_effect(kubelet) == "nothing" and _flag(runtime, kubelet) is not None:
        yield _idle_flag()
    if request and request.flags:
        return
    if not _is_spared(runtime, image):
        yield Finding(CODE, "warning", _UNGUARDED, _how_to_guard(runtime, image), _versions(runtime, kubelet))


def pin_copy(runtime: Runtime, image: Image, copy: Json) -> None:
    """containerd 1 pins the pause image only as it pulls it, so a copy that it cannot pull is pinned by us."""
    is_old_containerd = isinstance(runtime, Containerd) and runtime.version < (2,)
    if is_old_containerd and runtime.is_usable and pins(runtime, str(image)) and not copy["pinned"]:
        name = replace(image, tag=None) if image.digest else image
        plan = runtime.plan
        plan.proofs.append({"type": "pin", **runtime.api, "timeout": plan.settings.timeout, "image": str(name)})


def pins(runtime: Runtime, image: str) -> bool:
    """cri-dockerd and containerd 2 pin it only if the setting is spelt exactly as they list the image."""
    name = read_image(image)
    if not (runtime.pins_sandbox_image and name):
        return False
    if isinstance(runtime, Docker):
        return not name.digest and not image.startswith("docker.io/")
    if isinstance(runtime, Containerd) and runtime.version >= (2,):
        return image == str(replace(name, tag=None) if name.digest else name)
    return True


def running_image(runtime: Runtime) -> str | None:
    """The pause image of the running process, where that can be seen."""
    if isinstance(runtime, Docker):
        return runtime.shim.running_image if runtime.shim else None
    return str((runtime.daemon.live.get("config") or {}).get("sandboxImage") or "") or None


def audit_pause_image(runtime: Runtime) -> Iterator[Finding]:
    image, running, kubelet = runtime.sandbox_image(runtime.plan.before), running_image(runtime), runtime.kubelet
    mend = command("fix_pause_image", pause_image=image or "REGISTRY/pause:TAG")
    if image and running and not is_same_image(image, running):
        message = "The pause image in the files is not the one in use, and the next restart changes it."
        yield Finding("stale-daemon", "warning", message, mend, f"{image} in the files, {running} in use")
    if kubelet is None:
        return
    effect, flag = flag_effect(kubelet), _flag(runtime, kubelet)
    if flag is not None and effect == "fatal":
        message = f"The kubelet does not start with --{PAUSE_FLAG}, which was removed in 1.35."
        yield Finding("kubelet-flag", "error", message, mend, f"kubelet {kubelet.daemon.version}")
    elif flag is not None and effect == "nothing":
        yield _idle_flag()
    if not image or effect == "chooses":
        return
    if flag and effect in ("guards", "nothing") and not is_same_image(flag, image):
        message = f"The kubelet's --{PAUSE_FLAG} is not the pause image that pods get: the runtime chooses that."
        yield Finding(CODE, "note", message, mend if effect == "guards" else "", f"{flag}, not {image}")
    if not _is_spared(runtime, image) and not (effect == "guards" and is_same_image(flag, image)):
        fix = mend if effect == "guards" and _unit_gives_flag(runtime, kubelet) else _how_to_guard(runtime, image)
        yield Finding(CODE, "note", _UNGUARDED, fix, _versions(runtime, kubelet))


def _flag(runtime: Runtime, kubelet: Kubelet) -> str | None:
    """Its value at the next start."""
    if kubelet.daemon.kind != "kubelet":
        return kubelet.flags.get(PAUSE_FLAG)
    return services.next_flags(runtime.plan.before, kubelet.daemon).get(PAUSE_FLAG)


def _unit_gives_flag(runtime: Runtime, kubelet: Kubelet) -> bool:
    """A script that starts the kubelet need not pass on a flag that is added to the unit."""
    service = services.read_service(runtime.plan.before, kubelet.daemon)
    if service is None:
        return False
    is_direct = posixpath.basename(service.executable) == posixpath.basename(kubelet.daemon.binary or "kubelet")
    return is_direct or PAUSE_FLAG in service.flags()


def _is_spared(runtime: Runtime, image: str) -> bool:
    if runtime.name in ("k3s", "rke2"):
        return True  # those too old to pin it give the kubelet its flag themselves
    return bool(pins(runtime, image) and runtime.kubelet and runtime.kubelet.version >= _FIRST_TO_SPARE_PINNED)


def _idle_flag() -> Finding:
    message = f"--{PAUSE_FLAG} does nothing on this kubelet, and from 1.35 it stops the kubelet from starting."
    return Finding("kubelet-flag", "note", message, "Remove it before that upgrade, with the kubelet_args module.")


def _how_to_guard(runtime: Runtime, image: str) -> str:
    if runtime.pins_sandbox_image and not pins(runtime, image):
        if isinstance(runtime, Docker):
            return "Keep it pullable by the node itself, or name it by a tag alone, in a registry of your own."
        return "Name it in full, and by its tag or its digest but not both: containerd pins no other spelling."
    return f"Keep it pullable by the node itself, or upgrade the runtime: it is pinned from {_PINNING_VERSIONS}."


def _versions(runtime: Runtime, kubelet: Kubelet) -> str:
    version = ".".join(map(str, kubelet.version)) if kubelet.is_version_known else "of unknown version"
    return f"{runtime.name} {runtime.daemon.version}, kubelet {version}"
