"""A plan for one node, filled in by requests and runtimes. Planning does no I/O."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from ..module_utils._files import Json
from . import _disruptions as disruptions
from ._draft import Draft
from ._findings import Finding, Refusal
from ._snapshot import Snapshot
from ._wanted.settings import Settings

if TYPE_CHECKING:
    from ._runtimes.base import Runtime

Proof = Literal["none", "reached", "pulled"]
PROOFS: tuple[Proof, ...] = ("none", "reached", "pulled")


class NotApplicable(Refusal):
    """The node lacks what the request is about. A module fails with this; a playbook skips the node."""


class Request(ABC):
    """One piece of wanted state. Those that are planned together make one transaction."""

    summary: str
    only_reads = False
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
        self.guards: dict[str, str | None] = {}
        self.before = Draft(snapshot, self.guards)
        self.files = Draft(snapshot, self.guards)
        self.runtimes: dict[str, Runtime] = {}
        self.findings: list[Finding] = []
        self.disruptions: list[disruptions.Disruption] = []
        self.returned: dict[str, Any] = {}
        self.given: list[Any] = []  # settings that the request spells out, which a diff may show unless they are secret
        self.record: Json = {"change": settings.change, "registries": []}
        self.inventory: Json = {}  # the variables that would make this change permanent
        self.is_pending = False  # written, but not in force until a daemon starts
        self.is_skipped = False
        self.interrupts_control_plane = False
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
        """Each unit is activated once. Asked twice, it takes the stronger action and both sets of checks."""
        for activations, new in ((self.activations, forward), (self.undo_activations, undo)):
            old = next((each for each in activations if each["name"] == new["name"]), None)
            if old is None:
                activations.append(new)
            elif old["action"] != "command":
                old["checks"] = old["checks"] + [check for check in new["checks"] if check not in old["checks"]]
                old["daemon_reload"] |= new["daemon_reload"]
                if new["action"] == "restart":
                    old.update(action="restart", via=None)
        self.remedies = [each for each in self.remedies if each["name"] != forward["name"]]

    def offer_remedy(self, forward: Json, undo: Json) -> None:
        if all(each["name"] != forward["name"] for each in self.activations):
            self.remedies.append(forward)
            self.undo_activations.append(undo)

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
            "guards": self.guards,
            "preflight": preflight,
            "validations": self.validations,
            "activations": self.activations,
            "undo_activations": self.undo_activations,
            "remedies": self.remedies if proofs else [],
            "proofs": proofs,
        }


def unit_activation(unit: Json, action: str, checks: list[Json], *, daemon_reload: bool, was_down: bool) -> Json:
    """`was_down` is for an undo that returns a daemon to a state in which it did not work."""
    return {
        "name": unit["name"],
        "action": action,
        "checks": checks,
        "daemon_reload": daemon_reload,
        "by_signal": not unit["can_reload"],
        "was_down": was_down,
        "via": None,
    }


def make_plan(snapshot: Snapshot, settings: Settings, requests: Sequence[Request]) -> Plan:
    plan = Plan(snapshot, settings)
    applicable = _edit(plan, requests)
    for request in applicable:
        request.prove(plan)
    for runtime in plan.chosen_runtimes:
        runtime.settle()
    plan.record["summary"] = "; ".join(request.summary for request in applicable)
    plan.is_pending |= not settings.activate
    _require_consent(plan)
    return plan


def _edit(plan: Plan, requests: Sequence[Request]) -> list[Request]:
    applicable, skipped = [], []
    for request in requests:
        try:
            request.edit(plan)
            applicable.append(request)
        except NotApplicable as reason:
            if not request.optional:
                raise
            skipped.append(reason)
    if skipped and not applicable:
        raise skipped[0]
    return applicable


def _require_consent(plan: Plan) -> None:
    if not plan.disruptions:
        return
    if not plan.settings.allow_disruption:
        raise disruptions.refusal(plan.disruptions)
    plan.add(disruptions.accepted(plan.disruptions))
