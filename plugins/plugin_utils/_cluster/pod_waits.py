"""What one pod waits for, by its status."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...module_utils._files import Json
from .._core.stuck_pods import Wait
from .object_names import as_line, as_word

_WAITS: dict[str, Wait] = {
    "ErrImagePull": "pull",
    "ImagePullBackOff": "pull",
    "ImageInspectError": "pull",
    "RegistryUnavailable": "pull",
    "SignatureValidationFailed": "pull",
    "ErrImageNeverPull": "never-pull",
    "InvalidImageName": "invalid-name",
}
_CONTAINERS = {
    "initContainers": "initContainerStatuses",
    "containers": "containerStatuses",
    "ephemeralContainers": "ephemeralContainerStatuses",
}
VAGUE_REASONS = ("ContainerCreating", "PodInitializing", "Pending", "NoSandbox")
_SANDBOX_CONDITIONS = ("PodReadyToStartContainers", "PodHasNetwork")
_LONGEST_IMAGE = 700  # longer than any valid name


class Waiting(NamedTuple):
    wait: Wait
    reason: str
    image: str = ""
    words: str = ""


def waits_of(pod: Json) -> list[Waiting]:
    """Return each image that the pod waits for, or else any one other thing.

    `sandbox` says only that it may have none. Its events tell.
    """
    status = pod.get("status") or {}
    if pod["metadata"].get("deletionTimestamp") or status.get("phase") in ("Succeeded", "Failed"):
        return []
    if not pod["spec"].get("nodeName"):
        return [Waiting("other", "Unscheduled")]

    containers = list(_waiting_containers(pod, status))
    for_images = {each.image: each for each in containers if each.wait != "other"}
    if for_images:
        return list(for_images.values())
    reasons = [each.reason for each in containers]
    reasons.sort(key=lambda reason: reason in VAGUE_REASONS)
    if status.get("phase") == "Pending":
        reasons.append("Pending")
    if not _has_sandbox(status):
        # One that has run and then lost its sandbox shows only what became of its containers.
        return [Waiting("sandbox", reasons[0] if reasons else "NoSandbox")]
    return [Waiting("other", reasons[0])] if reasons else []


def secrets_of(pod: Json) -> tuple[str, ...]:
    """The API server has put those of the pod's service account among them."""
    namespace = as_word(pod["metadata"]["namespace"])
    named = [each.get("name") for each in pod["spec"].get("imagePullSecrets") or ()]
    return tuple(dict.fromkeys(f"{namespace}/{as_word(name)}" for name in named if name))


def _waiting_containers(pod: Json, status: Json) -> Iterator[Waiting]:
    for in_spec, in_status in _CONTAINERS.items():
        for container in status.get(in_status) or ():
            waiting = (container.get("state") or {}).get("waiting")
            if waiting is None:
                continue
            # After a change of image, the status may still name the old one.
            images = {each["name"]: each.get("image") for each in pod["spec"].get(in_spec) or ()}
            image = as_line(images.get(container["name"]), _LONGEST_IMAGE)
            reason = as_word(waiting.get("reason")) or "Waiting"
            if " " in str(waiting.get("reason")):
                # For a pull secret that does not parse, the kubelet gives the parser's words.
                reason = "ErrImagePull"
            yield Waiting(_WAITS.get(reason, "other"), reason, image, waiting.get("message") or "")


def _has_sandbox(status: Json) -> bool:
    for condition in status.get("conditions") or ():
        if condition.get("type") in _SANDBOX_CONDITIONS:
            return bool(condition.get("status") == "True")
    containers = [each for key in _CONTAINERS.values() for each in status.get(key) or ()]
    return any("running" in (each.get("state") or {}) for each in containers)
