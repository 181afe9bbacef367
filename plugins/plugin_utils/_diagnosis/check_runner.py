"""Running many checks on one snapshot.

No check hides another by failing, and all share one further look at the node.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import ParamSpec, TypeVar

from ...module_utils._protocol.questions import Question
from .._core.catalogue import Code
from .._core.findings import SEVERITIES, Finding, Refusal, Severity
from .._core.fixes import Fix
from .._planning.snapshot import NeedMore

Item = TypeVar("Item")
Arguments = ParamSpec("Arguments")
_MOST_EVIDENCE = 8


class CheckRunner:
    """A `subject` names a check in the note that says which ones were left out."""

    def __init__(self) -> None:
        self._findings: list[Finding] = []
        self._refusals: list[Finding] = []
        self._causes: list[Finding] = []
        self._superseded: set[Code] = set()
        self._needed_paths: list[str] = []
        self._needed_questions: dict[str, Question] = {}
        self._unfinished_subjects: list[str] = []

    def gather(
        self,
        subject: str,
        source: Callable[Arguments, Iterable[Item]],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> list[Item]:
        """Return what `source` yields until it meets something unreadable or not yet observed."""
        items = []
        try:
            for item in source(*args, **kwargs):
                items.append(item)
        except Refusal as refusal:
            self._refusals.append(refusal.finding)
        except NeedMore as more:
            self._unfinished_subjects.append(subject)
            self._needed_paths += more.paths
            for question in more.questions:
                self._needed_questions[json.dumps(question, sort_keys=True)] = question
        return items

    def check(
        self,
        subject: str,
        source: Callable[Arguments, Iterable[Finding]],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> list[Finding]:
        """Gather findings, and keep them for the result."""
        findings = self.gather(subject, source, *args, **kwargs)
        self._findings += findings
        return findings

    def add(self, finding: Finding) -> None:
        self._findings.append(finding)

    def add_cause(self, finding: Finding) -> None:
        """Add one that `supersede` does not remove."""
        self._causes.append(finding)

    def supersede(self, *codes: Code) -> None:
        """Leave out the errors with these codes, past and future, since a cause tells more."""
        self._superseded.update(codes)

    def withdraw(self, code: Code) -> None:
        """Leave out what has been found with this code so far."""
        self._findings = [finding for finding in self._findings if finding.code != code]

    def has(self, *codes: Code) -> bool:
        """Return whether one of these has been found, as more than a note."""
        return any(finding.code in codes and finding.severity != "note" for finding in self._all())

    def has_error(self, *codes: Code) -> bool:
        """Return whether there is an error: with one of these codes, if any are given."""
        return any(not codes or error.code in codes for error in self.errors())

    def errors(self) -> list[Finding]:
        return [finding for finding in self._all() if finding.severity == "error"]

    def add_evidence(self, codes: Iterable[Code], evidence: str) -> bool:
        """Add to the first error with one of these codes. Return False if there is none."""
        for index, finding in enumerate(self._findings):
            if finding.severity == "error" and finding.code in codes:
                lines = f"{finding.evidence}\n{evidence}".strip()
                self._findings[index] = replace(finding, evidence=lines)
                return True
        return False

    def raise_notes(self, code: Code, severity: Severity) -> bool:
        """Give the notes with this code a severity. Return False if no finding has the code."""
        has_code = False
        for index, finding in enumerate(self._findings):
            if finding.code == code:
                has_code = True
                if finding.severity == "note":
                    self._findings[index] = replace(finding, severity=severity)
        return has_code

    def further_look(self) -> NeedMore | None:
        """Return what the unfinished checks need, if there are any."""
        if not self._unfinished_subjects:
            return None
        return NeedMore(dict.fromkeys(self._needed_paths), self._needed_questions.values())

    def findings(self) -> list[Finding]:
        """Return the gravest first, with those that have one message folded together."""
        findings = sorted(self._all(), key=lambda finding: -SEVERITIES.index(finding.severity))
        if self._unfinished_subjects:
            message = (
                "Some checks were left out, since they need more than three looks at the node."
            )
            subjects = ", ".join(dict.fromkeys(self._unfinished_subjects))
            findings.append(Finding(Code.NOT_CHECKED, "note", message, evidence=subjects))

        groups: dict[tuple[Code, str], list[Finding]] = {}
        for finding in findings:
            groups.setdefault((finding.code, finding.message), []).append(finding)
        folded: list[Finding] = []
        for group in groups.values():
            folded += _fold(group)
        return folded

    def _all(self) -> list[Finding]:
        # An unreadable file stops many checks, and an audit may have said more about it.
        restated = {finding.restates for finding in self._findings if finding.severity == "error"}
        refusals = [refusal for refusal in self._refusals if refusal not in restated]
        others = [
            finding
            for finding in (*refusals, *self._findings)
            if finding.severity != "error" or finding.code not in self._superseded
        ]
        return [*self._causes, *others]


def _fold(group: list[Finding]) -> Iterator[Finding]:
    """Yield one finding for each fix among the gravest, which come first, with all its evidence."""
    evidence_by_fix: dict[Fix, list[str]] = {}
    for finding in group:
        if finding.severity != group[0].severity:
            continue
        evidence = evidence_by_fix.setdefault(finding.fix, [])
        if finding.evidence:
            evidence.append(finding.evidence)

    for fix, evidence in evidence_by_fix.items():
        lines = list(dict.fromkeys(evidence))
        if len(lines) > _MOST_EVIDENCE:
            lines[_MOST_EVIDENCE:] = [f"and {len(lines) - _MOST_EVIDENCE} more"]
        yield replace(group[0], fix=fix, evidence="\n".join(lines))
