"""Pasted errors that the node's daemons still log, whether or not we know what they mean."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ...module_utils._protocol.questions import LogQuestion
from ...module_utils._pull_errors import PROBE_MARK
from .._core.catalogue import Code
from .._core.findings import Finding
from .._explain.evidence import excerpt
from .._explain.parsed_errors import parse_errors
from .._explain.records import records
from .._planning.plan import Plan
from .check_runner import CheckRunner
from .sandbox.pasted import explains_text

# A kubelet backs off for five minutes at most.
RECENT_ERRORS: LogQuestion = {
    "type": "log",
    "pattern": r"^[EF]\d{4} |level=(?:error|fatal)|\"level\":\"error\"",
    "seconds": 330,
    "since_start": True,
}

_MOST_MESSAGES = 200
_LONGEST_MESSAGE = 4000
# Ids, times and addresses differ from one occurrence to the next, and quoting from log to event.
_WORD = re.compile(r"\b[a-z]{2,}\b")
_PHRASE_LENGTH = 3
# Go puts the cause last. The start of a message is shared by many, and an event has its own.
_LAST_WORDS = 12
_SHARED_PART = 0.6

_Phrases = set[tuple[str, ...]]


class LoggedError(NamedTuple):
    unit: str
    line: str
    code: Code | None  # None if we do not know what it means


def still_logged(plan: Plan, pasted: str) -> Iterator[LoggedError]:
    """Yield, for each pasted message that a daemon has logged lately, the newest such line."""
    logged = []
    for unit, lines in plan.snapshot.ask(RECENT_ERRORS).items():
        for line in reversed(lines):
            if PROBE_MARK not in line:
                logged.append((unit, line, _phrases(_words(line))))
    if not logged:
        return
    for record in islice(records(pasted), _MOST_MESSAGES):
        ending = _phrases(_words(record.readings[0][-_LONGEST_MESSAGE:])[-_LAST_WORDS:])
        for unit, line, phrases in logged:
            if len(ending) > 1 and len(ending & phrases) >= _SHARED_PART * len(ending):
                errors = parse_errors(record.readings[0])
                yield LoggedError(unit, line, errors[0].fault.code if errors else None)
                break


def _words(text: str) -> list[str]:
    return _WORD.findall(text.replace("\\n", " ").lower())


def _phrases(words: list[str]) -> _Phrases:
    starts = range(len(words) - _PHRASE_LENGTH + 1)
    return {tuple(words[start : start + _PHRASE_LENGTH]) for start in starts}


def findings(errors: Sequence[LoggedError], checks: CheckRunner) -> Iterator[Finding]:
    for error in errors:
        is_of_a_sandbox = "sandbox" in error.line.lower()
        if error.code or (is_of_a_sandbox and checks.has_error(Code.POD_START, Code.CGROUP_DRIVER)):
            continue
        if explains_text(checks, error.line):
            continue
        message = "The node still logs the reported error, and nodemend does not know its cause."
        fix = f"`journalctl -u {error.unit}` on the node shows what comes before it."
        yield Finding(Code.UNEXPLAINED, "error", message, fix, excerpt(error.line, bool))
