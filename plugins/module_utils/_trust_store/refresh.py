"""Refreshing the host's trust store so that only the CAs that the plan names come or go.

The refresh is a command step with a `trust_store`, which has:

    expected  the certificates that may come or go
    anchors   those of them whose own files the change adds or removes
    timeout   for the command, in seconds
    effect    in the journal: the generated files `before` the step and, once it has finished, `after` it
    undoes    in a rollback: the effect of the step that is rolled back
"""

import re
from typing import List

from .._commands import run
from .._files import Json
from .._transaction import journal
from .._transaction.failure import Failure
from . import generated
from .generated import State

_ANCHOR = re.compile(r"/nodemend[^/]*_([0-9a-f]{16})\.(?:crt|pem)$")


def record(step: Json) -> Json:
    """The step is its own record, so that `perform` can fill in the effect. One from the journal is a rollback."""
    store = step["trust_store"]
    step["trust_store"] = {**store, "undoes": store.get("effect"), "effect": {}}
    return step


def perform(step: Json) -> None:
    store = step["trust_store"]
    undone = store["undoes"]
    if undone == {}:
        return  # the step that is rolled back never began
    before = generated.capture()
    _save_effect(step, {"before": before})
    spared = set(store["anchors"] if undone else store["expected"])
    _run(step["run"], store["timeout"])
    generated.take_back_except(before, generated.capture(), spared.__contains__)
    if undone:
        after = undone["after"] if "after" in undone else _likely_after(undone["before"], store["expected"])
        generated.take_back_except(undone["before"], after, spared.__contains__)
    before, after = generated.differences(before, generated.capture())
    _save_effect(step, {"before": before, "after": after})


def undo(step: Json) -> None:
    """This runs no refresh, so it works when the refresh is what failed, and a kill in the middle loses nothing."""
    store = step["trust_store"]
    effect = store["effect"]
    if "after" in effect:
        generated.take_back(effect["before"], effect["after"])
    elif effect:
        generated.take_back(effect["before"], _likely_after(effect["before"], store["expected"]))


def refresh_for_release_0_1(argv: List[str], timeout: float) -> None:
    """Its entries undo a change by a plain refresh. Only the CAs whose files the open change names may come or go."""
    steps = (journal.open_entry() or {}).get("steps", ())
    anchors = tuple(digits for step in steps for digits in _ANCHOR.findall(step.get("path", "")))
    before = generated.capture()
    try:
        _run(argv, timeout)
    finally:
        generated.take_back_except(before, generated.capture(), lambda digest: digest.startswith(anchors))


def _likely_after(before: State, expected: List[str]) -> State:
    """For a refresh that did not finish: the store as it is now, less the certificates that others must have added."""
    known = {*expected, *(digest for entry in before.values() for digest in entry["certificates"])}
    after = {}
    for path, entry in generated.capture().items():
        certificates = [digest for digest in entry["certificates"] if digest in known]
        is_foreign = path not in before and len(entry["certificates"]) == 1 and not certificates
        if not is_foreign:
            after[path] = {**entry, "certificates": certificates}
    return after


def _save_effect(step: Json, effect: Json) -> None:
    entry = journal.open_entry() or {"steps": []}  # there is none while an image is built
    for recorded in entry["steps"]:
        if recorded.get("trust_store") == step["trust_store"]:
            recorded["trust_store"]["effect"] = effect
            journal.amend(entry)
            break
    step["trust_store"]["effect"] = effect


def _run(argv: List[str], timeout: float) -> None:
    done = run(argv, timeout)
    if done.rc:
        raise Failure("command-failed", f"`{' '.join(argv)}` failed.", done.complaint)
