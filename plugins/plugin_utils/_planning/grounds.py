"""All that a plan relied on.

The node checks it again under its lock, and refuses a plan that has gone stale.
"""

from __future__ import annotations

from typing import NamedTuple, TypeGuard

from ...module_utils._protocol.daemons import ServingRuntime
from ...module_utils._protocol.grounds import Expectations, ExpectedAnswer, ExpectedDaemon
from ...module_utils._protocol.questions import Question, StableQuestion
from ...module_utils._systemd import STOPPED, unit_settings
from ...module_utils._transaction.stable_answers import STABLE_QUESTIONS, answer_digest
from .daemon import Daemon
from .snapshot import Snapshot


class _Reliance(NamedTuple):
    daemon: Daemon
    same_process: bool


class Grounds:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.files: dict[str, str | None] = {}  # the digest of each, or None if it was not there
        self.listings: dict[str, list[str] | None] = {}
        self.directories: dict[str, bool] = {}  # of these, it only mattered whether they exist
        self._reliances: dict[str, _Reliance] = {}

    def rely_on(self, daemon: Daemon, *, same_process: bool) -> None:
        self._reliances[daemon.id] = _Reliance(daemon, same_process)

    def for_the_node(self, chosen: list[Daemon], offline: bool) -> Expectations:
        probes = self._snapshot.used_probes.values()
        return {
            "files": self.files,
            "listings": self.listings,
            "directories": self.directories,
            "daemons": [] if offline else self._daemons(chosen),
            "probes": [probe for probe, result in probes if not result["code"]],
            "answers": self._answers(),
            "serving": self._serving_runtimes(),
        }

    def _daemons(self, chosen: list[Daemon]) -> list[ExpectedDaemon]:
        reliances = {daemon.id: _Reliance(daemon, same_process=False) for daemon in chosen}
        reliances.update(self._reliances)
        return [_expected(reliance) for reliance in reliances.values()]

    def _answers(self) -> list[ExpectedAnswer]:
        answers: list[ExpectedAnswer] = []
        for question, answer in self._snapshot.used_answers.values():
            if _is_stable(question):
                answers.append({"question": question, "digest": answer_digest(question, answer)})
        return answers

    def _serving_runtimes(self) -> list[ServingRuntime]:
        runtimes: list[ServingRuntime] = []
        for daemon in self._snapshot.daemons:
            if daemon.api and daemon.socket and daemon.is_ready:
                runtimes.append(
                    {
                        "id": daemon.id,
                        "api": daemon.api,
                        "socket": daemon.socket,
                        "live": {"ready": True},
                    }
                )
        return runtimes


def _is_stable(question: Question) -> TypeGuard[StableQuestion]:
    return question["type"] in STABLE_QUESTIONS


def _expected(reliance: _Reliance) -> ExpectedDaemon:
    daemon = reliance.daemon
    if daemon.unit is None:
        return {"binary": daemon.binary, "binary_identity": daemon.binary_identity, "unit": None}
    return {
        "binary": daemon.binary,
        "binary_identity": daemon.binary_identity,
        "unit": daemon.id,
        "is_stopped": daemon.unit["state"] in STOPPED,
        "pid": daemon.unit["pid"] if reliance.same_process else None,
        "settings": unit_settings(daemon.unit),
    }
