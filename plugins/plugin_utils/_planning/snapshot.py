"""What was observed on a node.

Asking it for anything else raises NeedMore, and the node is then observed again.
"""

from __future__ import annotations

import bisect
import json
import posixpath
from collections.abc import Iterable, Sequence
from typing import Any, Literal, cast

from ...module_utils import _limits as limits
from ...module_utils._probe_rules import network_variables
from ...module_utils._protocol.changes import InterruptedChange
from ...module_utils._protocol.observation import (
    DirectoryEntry,
    FileEntry,
    FileFacts,
    Observation,
    Unreadable,
)
from ...module_utils._protocol.probes import Probe, ProbeResult, ProbeSpec
from ...module_utils._protocol.questions import Answer, Ask, ProbeAnswer, ProbeQuestion, Question
from .._core.catalogue import Code
from .._core.findings import OverLimit, Refusal
from .daemon import Daemon
from .questions import probe_question

_MAKE_SMALLER = "Remove from it what is no longer needed, then run again."


class NeedMore(Exception):
    def __init__(self, paths: Iterable[str] = (), questions: Iterable[Question] = ()) -> None:
        super().__init__()
        self.paths = list(paths)
        self.questions = list(questions)


class Snapshot:
    def __init__(self) -> None:
        self.daemons: list[Daemon] = []
        self.hostname = ""
        self.architecture = ""
        self.machine: str | None = None
        self.now = 0.0
        self.has_default_route = True
        self.runs_control_plane = False
        self.interrupted: InterruptedChange | None = None
        self.ask: Ask = self._ask
        # What planning has consulted since the last look.
        self.used_answers: dict[str, tuple[Question, Answer]] = {}
        self.used_probes: dict[str, tuple[Probe, ProbeResult]] = {}
        self._files: dict[str, FileEntry] = {}
        self._directories: dict[str, DirectoryEntry] = {}
        self._answers: dict[str, Answer] = {}
        self._probes: dict[str, ProbeResult] = {}

    def absorb(self, questions: Sequence[Question], observed: Observation) -> None:
        """Take in another look at the node. Earlier files and answers stay."""
        self.daemons = [Daemon.described_as(facts) for facts in observed["daemons"]]
        self.hostname = observed["hostname"]
        self.architecture = observed["architecture"]
        self.machine = observed["machine"]
        self.now = observed["now"]
        self.has_default_route = observed["has_default_route"]
        self.runs_control_plane = observed["runs_control_plane"]
        self.interrupted = observed["interrupted"]
        self.used_answers = {}
        self.used_probes = {}
        self._files.update(observed["files"])
        self._directories.update(observed["directories"])
        for question, answer in zip(questions, observed["answers"], strict=True):
            self._answers[_key(question)] = answer
            if question["type"] == "probe":
                for probe in cast(ProbeAnswer, answer):
                    self._probes[_key([probe["spec"], probe["env"]])] = probe["result"]

    def of_kind(self, *kinds: str) -> list[Daemon]:
        return [daemon for daemon in self.daemons if daemon.kind in kinds]

    def has_answer(self, question: Question) -> bool:
        return _key(question) in self._answers

    def _ask(self, question: Question) -> Any:
        if not self.has_answer(question):
            raise NeedMore(questions=[question])
        key = _key(question)
        self.used_answers[key] = (question, self._answers[key])
        return self._answers[key]

    def ask_together(self, questions: Sequence[Question], read_ahead: Iterable[str] = ()) -> None:
        """Have all of these answered by one more look at most, which also reads `read_ahead`."""
        unanswered = [question for question in questions if not self.has_answer(question)]
        if unanswered:
            raise NeedMore(read_ahead, unanswered)
        for question in questions:
            self._ask(question)

    def probed(self, spec: ProbeSpec, env: dict[str, str]) -> ProbeResult | None:
        """Return a probe's result, if it has been made."""
        variables = network_variables(env)
        key = _key([spec, variables])
        if key not in self._probes:
            return None
        self.used_probes[key] = ({"spec": spec, "env": variables}, self._probes[key])
        return self._probes[key]

    def probe(self, specs: Sequence[ProbeSpec], env: dict[str, str]) -> list[ProbeResult]:
        results = []
        missing: list[ProbeQuestion] = []
        for spec in specs:
            result = self.probed(spec, env)
            if result is None:
                missing.append(probe_question(spec, env=env))
            else:
                results.append(result)
        if missing:
            raise NeedMore(questions=missing)
        return results

    def file(self, path: str) -> FileFacts | None:
        """Return None if there is no such file."""
        if path not in self._files:
            self._require_known_to_be_missing(path)
            return None
        entry = self._files[path]
        if entry is not None and "error" in entry:
            raise _unreadable(path, entry)
        return entry

    def directory(self, path: str) -> list[str] | None:
        """Return the names in a directory, or None if there is no such directory."""
        if path not in self._directories:
            self._require_known_to_be_missing(path)
            return None
        entry = self._directories[path]
        if entry is None:
            return None
        if "error" in entry:
            raise _unreadable(path, entry)
        _require_few_names(path, entry["names"])
        return entry["names"]

    def changed_at(self, path: str, clock: Literal["touched", "edited"]) -> float:
        """Return the time of a file or a directory; 0 if it is not there, or was not read."""
        for entry in (self._files.get(path), self._directories.get(path)):
            if entry is not None and "error" not in entry:
                return entry[clock]
        return 0

    def _require_known_to_be_missing(self, path: str) -> None:
        if not self._is_known_to_be_missing(path):
            raise NeedMore(paths=[path])

    def _is_known_to_be_missing(self, path: str) -> bool:
        parent, name = posixpath.split(path)
        if parent not in self._directories:
            return bool(name) and self._is_known_to_be_missing(parent)
        listing = self._directories[parent]
        if listing is None:
            return True
        if "error" in listing:
            return False
        names = listing["names"]
        _require_few_names(parent, names)
        position = bisect.bisect_left(names, name)  # the node sorts them
        return names[position : position + 1] != [name]


def _require_few_names(directory: str, names: list[str]) -> None:
    if len(names) > limits.DIRECTORY.most:
        message = f"{directory} has {len(names)} entries, and the limit is {limits.DIRECTORY.most}."
        raise OverLimit(message, _MAKE_SMALLER)


def _unreadable(path: str, entry: Unreadable) -> Refusal:
    message = f"{path} cannot be read: {entry['error']}."
    if entry.get("is_over_limit"):
        return OverLimit(message, _MAKE_SMALLER)
    return Refusal(Code.BAD_FILE, message, "Mend or move it, then run again.")


def _key(value: object) -> str:
    return json.dumps(value, sort_keys=True)
