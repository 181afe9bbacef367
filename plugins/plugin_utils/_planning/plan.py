"""A plan for one node, filled in by requests and runtimes. Planning does no I/O."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Literal

from ...module_utils._files import Json
from .._core.disruptions import Disruption
from .._core.findings import Finding, Refusal
from .._core.settings import Settings
from .draft import Draft
from .grounds import Grounds
from .snapshot import Snapshot
from .units.wishes import Wishes

if TYPE_CHECKING:
    from .._runtimes.interface.runtime import Runtime

Proof = Literal["none", "reached", "pulled"]
PROOFS: tuple[Proof, ...] = ("none", "reached", "pulled")


class NotApplicable(Refusal):
    """The node lacks what the request is about. A module fails with this; a playbook skips the node."""


class Request(ABC):
    """One piece of wanted state. Those that are planned together make one transaction."""

    only_reads = False
    follows_journal = False  # it knows which daemons need activating, so the runtimes are not asked
    optional = False  # on a node where it does not apply, go on with the others

    def questions(self, settings: Settings) -> list[Json]:
        """What to ask at the first look, so that a second is rarely needed."""
        return []

    def paths(self) -> list[str]:
        """Files and directories to read at the first look, beyond those of the runtimes."""
        return []

    @abstractmethod
    def edit(self, plan: Plan) -> None:
        """Change `plan.files`."""

    def prove(self, plan: Plan) -> None:  # noqa: B027
        """Add checks, once every request has made its edits."""


class Plan:
    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self.snapshot = snapshot
        self.settings = settings
        self.grounds = Grounds(snapshot)
        self.before = Draft(snapshot, self.grounds)
        self.files = Draft(snapshot, self.grounds)
        self.restarts = Wishes()
        self.runtimes: dict[str, Runtime] = {}
        self.findings: list[Finding] = []
        self.disruptions: list[Disruption] = []
        self.returned: dict[str, Any] = {}
        self.given: list[Any] = []  # settings that the request spells out, which a diff may show unless they are secret
        self.record: Json = {"change": settings.change, "registries": []}
        self.inventory: Json = {}  # the variables that would make this change permanent
        self.is_pending = False  # written, but not in force until a daemon starts
        self.is_skipped = False
        self.is_control_plane = False
        self.recovery: Json | None = None  # names the interrupted change that this plan undoes
        self.steps: list[Json] = []  # run after the edits to `files`
        self.preflight: list[Json] = []  # checked before any write
        self.validations: list[Json] = []  # checked after the writes, before any activation
        self.proofs: list[Json] = []
        self.proof_levels: list[Proof] = []
        self.activations: list[Json] = []
        self.undo_activations: list[Json] = []
        self.remedies: list[Json] = []  # activations that run only if a proof fails

    def note(self, code: str, message: str, fix: str = "", evidence: str = "") -> None:
        self.add(Finding(code, "note", message, fix, evidence))

    def warn(self, code: str, message: str, fix: str = "", evidence: str = "") -> None:
        self.add(Finding(code, "warning", message, fix, evidence))

    def add(self, finding: Finding) -> None:
        if finding not in self.findings:
            self.findings.append(finding)

    def activate(self, forward: Json, undo: Json) -> None:
        """Run a command once, after the writes and before any restart. For a unit, see `restarts`."""
        if all(planned["name"] != forward["name"] for planned in self.activations):
            self.activations.append(forward)
            self.undo_activations.append(undo)

    def reload_units(self) -> None:
        reload = {"name": "daemon-reload", "action": "command", "argv": ["systemctl", "daemon-reload"]}
        self.activate(reload, reload)

    @property
    def chosen_runtimes(self) -> list[Runtime]:
        """Those that a request selected, as opposed to those that were only looked at."""
        return [runtime for runtime in self.runtimes.values() if runtime.daemon in self.snapshot.chosen]

    @property
    def proof(self) -> Proof:
        """The weakest of the proofs."""
        return min(self.proof_levels, key=PROOFS.index, default="none")

    def for_the_node(self) -> Json:
        # What the first look has already shown needs no second trip, unless a daemon is about to change.
        preflight, proofs = (
            [check for check in checks if self.activations or not check.get("observed")]
            for checks in (self.preflight, self.proofs)
        )
        return {
            "record": self.record,
            "offline": not self.settings.activate,
            "timeout": self.settings.timeout,
            "steps": self.files.steps() + self.steps,
            "grounds": self.grounds.for_the_node(offline=not self.settings.activate),
            "recovery": self.recovery,
            "preflight": preflight,
            "validations": self.validations,
            "activations": self.activations,
            "undo_activations": self.undo_activations,
            "remedies": self.remedies if proofs else [],
            "proofs": proofs,
        }
