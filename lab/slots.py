"""Slots. Each has its own network, containers and folder, so that labs can run side by side.

A lab that lives in one process holds its slot's lock. A Molecule scenario's lab outlives each
command, so the scenario reserves its slot from `create` to `destroy`.
"""

from __future__ import annotations

import os
from pathlib import Path

from .host import RUNTIME, LabError, is_locked, locked

VARIABLE = "NODEMEND_LAB_SLOT"
_SLOTS = range(255)


def name(slot: int) -> str:
    """Return the name of the slot's network and lock."""
    return f"nodemend-lab{slot}"


def molecule_scenario() -> Path | None:
    """Return the folder of the scenario that Molecule has started this process for, if it has."""
    folder = os.environ.get("MOLECULE_SCENARIO_DIRECTORY")
    return Path(folder).resolve() if folder else None


def current() -> int:
    """Return the slot that this process uses."""
    scenario = molecule_scenario()
    if scenario:
        reserved = reserved_by(scenario)
        if reserved is not None:
            return reserved
    if VARIABLE in os.environ:
        return int(os.environ[VARIABLE])
    return min(slot for slot in _SLOTS if _owner(slot) is None)


def reserved_by(scenario: Path) -> int | None:
    for slot in _SLOTS:
        if _owner(slot) == scenario:
            return slot
    return None


def reserve(scenario: Path) -> None:
    with locked("slots"):
        if reserved_by(scenario) is None:
            reservation = _reservation(_free_slot())
            reservation.unlink(missing_ok=True)
            reservation.symlink_to(scenario)


def release(slot: int) -> None:
    _reservation(slot).unlink()


def require_unreserved(slot: int) -> None:
    scenario = _owner(slot)
    if scenario:
        raise LabError(
            f"Slot {slot} holds the lab of {scenario}. "
            f"Run `molecule destroy -s {scenario.name}`, or choose another with {VARIABLE}."
        )


def _free_slot() -> int:
    if VARIABLE in os.environ:
        slot = int(os.environ[VARIABLE])
        require_unreserved(slot)
        return slot
    for slot in _SLOTS:
        if _owner(slot) is None and not is_locked(name(slot)):
            return slot
    raise LabError("Every slot is in use.")


def _reservation(slot: int) -> Path:
    return RUNTIME / f"slot{slot}.scenario"


def _owner(slot: int) -> Path | None:
    # A reservation is a link to the scenario's folder, so it lapses if that checkout is deleted.
    reservation = _reservation(slot)
    return reservation.readlink() if os.path.exists(reservation) else None
