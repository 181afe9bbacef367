"""What became of each fault of a diagnosis: mended, gone, or left to do."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.fixes import RunPlaybook
from .._core.node_result import NO_TRIAL, NodeResult, PodStart, Returned
from .._core.settings import Settings
from .._diagnosis.attempt import OUT_OF_REACH
from .._diagnosis.pasted_errors import PULL_FAULTS
from .._flow import masking
from .._flow.node import Node
from .diagnosis import NodeDiagnosis
from .fresh_diagnosis import cause_of, diagnose_again, found_again
from .risks import risks_of

# Every diagnosis looks for these. Others it may find only with the text that was pasted.
_FOUND_UNASKED = (
    Code.CGROUP_DRIVER,
    Code.CONTAINERD_CONFIG,
    Code.CRI_NOT_LOADED,
    Code.CRIO_CONFIG,
    Code.DAMAGED_STATE,
    Code.DOCKER_CONFIG,
    Code.IGNORED_CONFIG,
    Code.KUBELET_CONFIG,
    Code.KUBELET_FLAG,
    Code.PAUSE_IMAGE,
    Code.POD_START,
    Code.SERVICE_FAILED,
    Code.SERVICE_STOPPED,
    Code.STALE_DAEMON,
    Code.UPGRADE,
)
_HIDING = (*OUT_OF_REACH, Code.PROXY)
_STILL_THERE = "Its remedy is in place, but the fault is still found."
_HIDDEN = "It may be there still, behind a server that cannot be reached now."
_NOT_SEEN_AGAIN = "The node could not be diagnosed again, so it is not known what is mended."


class Remedy(NamedTuple):
    fault: Finding
    run: RunPlaybook  # with the CA and the login that were given for it


@dataclass
class Account:
    diagnosis: NodeDiagnosis
    settings: Settings
    secrets: list[str]
    seen: NodeResult | None = None  # a fresh diagnosis from before the change
    applied: list[Remedy] = field(default_factory=list)
    _reasons: dict[Finding, str] = field(default_factory=dict)  # why a remedy is not applied
    _unconfirmed: set[Finding] = field(default_factory=set)
    _refusals: list[Finding] = field(default_factory=list)

    def leave(self, fault: Finding, reason: str) -> None:
        self._reasons[fault] = reason

    def leave_if_still_found(self, fault: Finding, reason: str) -> None:
        self.leave(fault, reason)
        self._unconfirmed.add(fault)

    def refuse(self, remedies: list[Remedy], refused: NodeResult) -> None:
        reasons = [finding for finding in refused.findings if finding not in self.settings.warnings]
        for remedy in remedies:
            self.leave(remedy.fault, "Its remedy was refused, for the reason that is given too.")
        self._refusals += [replace(finding, severity="error") for finding in reasons]

    def settle(self, node: Node, result: NodeResult) -> NodeResult:
        """Return the result of the transaction, with what is mended and what is left to do."""
        applied = self.applied if result.has_plan else []
        findings = [*result.findings, *self._refusals]
        findings += [risk for remedy in applied if result.changed for risk in risks_of(remedy.run)]

        now = self._diagnosis_now(node, result)
        if now and not now.has_plan:
            why = now.gravest_finding.message
            findings.append(Finding(Code.NOT_CHECKED, "warning", _NOT_SEEN_AGAIN, evidence=why))
            now, applied = None, []
        mended = [fault for fault in self.diagnosis.faults if self._is_gone(fault, applied, now)]
        left = list(self._left_to_do(mended, applied, now))
        if now:
            findings += [each for each in now.findings if each.code == Code.NOT_CHECKED]

        returned: Returned = {
            "mended": [fault.code.value for fault in mended],
            "left_to_do": [fault.code.value for fault in left],
            "over_threshold": bool(left),  # if one of them is as grave as `fail_on`
        }
        if now and "upgrade" in now.returned:
            returned["upgrade"] = now.returned["upgrade"]
        findings += [self._as_mended(fault, result) for fault in mended] + left
        settled = replace(
            result,
            status="refused" if self._refusals and not result.has_plan else result.status,
            findings=list(dict.fromkeys(findings)),
            pods_start=_pods_start(result, now),
            has_refused_parts=bool(self._refusals),
            returned=returned,
        )
        return masking.scrubbed(settled, self.secrets)

    def _diagnosis_now(self, node: Node, result: NodeResult) -> NodeResult | None:
        """Return None where the node was not to be looked at, or is not yet as planned."""
        if result.status == "changed" or (result.status == "ok" and not self.seen):
            return diagnose_again(node, self.settings, self.diagnosis)
        return self.seen if result.status == "ok" else None

    def _is_gone(self, fault: Finding, applied: list[Remedy], now: NodeResult | None) -> bool:
        is_remedied = any(remedy.fault == fault for remedy in applied)
        if now is None:
            return is_remedied and self.settings.check_mode
        faults_now = self.diagnosis.faults_among(now.findings)
        if found_again(fault, faults_now):
            return False
        if (
            fault.code == Code.UPGRADE
            and fault.severity == "error"
            and not self.diagnosis.upgrade_to
        ):
            return False  # only a verdict finds it, and the diagnosis has lost its versions
        if is_remedied:
            return True
        if self._may_be_hidden(fault, now):
            return False
        if fault.server or fault in self._unconfirmed:
            return True
        if fault.code == Code.PULL_SECRET:
            return self._pods_pull_now(now)
        codes_now = {finding.code for finding in faults_now}
        pulls_work = self.diagnosis.pulls and not codes_now and now.returned.get("pulls")
        was_looked_for = fault.code in _FOUND_UNASKED or (pulls_work and fault.code in PULL_FAULTS)
        return bool(was_looked_for) and fault.code not in codes_now

    def _pods_pull_now(self, now: NodeResult) -> bool:
        """Only a pull that came with the pods' own secrets clears a fault of those."""
        pulls = now.returned.get("pulls")
        if not (self.settings.stuck_pods and isinstance(pulls, list)):
            return False
        verdicts = [pull["works"] for pull in pulls if pull.get("of_pod")]
        return bool(verdicts) and all(verdicts)

    def _may_be_hidden(self, fault: Finding, now: NodeResult) -> bool:
        """A server that has gone out of reach shows none of its other faults."""
        if fault.code not in PULL_FAULTS:
            return False
        return any(each.code in _HIDING for each in self._new_faults(now))

    def _new_faults(self, now: NodeResult) -> list[Finding]:
        """The journal keeps the errors of a cause that is mended, and those are nothing new."""
        return [
            each
            for each in self.diagnosis.faults_among(now.findings)
            if not (each.is_only_reported or found_again(each, self.diagnosis.faults))
        ]

    def _left_to_do(
        self, mended: list[Finding], applied: list[Remedy], now: NodeResult | None
    ) -> Iterator[Finding]:
        remedied = [remedy.fault for remedy in applied]
        for fault in self.diagnosis.faults:
            if fault in mended or (fault in remedied and now is None):
                continue
            reason = _STILL_THERE if fault in remedied else self._reasons.get(fault, "")
            if now and not found_again(fault, now.findings) and self._may_be_hidden(fault, now):
                reason = _HIDDEN
            left = replace(fault, message=f"Left to do: {fault.message} {reason}".strip())
            yield replace(left, fix="") if fault in self._unconfirmed else left
        for fault in self._new_faults(now) if now else []:
            yield replace(fault, message=f"Left to do, and new: {fault.message}")

    def _as_mended(self, fault: Finding, result: NodeResult) -> Finding:
        words = {"changed": "Mended", "would_change": "Would be mended"}
        is_remedied = any(remedy.fault == fault for remedy in self.applied)
        was_there = self.seen is None or bool(found_again(fault, self.seen.findings))
        is_our_doing = result.status in words and (is_remedied or was_there)
        heading = words[result.status] if is_our_doing else "No longer found"
        return Finding(Code.MENDED, "note", f"{heading}: [{fault.code}] {cause_of(fault)}")


def _pods_start(result: NodeResult, now: NodeResult | None) -> PodStart:
    """The change's own trial knows what the change puts in doubt, and a diagnosis does not."""
    if now and (result.pods_start == NO_TRIAL or now.pods_start.works is False):
        return now.pods_start
    return result.pods_start
