"""Running many checks on one snapshot, so that none hides another and all share one further look at the node."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, TypeVar

from ...module_utils._files import Json
from .._core.catalogue import Code
from .._core.findings import SEVERITIES, Finding, Refusal, Severity
from .._planning.snapshot import NeedMore

Item = TypeVar("Item")

_MOST_EVIDENCE = 8


class CheckRunner:
    def __init__(self) -> None:
        self._found: list[Finding] = []
        self._unreadable: list[Finding] = []
        self._paths: list[str] = []
        self._questions: list[Json] = []
        self._unfinished: list[str] = []

    def gather(
        self, subject: str, source: Callable[..., Iterable[Item]], *arguments: Any
    ) -> list[Item]:
        """What `source` gives until it meets something that is unreadable, which is a finding, or not yet observed."""
        items: list[Item] = []
        try:
            for item in source(*arguments):
                items.append(item)
        except Refusal as refusal:
            self._unreadable.append(refusal.finding)
        except NeedMore as more:
            self._paths += more.paths
            self._questions += [each for each in more.questions if each not in self._questions]
            self._unfinished.append(subject)
        return items

    def check(
        self, subject: str, source: Callable[..., Iterable[Finding]], *arguments: Any
    ) -> list[Finding]:
        found = self.gather(subject, source, *arguments)
        self._found += found
        return found

    def has(self, *codes: str) -> bool:
        """Whether one of these has been found, as more than a note."""
        return any(each.code in codes and each.severity != "note" for each in self._all())

    def confirm(self, code: str, severity: Severity) -> bool:
        """Raise the notes with this code, now that they are known to matter. False if there is no such finding."""
        self._found = [
            replace(each, severity=severity)
            if (each.code, each.severity) == (code, "note")
            else each
            for each in self._found
        ]
        return any(each.code == code for each in self._found)

    def _all(self) -> list[Finding]:
        """An unreadable file stops many checks, and an audit may have said more about it."""
        restated = [finding.restates for finding in self._found if finding.severity == "error"]
        unexplained = [finding for finding in self._unreadable if finding not in restated]
        return [*unexplained, *self._found]

    @property
    def missing(self) -> NeedMore | None:
        return NeedMore(dict.fromkeys(self._paths), self._questions) if self._unfinished else None

    def findings(self) -> list[Finding]:
        """The gravest first. Those with one message are folded, and the gravest telling of it wins."""
        found = sorted(self._all(), key=lambda each: -SEVERITIES.index(each.severity))
        if self._unfinished:
            message = "Some checks were left out, since they need more than two looks at the node."
            found.append(
                Finding(
                    Code.NOT_CHECKED,
                    "note",
                    message,
                    evidence=", ".join(dict.fromkeys(self._unfinished)),
                )
            )
        alike: dict[tuple[str, str], list[Finding]] = {}
        for each in found:
            alike.setdefault((each.code, each.message), []).append(each)
        return [folded for group in alike.values() for folded in _folded(group)]


def _folded(group: list[Finding]) -> Iterable[Finding]:
    gravest = [each for each in group if each.severity == group[0].severity]
    for fix in dict.fromkeys(each.fix for each in gravest):
        evidence = list(
            dict.fromkeys(each.evidence for each in gravest if each.fix == fix and each.evidence)
        )
        more = [f"and {len(evidence) - _MOST_EVIDENCE} more"] if evidence[_MOST_EVIDENCE:] else []
        yield replace(group[0], fix=fix, evidence="\n".join(evidence[:_MOST_EVIDENCE] + more))
