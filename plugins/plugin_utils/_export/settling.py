"""Planning exported values against the node, to find the forms that leave it as it is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...module_utils import _limits as limits
from .._core.catalogue import Code
from .._core.fields import Fields
from .._core.findings import Finding, NotApplicable, Refusal
from .._core.wording import some_of
from .._diagnosis.drift import describe_work
from .._diagnosis.rehearsal import rehearse
from .._features.wanted_state import wanted_requests
from .._planning.plan import Plan
from .state import Variables, converted, spelt_out


class Objection(NamedTuple):
    evidence: str
    is_refusal: bool


class Choice(NamedTuple):
    """A variable's value, or one item of a list, in forms that say less and less."""

    subject: str
    variable: str
    forms: Sequence[object]
    last_resort: object = None  # a form that asks for nothing


Taken = list[tuple[Choice, object]]

_LISTS = ("registries", "trusted_cas")


def objection_to(plan: Plan, variables: Variables) -> Objection | None:
    """Return what `apply` would do to the node with these variables, if anything."""
    values = converted(variables, spelt_out)
    try:
        changes = wanted_requests(Fields(values, values.keys(), lambda name: None, "nodemend_"))
        actions = describe_work(rehearse(plan, changes)) if changes else []
    except NotApplicable:
        return None
    except Refusal as refusal:
        return Objection(f"apply would refuse: {refusal.finding.message}", is_refusal=True)
    return Objection(f"apply would: {some_of(actions)}", is_refusal=False) if actions else None


class Settling:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._own: Taken = []
        self._portable: Taken = []
        self._trials = 0

    @property
    def own(self) -> Variables:
        return _as_variables(self._own)

    @property
    def portable(self) -> Variables:
        return _as_variables(self._portable)

    def take(self, choices: Sequence[Choice]) -> None:
        """Most nodes need one trial. On the others, halving finds the few choices at fault."""
        in_full: Taken = [(choice, choice.forms[0]) for choice in choices]
        if not choices:
            return
        if len(choices) == 1:
            self._take_one(choices[0])
        elif self._objection(in_full):
            self.take(choices[: len(choices) // 2])
            self.take(choices[len(choices) // 2 :])
        else:
            self._own += in_full
            self._portable += in_full

    def _take_one(self, choice: Choice) -> None:
        objections = []
        own = choice.last_resort
        for form in choice.forms:
            objection = self._objection([(choice, form)])
            if objection is None:
                own = form
                break
            objections.append((form, objection))
        accepted = (form for form, objection in objections if not objection.is_refusal)
        self._own.append((choice, own))
        self._portable.append((choice, next(accepted, own)))
        if objections:
            self._plan.add(_held_back(choice, own, objections[0][1]))

    def _objection(self, further: Taken) -> Objection | None:
        self._trials += 1
        if self._trials > limits.EXPORT_TRIALS.most:
            evidence = f"it was not tried, after the limit of {limits.EXPORT_TRIALS}"
            return Objection(evidence, is_refusal=True)
        return objection_to(self._plan, _as_variables([*self._own, *further]))


def _as_variables(taken: Taken) -> Variables:
    variables: Variables = {}
    for choice, form in taken:
        if form is None:
            continue
        if choice.variable in _LISTS:
            variables.setdefault(choice.variable, []).append(form)
        else:
            variables[choice.variable] = form
    return variables


def _held_back(choice: Choice, own: object, objection: Objection) -> Finding:
    what = choice.subject
    full = choice.forms[0]
    if own != choice.last_resort and isinstance(own, dict) and isinstance(full, dict):
        what = f"the {', '.join(f'`{key}`' for key in full if key not in own)} of {what}"
    message = f"The host's variables leave out {what}, so that `apply` leaves the node as it is."
    fix = "To manage it too, add it to the host's variables, and review `apply` in check mode."
    return Finding(Code.NOT_EXPORTED, "warning", message, fix, objection.evidence)
