"""Which of a node's findings holds up each of its stuck pods, and whose fault that is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...module_utils import _limits as limits
from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.names import Image, valid_image
from .._core.stuck_pods import Blame, NodePods, PodCause, PodVerdict, StuckPods, Verdict, verdict_on
from .._core.wording import first_sentence
from .._guards.probes import is_on_wrong_path
from .._runtimes.interface.runtime import Runtime
from . import pod_targets
from .check_runner import CheckRunner
from .misplaced_images import held_image, look_for
from .pull_targets import PullTarget
from .pull_trace import PullTrace
from .runtime_diagnosis import RuntimeDiagnosis
from .unpulled_images import of_missing_image

Told = Sequence[tuple[PullTarget, Finding]]

_OF_THE_POD = (
    Code.PULL_SECRET,
    Code.POD_SPEC,
    Code.IMAGE_NOT_FOUND,
    Code.IMAGE_FORMAT,
    Code.WRONG_PLATFORM,
)
_OF_THE_REGISTRY = (
    Code.CERTIFICATE_NAME,
    Code.CERTIFICATE_DATES,
    Code.CORRUPT_LAYER,
    Code.RATE_LIMITED,
)
# These stop a pull or a sandbox without being about either.
_OF_THE_DAEMONS = (
    Code.BAD_FILE,
    Code.CONTAINERD_CONFIG,
    Code.CRI_NOT_LOADED,
    Code.CRIO_CONFIG,
    Code.DAMAGED_STATE,
    Code.DOCKER_CONFIG,
    Code.SERVICE_FAILED,
    Code.SERVICE_STOPPED,
)
_OF_SANDBOXES = (
    *_OF_THE_DAEMONS,
    Code.CGROUP_DRIVER,
    Code.DISK_FULL,
    Code.MISPLACED_IMAGE,
    Code.PAUSE_IMAGE,
    Code.POD_NETWORK,
    Code.POD_START,
    Code.PROXY,
    Code.UNEXPLAINED,
)


class PodCheck:
    def __init__(self, checks: CheckRunner, stuck: NodePods) -> None:
        self._checks = checks
        self._stuck = stuck
        self._traces: dict[object, PullTrace] = {}
        self._told: list[tuple[PullTarget, Finding]] = []
        self._unpulled: dict[Image | None, list[Finding]] = {}  # none if the runtime has it

    def take_in(self, runtime: Runtime, diagnosis: RuntimeDiagnosis) -> None:
        if not runtime.kubelet and self._traces:
            return  # pods do not pull through this one
        for trace in diagnosis.traces:
            if trace.target.source == "pod":
                self._traces[_key(trace.target)] = trace
        self._told = diagnosis.told
        self._checks.check("unpulled images", self._of_unpulled_images, runtime)

    def _of_unpulled_images(self, runtime: Runtime) -> Iterator[Finding]:
        images = pod_targets.never_pulled(self._stuck) if runtime.daemon.is_ready else []
        look_for(runtime, images)
        for image in images:
            found = self._unpulled[image] = []
            if not held_image(runtime, image):
                found += of_missing_image(runtime, image, is_needed_now=True)
            yield from found

    def conclude(self) -> list[PodVerdict]:
        """Add the findings that need no look at the node, once all other checks have run."""
        of_pulls = {each for target, each in self._told if not target.is_sandbox}
        errors = [each for each in self._checks.errors() if each not in of_pulls]
        judged = [self._verdict(pods, errors) for pods in self._stuck.groups]
        left_out = [each["image"] for each in judged if each["verdict"] == "not_examined"]
        if left_out:
            message = (
                f"Some stuck pods were not examined. A node's runtime is given {limits.POD_PULLS} "
                "at most, of images whose names nodemend can read."
            )
            fix = "Narrow the run with nodemend_namespace or nodemend_workload."
            self._checks.add(Finding(Code.NOT_CHECKED, "note", message, fix, str(left_out[0])))
        return judged

    def _verdict(self, pods: StuckPods, errors: list[Finding]) -> PodVerdict:
        if pods.wait == "other":
            return verdict_on(pods, "other")
        if pods.wait == "invalid-name":
            self._checks.add(_invalid_name(pods))
            return _blaming(pods, [_invalid_name(pods)])
        if pods.wait == "sandbox":
            return _blaming(pods, [each for each in errors if each.code in _OF_SANDBOXES])
        if pods.wait == "never-pull" and valid_image(pods.image) in self._unpulled:
            found = self._unpulled[valid_image(pods.image)]
            causes = [each for each in found if each.severity == "error"]
            return _blaming(pods, causes) if causes else verdict_on(pods, "works")
        target = pod_targets.target_of(pods)
        if target and _key(target) in self._traces:
            return _of_pull(pods, self._traces[_key(target)], self._told, errors)
        return verdict_on(pods, "not_examined")


def _invalid_name(pods: StuckPods) -> Finding:
    message = "A pod's image has a name that is not valid."
    fix = "Correct it in the pod's spec: no scheme, no space, and a repository in lower case."
    return Finding(Code.POD_SPEC, "error", message, fix, f"{pods.names[0]}: {pods.image}")


def _key(target: PullTarget) -> object:
    return target.image, target.keyring


def _of_pull(pods: StuckPods, trace: PullTrace, told: Told, errors: list[Finding]) -> PodVerdict:
    own = [each for target, each in told if target == trace.target]
    causes = [each for each in own if each.severity == "error"]
    if not causes and trace.works:
        is_limited = [each for each in own if each.code == trace.target.reported]
        return _blaming(pods, is_limited) if is_limited else verdict_on(pods, "works")
    causes = causes or [each for each in own if each.is_only_reported]
    if not causes and trace.works is False:
        causes = [each for each in errors if each.code in _OF_THE_DAEMONS]
        causes = causes or [each for each in own if each.severity == "warning"]
    return _blaming(pods, causes, is_misrouted=_is_misrouted(trace))


def _is_misrouted(trace: PullTrace) -> bool:
    """The node's settings keep it from asking where the image may well be."""
    if not trace.attempts:
        return False
    is_only_mirrors = all(attempt.is_mirror for attempt in trace.attempts)
    return is_only_mirrors or is_on_wrong_path(trace.target.registry, trace.culprit.result)


def _blaming(pods: StuckPods, found: list[Finding], *, is_misrouted: bool = False) -> PodVerdict:
    causes: list[PodCause] = []
    for code, message in dict.fromkeys((each.code, first_sentence(each.message)) for each in found):
        blame = "node" if is_misrouted and code == Code.IMAGE_NOT_FOUND else _blame_for(code)
        causes.append({"blame": blame, "code": code.value, "message": message})
    blames = {cause["blame"] for cause in causes}
    order: tuple[Verdict, ...] = ("node", "registry", "pod")
    return verdict_on(pods, next((each for each in order if each in blames), "unknown"), causes)


def _blame_for(code: Code) -> Blame:
    if code in _OF_THE_POD:
        return "pod"
    return "registry" if code in _OF_THE_REGISTRY else "node"
