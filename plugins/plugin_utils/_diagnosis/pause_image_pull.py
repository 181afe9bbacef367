"""The pause image's pull.

The runtime makes it with the node's own login, and only when it has no copy.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from .._core.catalogue import Code
from .._core.findings import Finding, Severity
from .._core.names import Image, valid_image
from .._features.pause_image.garbage_collection import flag_effect
from .._planning.kubelet import PAUSE_FLAG
from .._planning.questions import image_question
from .._runtimes.interface.runtime import Runtime
from .._runtimes.interface.unread_setting import UnreadSetting
from . import kubeadm, lost_pause_image, remedies, unread_pause_image
from .late_failures import late_failure
from .pull_advice import ADD_LOGIN, Advice, for_any_image
from .pull_targets import PullTarget
from .pull_trace import PullTrace
from .rehearsal import Remedy
from .stale_daemon import is_older_than_its_files
from .tracing import trace_pull

_UPSTREAMS = ("registry.k8s.io", "k8s.gcr.io")
_NAME_A_COPY = (
    "Run playbooks/fix_pause_image.yml with nodemend_pause_image set to a copy "
    "that the node can reach."
)


def images_of(runtimes: Iterable[Runtime]) -> Iterator[Image]:
    for runtime in runtimes:
        image = _configured_image(runtime)
        if image:
            yield image


def _configured_image(runtime: Runtime) -> Image | None:
    return valid_image(runtime.sandbox_image(runtime.plan.before))


def _flagged_image(runtime: Runtime) -> Image | None:
    """Return the pause image that the kubelet's own flag names."""
    if runtime.kubelet is None:
        return None
    return valid_image(runtime.kubelet.flags.get(PAUSE_FLAG))


def copy_of_flagged_image(runtime: Runtime) -> list[Image]:
    """Return the kubelet's pause image, if the node has it and it is another from that registry."""
    flagged = _flagged_image(runtime)
    image = _configured_image(runtime)
    if not (flagged and image) or flagged == image or flagged.registry != image.registry:
        return []
    copies = runtime.plan.snapshot.ask(image_question(str(flagged)))
    return [flagged] if copies.get(runtime.daemon.id) else []


def faults(
    runtime: Runtime, failed_pulls: Sequence[PullTarget], unread: Sequence[UnreadSetting]
) -> Iterator[Finding]:
    """`failed_pulls` are the pulls of a pause image that were pasted or logged."""
    written = runtime.sandbox_image(runtime.plan.before)
    image = valid_image(written)
    if not image:
        if written:
            message = "The pause image's name is not an image reference."
            yield Finding(Code.PAUSE_IMAGE, "error", message, _NAME_A_COPY, written)
        return

    reports = [pull for pull in failed_pulls if pull.image == image]
    late_fault = reports[0].late_fault if reports else None
    target = PullTarget(image.registry, image, "suspect", is_sandbox=True, late_fault=late_fault)
    trace = trace_pull(runtime, target, unread)
    yield from _explain_failed_pulls(trace, image, failed_pulls)
    if not trace.attempts:
        return
    if not trace.probe_works and trace.works is not False and not reports:
        return  # the runtime has a way that our probe lacks
    if not trace.probe_works:
        finding = cannot_be_pulled(trace, image, unread, is_reported=bool(reports))
        yield from lost_pause_image.explained(trace, image, finding)
        return

    late = late_failure(trace)
    if late:
        yield late
    elif trace.copy and runtime.kubelet and runtime.reports_pins and not trace.copy["pinned"]:
        message = (
            "The node's copy of the pause image is not pinned, "
            "as happens when it is loaded by hand."
        )
        finding = Finding(Code.PAUSE_IMAGE, "note", message, evidence=str(image))
        yield remedies.set_pause_image(runtime, image).given_to(finding)


def _explain_failed_pulls(
    trace: PullTrace, image: Image, failed_pulls: Sequence[PullTarget]
) -> Iterator[Finding]:
    """Yield why pulls failed that the files of today do not account for."""
    runtime = trace.runtime
    running = valid_image(runtime.running_sandbox_image())
    for pull in failed_pulls:
        if pull.is_asked and pull.image and pull.image not in (image, running):
            message = (
                "The reported error names another pause image than this node uses, "
                "so it is older or from elsewhere."
            )
            evidence = f"{pull.image}, not {image}"
            yield Finding(Code.NOT_REPRODUCED, "note", message, evidence=evidence)

    if running and running != image and any(pull.image == running for pull in failed_pulls):
        message = (
            f"Pods fail on the pause image {running}, "
            f"which {runtime.name} uses until it reads its files again."
        )
        finding = Finding(Code.PAUSE_IMAGE, "error", message, evidence=str(image))
        yield remedies.set_pause_image(runtime, image).given_to(finding)
    elif failed_pulls and trace.probe_works and not trace.copy and is_older_than_its_files(runtime):
        message = (
            f"The pause image {image} can be pulled, "
            f"but {runtime.name} is older than the settings for it."
        )
        finding = Finding(Code.STALE_DAEMON, "error", message, evidence=trace.evidence)
        yield remedies.set_pause_image(runtime, image).given_to(finding)


def cannot_be_pulled(
    trace: PullTrace, image: Image, unread: Sequence[UnreadSetting], *, is_reported: bool
) -> Finding:
    runtime = trace.runtime
    culprit = trace.culprit
    problem = culprit.failure(culprit.endpoint.host).message
    advice = (
        unread_pause_image.advice_on_other_image(runtime, unread)
        or _other_image(runtime, image)
        or unread_pause_image.advice_on_route(trace, unread)
        or _advice_on_access(trace, image)
    )

    severity: Severity = "note"
    if trace.copy and culprit.code == Code.UNAUTHORIZED and not _is_spared(trace, image):
        severity = "warning"
        state = (
            f"The kubelet may collect the pause image {image}, and the node could not pull it again"
        )
    elif trace.copy:
        state = f"The node has the pause image {image}, but could not pull it again"
    elif not runtime.daemon.is_ready:
        state = f"Unless the node has a copy, the pause image {image} cannot be pulled"
    elif not (runtime.kubelet or is_reported) and image.registry in _UPSTREAMS:
        state = (
            f"Once a kubelet uses {runtime.name}, "
            f"it needs the pause image {image}, which cannot be pulled"
        )
    else:
        severity = "error"
        state = f"No pod can start, since the pause image {image} cannot be pulled"

    message = f"{state}: {problem} {advice.explanation}".strip()
    finding = Finding(Code.PAUSE_IMAGE, severity, message, evidence=trace.evidence)
    return advice.remedy.given_to(finding)


def _is_spared(trace: PullTrace, image: Image) -> bool:
    """Return whether the node's copy is safe from the kubelet's garbage collection."""
    runtime = trace.runtime
    if not runtime.kubelet or (trace.copy and trace.copy["pinned"]):
        return True
    effect = flag_effect(runtime.kubelet)
    if effect == "chooses" or (runtime.engine.has_shim and runtime.pins_sandbox_image):
        return True
    return effect == "guards" and _flagged_image(runtime) == image


def _other_image(runtime: Runtime, image: Image) -> Advice | None:
    """Advise the image that the cluster was meant to use, where the runtime has its default."""
    is_default = image.registry in _UPSTREAMS
    flagged = _flagged_image(runtime)
    if flagged and is_default:
        is_available = flagged.registry != image.registry or copy_of_flagged_image(runtime)
        if is_available:
            explanation = (
                f"The kubelet's --{PAUSE_FLAG} names another, "
                f"but only {runtime.name}'s own setting counts."
            )
            return Advice(explanation, remedies.set_pause_image(runtime, flagged))

    of_kubeadm = valid_image(kubeadm.pause_image(runtime.plan.before))
    if is_default and of_kubeadm and of_kubeadm.registry not in _UPSTREAMS:
        explanation = (
            f"kubeadm was given another image repository, which {runtime.name} does not follow."
        )
        return Advice(explanation, remedies.set_pause_image(runtime, of_kubeadm))
    return None


def _advice_on_access(trace: PullTrace, image: Image) -> Advice:
    runtime = trace.runtime
    culprit = trace.culprit
    shared = for_any_image(trace, culprit)
    if shared:
        return shared
    code = None if culprit.is_mirror else culprit.code
    give_login = f"imagePullSecrets never apply to it. So {ADD_LOGIN}"

    if code == Code.UNAUTHORIZED:
        state = "It is pulled with the node's login"
        if culprit.endpoint.login:
            state = "The node's login is refused"
        remedy = remedies.set_pause_image(runtime, image, needs=("login",))
        return Advice(f"{state}, and {give_login}", remedy)

    if code == Code.HTTP_REGISTRY:
        over_http = culprit.over_http
        is_private = over_http is not None and over_http["code"] == Code.UNAUTHORIZED
        if is_private and not culprit.endpoint.login:
            remedy = remedies.set_pause_image(runtime, image, "http", needs=("login",))
            return Advice(f"It is private too, and {give_login}", remedy)
        return Advice("", remedies.set_pause_image(runtime, image, "http"))

    if code in (Code.UNTRUSTED_CA, Code.HTTPS_REGISTRY):
        remedy = remedies.set_pause_image(runtime, image, "https", needs=("ca",))
        return Advice("Add `-e nodemend_ca=FILE` to the command.", remedy)

    chooses_by_itself = runtime.kubelet and runtime.daemon.api == "cri"
    if chooses_by_itself and image.registry in _UPSTREAMS and not trace.copy:
        explanation = (
            f"{runtime.name} chooses it by its own setting, "
            "whatever image repository the cluster was given."
        )
        return Advice(explanation, Remedy(_NAME_A_COPY))
    return Advice("", Remedy(_NAME_A_COPY))
