"""Telling the operator how to undo a change before it starts, in case the run is then killed."""

from __future__ import annotations

from ansible.utils.display import Display

from .._flow.flow import Prepared
from .._report.commands import Commands
from . import run_store
from .run_store import KeySet

_ANNOUNCED = KeySet("announced")


def announce(prepared: Prepared, commands: Commands) -> None:
    """Say, once in a run, what is about to be written."""
    if prepared.work is not None and prepared.work["recovery"] is not None:
        interrupted = prepared.work["recovery"]["change"]
        text = f"nodemend is undoing the interrupted change {interrupted!r}."
    elif prepared.result.undoable:
        change = prepared.result.change
        text = f"nodemend is starting the change {change}. To undo it:\n  {commands.undo(change)}"
    else:
        return
    with run_store.locked("announcement"):
        if _ANNOUNCED.mark(text):
            # Standard error is never held in a buffer when the run is killed, and is no part of a
            # callback's JSON.
            for piece in commands.pieces(text):
                Display().display(piece, stderr=True)
