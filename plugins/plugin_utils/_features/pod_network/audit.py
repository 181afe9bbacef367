"""What diagnosis finds wrong with the pod network."""

from __future__ import annotations

import contextlib

from ....module_utils._files import Json
from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal, Severity
from ..._core.fixes import Fix, RunPlaybook
from ..._planning.plan import Plan
from . import proof
from .causes import CAUSES, PATHS, REPORTS, Cause
from .host import question
from .survey import Fault, Survey, Wanted

AUDIT_QUESTIONS: list[Json] = [question()]


AUDIT_PATHS: list[str] = list(PATHS)


def audit_pod_network(plan: Plan, wanted: Wanted | None = None) -> list[Finding]:
    """What is wrong with the pod network. It adds nothing to the plan, and a cause that is skipped is only a note."""
    wanted = wanted or Wanted()
    survey = Survey(plan, wanted)
    if not (survey.runs_kubernetes and survey.has_pod_network):
        return []
    given = {name: ",".join(values) for name, values in wanted.given().items() if name != "skip"}
    if wanted.skip:
        given["pod_network_skip"] = ",".join(wanted.skip)
    mend = RunPlaybook("fix_pod_network", given)
    found: list[tuple[Cause, Finding]] = []
    for cause in (*CAUSES, *REPORTS):
        with contextlib.suppress(
            Refusal
        ):  # a kubelet file that cannot be read is a finding of its own
            found += [
                (cause, _diagnosed(cause, fault, wanted, mend)) for fault in cause.find(survey)
            ]
    findings = [finding for _cause, finding in found]
    suspects = [finding for cause, finding in found if cause.can_cut_off_api]
    if (failed := proof.failed_attempts(survey)) and all(
        each.severity != "error" for each in suspects
    ):
        fix = mend if any(each.fix == mend for each in suspects) else proof.LOOK_FURTHER
        # Any other pod may be shut in on purpose, by a network policy.
        severity: Severity = "error" if survey.host.has_system_pod else "warning"
        findings.append(
            Finding(Code.POD_NETWORK, severity, "Pods cannot reach the API server.", fix, failed)
        )
    return list(dict.fromkeys(findings))


def _diagnosed(cause: Cause, fault: Fault, wanted: Wanted, mend: Fix) -> Finding:
    if cause.name in wanted.skip:
        return Finding(
            cause.code,
            "note",
            fault.message,
            f"Left alone, since {cause.name} is skipped.",
            fault.evidence,
        )
    return Finding(
        cause.code,
        fault.severity,
        fault.message,
        mend if fault.mend else fault.remedy,
        fault.evidence,
    )
