"""Whether pods start: by a trial of our own, and by what the kubelet keeps failing to do."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils._protocol.pods import TrialResult
from ...module_utils._protocol.questions import PodTrialQuestion, RecurringQuestion
from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.node_result import PodStart
from .._explain.evidence import excerpt
from .._explain.parsed_errors import parse_errors
from .._guards import pod_trials
from .._runtimes.interface.runtime import Runtime
from .check_runner import CheckRunner

# The trial runs no network plugin, and none of the kubelet's steps. For those it is the witness.
FAILING_SANDBOXES: RecurringQuestion = {
    "type": "recurring",
    "pattern": (
        r"CreatePodSandbox for pod|[Ff]ailed to generate sandbox config|network is not ready"
        r"|Unable to make pod data directories|failed to ensure that the pod"
    ),
}

# With one of these as an error, a failure to start pods has been explained.
_CAUSES = (Code.CGROUP_DRIVER, Code.PAUSE_IMAGE)


def check_pods(checks: CheckRunner, runtime: Runtime) -> PodStart:
    """Add the findings, and return the verdict. Other checks come first, as they may know why."""
    verdict = _trial_verdict(checks, runtime)
    failing_lines = checks.gather("the kubelet's log", _failing_sandboxes, runtime)
    if verdict.works is False:
        _report(
            checks, f"No pod can start on {runtime.name}.", verdict.reason, Code.POD_START.advice
        )
        return verdict
    if failing_lines:
        evidence = _cause_in(failing_lines[-1])
        fix = "Correct what the kubelet's words name, on the node or in that pod's own spec."
        _report(checks, "The kubelet keeps failing to create a pod's sandbox.", evidence, fix)
        return PodStart(False, evidence)
    if verdict.works and checks.has_error(Code.CGROUP_DRIVER):
        return PodStart(None, "A sandbox starts, but the kubelet uses another cgroup driver.")
    if verdict.works is None and runtime.kubelet and not checks.has_error():
        checks.add(Finding(Code.NOT_CHECKED, "note", verdict.reason))
    return verdict


def _trial_verdict(checks: CheckRunner, runtime: Runtime) -> PodStart:
    if runtime.plan.settings.check_mode:
        return pod_trials.IN_CHECK_MODE
    if not runtime.plan.settings.prove:
        return PodStart(None, "Proofs are off, so no pod was tried.")
    if not runtime.daemon.is_ready:
        return PodStart(None, f"{runtime.name} does not answer, so no pod was tried.")
    results = checks.gather("the pod trial", _trial_results, runtime)
    if not results:
        return pod_trials.NO_PAUSE_IMAGE
    return pod_trials.pods_start(results)


def _trial_results(runtime: Runtime) -> Iterator[TrialResult]:
    trial = pod_trials.trial_now(runtime)
    if trial:
        question: PodTrialQuestion = {"type": "pod_trial", **trial}
        yield runtime.plan.snapshot.ask(question)


def _failing_sandboxes(runtime: Runtime) -> list[str]:
    if not runtime.kubelet:
        return []
    return runtime.plan.snapshot.ask(FAILING_SANDBOXES).get(runtime.kubelet.daemon.id, [])


def _cause_in(line: str) -> str:
    for error in parse_errors(line):
        return error.fault.evidence
    return excerpt(line.partition("] ")[2] or line, bool)


def _report(checks: CheckRunner, message: str, evidence: str, fix: str) -> None:
    if not checks.add_evidence(_CAUSES, f"{message} It says: {evidence}"):
        checks.add(Finding(Code.POD_START, "error", message, fix, evidence))
