"""All that a plan relied on. The node checks it again under its lock, and refuses a plan that has gone stale."""

from __future__ import annotations

from ...module_utils._files import Json
from ...module_utils._protocol.grounds import Expectations
from ...module_utils._systemd import STOPPED
from ...module_utils._transaction.stable_answers import STABLE_QUESTIONS, answer_digest
from .daemon import Daemon
from .snapshot import Snapshot

_UNIT_SETTINGS = ("files", "kill_mode", "dependents")


class Grounds:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.files: dict[
            str, str | None
        ] = {}  # the digest of each, or None for one that was not there
        self.listings: dict[str, list[str] | None] = {}
        self.directories: dict[str, bool] = {}  # of these, it only mattered whether they exist
        self._processes: dict[str, tuple[Daemon, bool]] = {}

    def rely_on(self, daemon: Daemon, *, same_process: bool) -> None:
        self._processes[daemon.id] = (daemon, same_process)

    def for_the_node(self, chosen: list[Daemon], offline: bool) -> Expectations:
        snapshot = self._snapshot
        daemons = {daemon.id: (daemon, False) for daemon in chosen} | self._processes
        return {
            "files": self.files,
            "listings": self.listings,
            "directories": self.directories,
            "daemons": []
            if offline
            else [_expectation(*relied_on) for relied_on in daemons.values()],
            "probes": [
                asked for asked, result in snapshot.used_probes.values() if not result["code"]
            ],
            "answers": [
                {"question": question, "digest": answer_digest(question, answer)}
                for question, answer in snapshot.used_answers.values()
                if question["type"] in STABLE_QUESTIONS
            ],
            "serving": [
                {
                    "id": daemon.id,
                    "api": daemon.api,
                    "socket": daemon.socket,
                    "live": {"ready": True},
                }
                for daemon in snapshot.daemons
                if daemon.api and daemon.is_ready
            ],
        }


def _expectation(daemon: Daemon, same_process: bool) -> Json:
    expected = {"binary": daemon.binary, "binary_identity": daemon.binary_identity, "unit": None}
    if daemon.unit is None:
        return expected
    return expected | {
        "unit": daemon.id,
        "is_stopped": daemon.unit["state"] in STOPPED,
        "pid": daemon.unit["pid"] if same_process else None,
        "settings": {key: daemon.unit[key] for key in _UNIT_SETTINGS},
    }
