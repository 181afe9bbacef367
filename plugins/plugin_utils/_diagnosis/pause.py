"""The pause image's pull, which the runtime makes with the node's own login, and only when it has no copy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._core import names
from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.names import valid_image
from .._features.pause_image.garbage_collection import flag_effect
from .._guards.probes import probe_finding
from .._planning.kubelet import PAUSE_FLAG
from .._runtimes.interface.runtime import Runtime
from . import kubeadm, remedies
from .layers import late_failure
from .pull_findings import ADD_LOGIN
from .pull_targets import PullTarget
from .pull_trace import PullTrace, walk
from .remedies import Remedy

_UPSTREAMS = ("registry.k8s.io", "k8s.gcr.io")
_NAME_A_COPY = "Run playbooks/fix_pause_image.yml with nodemend_pause_image set to a copy that the node can reach."


def image_of(runtime: Runtime) -> names.Image | None:
    return valid_image(runtime.sandbox_image(runtime.plan.before))


def audit(runtime: Runtime, leads: Sequence[PullTarget]) -> Iterator[Finding]:
    """`leads` are the failed pulls of a pause image that were pasted or logged."""
    written = runtime.sandbox_image(runtime.plan.before)
    image = valid_image(written)
    if not image:
        if written:
            yield Finding(
                Code.PAUSE_IMAGE,
                "error",
                "The pause image's name is not an image reference.",
                _NAME_A_COPY,
                written,
            )
        return
    late = next((lead.late_fault for lead in leads if lead.image == image), None)
    found = walk(
        runtime,
        PullTarget(image.registry, image, "suspect", is_sandbox=True, late_fault=late),
        ask_daemon=False,
    )
    running = valid_image(runtime.running_sandbox_image())
    for lead in leads:
        if lead.is_asked and lead.image and lead.image not in (image, running):
            message = "The pasted error names another pause image than this node uses, so it is older or from elsewhere."
            yield Finding(
                Code.NOT_REPRODUCED, "note", message, evidence=f"{lead.image}, not {image}"
            )
    if running and running != image and any(lead.image == running for lead in leads):
        message = f"Pods fail on the pause image {running}, which {runtime.name} uses until it reads its files again."
        yield remedies.set_pause_image(runtime, image).given_to(
            Finding(Code.PAUSE_IMAGE, "error", message, evidence=str(image))
        )
    elif (
        leads
        and found.works
        and not found.copy
        and runtime.refresh == "restart"
        and runtime.files_newer_than_daemon()
    ):
        message = f"The pause image {image} can be pulled, but {runtime.name} is older than the settings for it."
        finding = Finding(Code.STALE_DAEMON, "error", message, evidence=found.evidence)
        yield remedies.set_pause_image(runtime, image).given_to(finding)
    if not found.attempts:
        return
    if not found.works:
        yield _unpullable(found, image, is_reported=any(lead.image == image for lead in leads))
    elif failure := late_failure(found):
        yield failure
    elif found.copy and runtime.kubelet and runtime.pins_sandbox_image and not found.copy["pinned"]:
        message = "The node's copy of the pause image is not pinned, as happens when it is loaded by hand."
        yield remedies.set_pause_image(runtime, image).given_to(
            Finding(Code.PAUSE_IMAGE, "note", message, evidence=str(image))
        )


def _unpullable(found: PullTrace, image: names.Image, *, is_reported: bool) -> Finding:
    runtime, culprit = found.runtime, found.culprit
    problem = probe_finding(culprit.endpoint.host, {**culprit.result, "code": culprit.code}).message
    advice, remedy = _remedy(found, image)
    why = f"{problem} {advice}".strip()
    if found.copy and culprit.code == Code.UNAUTHORIZED and not _is_guarded(found, image):
        message = f"The kubelet may collect the pause image {image}, and the node could not pull it again: {why}"
        return remedy.given_to(
            Finding(Code.PAUSE_IMAGE, "warning", message, evidence=found.evidence)
        )
    if found.copy:
        message = f"The node has the pause image {image}, but could not pull it again: {why}"
    elif not runtime.daemon.is_ready:
        message = f"Unless the node has a copy, the pause image {image} cannot be pulled: {why}"
    elif not (runtime.kubelet or is_reported) and image.registry in _UPSTREAMS:
        message = f"Once a kubelet uses {runtime.name}, it needs the pause image {image}, which cannot be pulled: {why}"
    else:
        message = f"No pod can start, since the pause image {image} cannot be pulled: {why}"
        return remedy.given_to(Finding(Code.PAUSE_IMAGE, "error", message, evidence=found.evidence))
    return remedy.given_to(Finding(Code.PAUSE_IMAGE, "note", message, evidence=found.evidence))


def _flagged(runtime: Runtime) -> names.Image | None:
    return valid_image(runtime.kubelet.flags.get(PAUSE_FLAG)) if runtime.kubelet else None


def stand_in_copy(runtime: Runtime) -> Iterator[names.Image]:
    """The kubelet's pause image, if it is another from the same registry and the node has it."""
    flagged, image = _flagged(runtime), image_of(runtime)
    if flagged and image and flagged != image and flagged.registry == image.registry:
        copies = runtime.plan.snapshot.ask({"type": "image", "image": str(flagged)})
        yield from [flagged] if copies.get(runtime.daemon.id) else []


def _is_guarded(found: PullTrace, image: names.Image) -> bool:
    kubelet = found.runtime.kubelet
    if not kubelet or (found.copy and found.copy["pinned"]):
        return True
    effect = flag_effect(kubelet)
    is_pinned_by_shim = found.runtime.engine.has_shim and found.runtime.pins_sandbox_image
    return (
        is_pinned_by_shim
        or effect == "chooses"
        or (effect == "guards" and _flagged(found.runtime) == image)
    )


def _remedy(found: PullTrace, image: names.Image) -> tuple[str, Remedy]:
    runtime, culprit = found.runtime, found.culprit
    flagged = _flagged(runtime)
    is_default = image.registry in _UPSTREAMS
    if (
        flagged
        and is_default
        and (flagged.registry != image.registry or any(stand_in_copy(runtime)))
    ):
        advice = f"The kubelet's --{PAUSE_FLAG} names another, but only {runtime.name}'s own setting counts."
        return advice, remedies.set_pause_image(runtime, flagged)
    copy = valid_image(kubeadm.pause_image(runtime.plan.before))
    if is_default and copy and copy.registry not in _UPSTREAMS:
        advice = (
            f"kubeadm was given another image repository, which {runtime.name} does not follow."
        )
        return advice, remedies.set_pause_image(runtime, copy)
    code = None if culprit.is_mirror else culprit.code
    if code == Code.UNAUTHORIZED:
        state = (
            "The node's login is refused"
            if culprit.endpoint.login
            else "It is pulled with the node's login"
        )
        advice = f"{state}, and imagePullSecrets never apply to it. So {ADD_LOGIN}"
        return advice, remedies.set_pause_image(runtime, image, login=True)
    if code == Code.HTTP_REGISTRY:
        is_private = (culprit.over_http or {}).get(
            "code"
        ) == Code.UNAUTHORIZED and not culprit.endpoint.login
        advice = (
            f"It is private too, and imagePullSecrets never apply to it. So {ADD_LOGIN}"
            if is_private
            else ""
        )
        return advice, remedies.set_pause_image(runtime, image, "http", login=is_private)
    if code in (Code.UNTRUSTED_CA, Code.HTTPS_REGISTRY):
        return "Add `-e nodemend_ca=FILE` to the command.", remedies.set_pause_image(
            runtime, image, "https"
        )
    is_own_choice = (
        is_default and runtime.kubelet and runtime.daemon.api == "cri" and not found.copy
    )
    advice = f"{runtime.name} chooses it by its own setting, whatever image repository the cluster was given."
    return advice if is_own_choice else "", Remedy(_NAME_A_COPY)
