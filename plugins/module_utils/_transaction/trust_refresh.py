"""Refreshing the host's trust store so that only the CAs that the plan names come or go."""

from typing import TYPE_CHECKING, List, Optional

from .._trust_store.anchors import ANCHOR_PATH
from . import generated_trust, journal
from .commands import run_or_fail

if TYPE_CHECKING:
    from .._protocol.journal import CommandStep, GeneratedFiles, RefreshEffect, TrustStoreRefresh


def refresh_of(step: "CommandStep") -> Optional["TrustStoreRefresh"]:
    """Return what makes a command a refresh of the trust store, if it is one."""
    return step.get("trust_store")


def prepare(refresh: "TrustStoreRefresh") -> None:
    """Start an empty effect, which `perform` fills in.

    A step that arrives with an effect came from the journal, as a rollback. `undoes` keeps that
    effect, and is None for any other step.
    """
    refresh["undoes"] = refresh.get("effect")
    refresh["effect"] = {}


def perform(argv: List[str], refresh: "TrustStoreRefresh") -> None:
    rolled_back = refresh["undoes"]
    is_rollback = rolled_back is not None
    if is_rollback and not rolled_back:
        return  # its effect is empty, so the step that is rolled back never began
    ours = set(refresh["anchors"] if is_rollback else refresh["expected"])

    def is_ours(digest: str) -> bool:
        return digest in ours

    before = generated_trust.capture()
    _save_effect(refresh, {"before": before})
    run_or_fail(argv, refresh["timeout"])
    # The refresh may have added or dropped other people's CAs too.
    generated_trust.take_back_except(before, generated_trust.capture(), is_ours)
    if rolled_back:
        its_after = _state_after(rolled_back, refresh["expected"])
        generated_trust.take_back_except(rolled_back["before"], its_after, is_ours)
    old_files, new_files = generated_trust.differences(before, generated_trust.capture())
    _save_effect(refresh, {"before": old_files, "after": new_files})


def undo(refresh: "TrustStoreRefresh") -> None:
    # This runs no refresh. So it works when the refresh is what failed, and a kill in the middle
    # loses nothing.
    effect = refresh["effect"]
    if effect:
        generated_trust.take_back(effect["before"], _state_after(effect, refresh["expected"]))


def refresh_for_release_0_1(argv: List[str], timeout: float) -> None:
    """Run the plain refresh with which that release's entries undo a change.

    Only the CAs whose files the open change names may come or go.
    """
    prefixes = tuple(_anchor_digits_of_open_change())
    before = generated_trust.capture()
    try:
        run_or_fail(argv, timeout)
    finally:
        after = generated_trust.capture()
        generated_trust.take_back_except(before, after, lambda digest: digest.startswith(prefixes))


def _anchor_digits_of_open_change() -> List[str]:
    entry = journal.open_entry()
    if not entry:
        return []
    digits = []
    for step in entry["steps"]:
        if step["type"] != "command":
            digits += ANCHOR_PATH.findall(step["path"])
    return digits


def _state_after(effect: "RefreshEffect", expected: List[str]) -> "GeneratedFiles":
    after = effect.get("after")
    if after is None:
        return _likely_state_after(effect["before"], expected)
    return after


def _likely_state_after(before: "GeneratedFiles", expected: List[str]) -> "GeneratedFiles":
    """Guess what a refresh left that did not finish.

    That is the store as it is now, less the certificates that others must have added.
    """
    accounted_for = set(expected)
    for entry in before.values():
        accounted_for.update(entry["certificates"])

    after = {}
    for path, entry in generated_trust.capture().items():
        certificates = [digest for digest in entry["certificates"] if digest in accounted_for]
        if path not in before and len(entry["certificates"]) == 1 and not certificates:
            continue  # a file for someone else's certificate
        entry["certificates"] = certificates
        after[path] = entry
    return after


def _save_effect(refresh: "TrustStoreRefresh", effect: "RefreshEffect") -> None:
    entry = journal.open_entry()
    if entry:  # there is none while an image is built
        for step in entry["steps"]:
            if step["type"] == "command" and refresh_of(step) == refresh:
                step["trust_store"]["effect"] = effect
                journal.amend(entry)
                break
    refresh["effect"] = effect
