"""Putting a node back as it was before a journal entry: after a failure, or after a kill."""

from typing import Container, List

from .._files import Json, interim_digests
from . import activation, authorship, journal, steps
from .failure import from_error

# With one of these, the next run can finish the job. Any other trouble needs a person.
_PASSING_TROUBLE = ("write-failed", "disruption")


def undo_steps(entry: Json, begun: Container[str], spared: Container[str] = ()) -> List[Json]:
    """Undo as much as can be undone, but for the `spared` files. Return the failures."""
    failures = []
    interim = interim_digests(entry)
    for index, step in reversed(list(enumerate(entry["steps"]))):
        is_command = step["type"] == "command"
        if (is_command and f"step-{index}" not in begun) or step.get("path") in spared:
            continue
        try:
            steps.undo(step, interim)
        except Exception as error:
            # The undo of a command that did not finish may well find nothing to undo.
            if not is_command or "trust_store" in step or f"step-{index}-done" in begun:
                failures.append(from_error(error).report)
    return failures


def activate_again(activations: List[Json], timeout: float) -> List[Json]:
    """Return the failures."""
    failures = []
    for undo in activations:
        try:
            activation.require_harmless(undo)
            activation.activate(undo, timeout)
        except Exception as error:
            failures.append(from_error(error).report)
    return failures


def close(entry: Json, failures: List[Json]) -> None:
    if not failures:
        authorship.note_restored([step for step in entry["steps"] if "path" in step and steps.is_undone(step)])
        journal.discard()
    elif not any(failure["code"] in _PASSING_TROUBLE for failure in failures):
        journal.set_aside()
