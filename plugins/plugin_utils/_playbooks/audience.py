"""A node's result as this run's operator is to get it: in their words, less what they accept."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from .._core.catalogue import Code
from .._core.fields import Fields
from .._core.findings import SEVERITIES, Finding
from .._core.node_result import NodeResult
from .advice import Vocabulary


@dataclass(frozen=True)
class Audience:
    vocabulary: Vocabulary
    accepted_codes: frozenset[Code]
    fail_on: str

    @classmethod
    def read(cls, playbook: str, reads: Collection[str], variables: Fields) -> Audience:
        given = [name for name in reads if name in variables]
        codes = variables.choices("ignore", [code.value for code in Code])
        return cls(
            Vocabulary(playbook, reads, given),
            frozenset(Code(code) for code in codes),
            variables.choice("fail_on", ("never", *SEVERITIES)) or "never",
        )

    def present(self, result: NodeResult) -> NodeResult:
        findings = [self._judged(self.vocabulary.respelt(finding)) for finding in result.findings]
        result = replace(result, findings=findings)
        if result.is_over_threshold and not any(self._fails(finding) for finding in findings):
            return replace(result, returned={**result.returned, "over_threshold": False})
        return result

    def _judged(self, finding: Finding) -> Finding:
        if finding.severity != "error" and finding.code in self.accepted_codes:
            return replace(finding, is_accepted=True)
        return finding

    def _fails(self, finding: Finding) -> bool:
        thresholds_met = SEVERITIES[: SEVERITIES.index(finding.severity) + 1]
        return not finding.is_accepted and self.fail_on in thresholds_met
