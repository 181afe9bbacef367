"""What diagnosis finds wrong with the pause image's settings."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.catalogue import Code
from ..._core.findings import Finding
from ..._core.fixes import RunPlaybook
from ..._core.names import is_same_image
from ..._planning.kubelet import PAUSE_FLAG
from ..._runtimes.interface.runtime import Runtime
from .garbage_collection import UNGUARDED, describe_versions, flag_effect, flag_value, how_to_guard, idle_flag_note, is_spared, unit_gives_flag


def audit_pause_image(runtime: Runtime) -> Iterator[Finding]:
    image, running, kubelet = (
        runtime.sandbox_image(runtime.plan.before),
        runtime.running_sandbox_image(),
        runtime.kubelet,
    )
    mend = RunPlaybook("fix_pause_image", {"pause_image": image or "REGISTRY/pause:TAG"})
    if image and running and not is_same_image(image, running):
        message = (
            "The pause image in the files is not the one in use, and the next restart changes it."
        )
        yield Finding(
            Code.STALE_DAEMON, "warning", message, mend, f"{image} in the files, {running} in use"
        )
    if kubelet is None:
        return
    effect, flag = flag_effect(kubelet), flag_value(runtime, kubelet)
    if flag is not None and effect == "fatal":
        message = f"The kubelet does not start with --{PAUSE_FLAG}, which was removed in 1.35."
        yield Finding(
            Code.KUBELET_FLAG, "error", message, mend, f"kubelet {kubelet.daemon.version}"
        )
    elif flag is not None and effect == "nothing":
        yield idle_flag_note()
    if not image or effect == "chooses":
        return
    if flag and effect in ("guards", "nothing") and not is_same_image(flag, image):
        message = f"The kubelet's --{PAUSE_FLAG} is not the pause image that pods get: the runtime chooses that."
        yield Finding(
            Code.PAUSE_IMAGE,
            "note",
            message,
            mend if effect == "guards" else "",
            f"{flag}, not {image}",
        )
    if not is_spared(runtime, image) and not (effect == "guards" and is_same_image(flag, image)):
        fix = (
            mend
            if effect == "guards" and unit_gives_flag(runtime, kubelet)
            else how_to_guard(runtime, image)
        )
        yield Finding(Code.PAUSE_IMAGE, "note", UNGUARDED, fix, describe_versions(runtime, kubelet))
