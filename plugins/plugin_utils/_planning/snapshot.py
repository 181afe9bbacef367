"""What was observed on a node. Asking it for anything else raises NeedMore, and the node is observed again."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterable
from typing import Any, Literal

from ...module_utils._files import Json
from ...module_utils._probe_rules import network_variables
from .._core.findings import Refusal
from .daemon import Daemon


class NeedMore(Exception):
    def __init__(self, paths: Iterable[str] = (), questions: Iterable[Json] = ()) -> None:
        super().__init__()
        self.paths = list(paths)
        self.questions = list(questions)


class Snapshot:
    def __init__(self) -> None:
        self.daemons: list[Daemon] = []
        self.chosen: list[Daemon] = []  # the runtimes that the plan is about, for the report
        self.hostname = self.architecture = ""
        self.machine: str | None = None
        self.now = 0.0
        self.has_default_route = True
        self.runs_control_plane = False  # as far as processes and static pods show
        self.interrupted: Json | None = None  # the journal's open entry
        # What planning has consulted since the last look.
        self.used_answers: dict[str, tuple[Json, Any]] = {}
        self.used_probes: dict[str, tuple[Json, Json]] = {}
        self._files: dict[str, Json | None] = {}
        self._directories: dict[str, Json | None] = {}
        self._answers: dict[str, Any] = {}
        self._probes: dict[str, Json] = {}

    def absorb(self, questions: list[Json], observed: Json) -> None:
        self.daemons = list(map(Daemon.described_as, observed["daemons"]))
        self.chosen, self.used_answers, self.used_probes = [], {}, {}
        self.interrupted = observed["interrupted"]
        self.has_default_route, self.runs_control_plane = observed["has_default_route"], observed["runs_control_plane"]
        self.hostname, self.now = observed["hostname"], observed["now"]
        self.architecture, self.machine = observed["architecture"], observed["machine"]
        self._files.update(observed["files"])
        self._directories.update(observed["directories"])
        for question, answer in zip(questions, observed["answers"], strict=True):
            self._answers[_key(question)] = answer
            for probe in answer if question["type"] == "probe" else ():
                self._probes[_key([probe["spec"], probe["env"]])] = probe["result"]

    def of_kind(self, *kinds: str) -> list[Daemon]:
        return [daemon for daemon in self.daemons if daemon.kind in kinds]

    def ask(self, question: Json) -> Any:
        return self.ask_all([question])[0]

    def ask_all(self, questions: list[Json], read_ahead: Iterable[str] = ()) -> list[Any]:
        """The types of question are listed in `module_utils/_observer.py`. The same look reads `read_ahead`."""
        unanswered = [question for question in questions if _key(question) not in self._answers]
        if unanswered:
            raise NeedMore(read_ahead, unanswered)
        return [self.answer_if_asked(question) for question in questions]

    def answer_if_asked(self, question: Json) -> Any:
        key = _key(question)
        if key in self._answers:
            self.used_answers[key] = (question, self._answers[key])
        return self._answers.get(key)

    def probed(self, spec: Json, env: dict[str, str]) -> Json | None:
        variables = network_variables(env)
        key = _key([spec, variables])
        if key in self._probes:
            self.used_probes[key] = ({"spec": spec, "env": variables}, self._probes[key])
        return self._probes.get(key)

    def probe(self, specs: list[Json], env: dict[str, str]) -> list[Json]:
        results = [self.probed(spec, env) for spec in specs]
        missing = [spec for spec, result in zip(specs, results, strict=True) if result is None]
        if missing:
            raise NeedMore(questions=[{"type": "probe", "spec": spec, "env": env} for spec in missing])
        return [result for result in results if result]

    def file(self, path: str) -> Json | None:
        """`content` (packed), `link`, `real` and three times; or None if there is no such file.

        `modified` is its date, `touched` its last change of any kind, and `edited` the last that was not ours.
        """
        return self._entry(self._files, path)

    def directory(self, path: str) -> list[str] | None:
        entry = self._entry(self._directories, path)
        return entry["names"] if entry else None

    def changed_at(self, path: str, clock: Literal["touched", "edited"]) -> float:
        """The time of a file or a directory; 0 if it is not there, or was not read."""
        for entry in (self._files.get(path), self._directories.get(path)):
            if entry and clock in entry:
                return float(entry[clock])
        return 0

    def _entry(self, entries: dict[str, Json | None], path: str) -> Json | None:
        if path not in entries:
            if self._known_to_be_missing(path):
                return None
            raise NeedMore(paths=[path])
        entry = entries[path]
        if entry and "error" in entry:
            raise Refusal("bad-file", f"{path} cannot be read: {entry['error']}.", "Mend or move it, then run again.")
        return entry

    def _known_to_be_missing(self, path: str) -> bool:
        parent, name = posixpath.split(path)
        if parent in self._directories:
            listing = self._directories[parent]
            return listing is None or name not in listing.get("names", [name])
        return bool(name) and self._known_to_be_missing(parent)


def _key(value: Any) -> str:
    return json.dumps(value, sort_keys=True)
