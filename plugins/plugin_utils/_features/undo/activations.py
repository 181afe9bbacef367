"""Making a node's daemons take up the files that a rollback or a recovery brings back."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ....module_utils._protocol.journal import Activation, UnitActivation
from ..._core.catalogue import Code
from ..._planning.plan import Plan
from ..._planning.restart_wishes import Action
from ..._runtimes.interface.runtime import Runtime
from ..._runtimes.units import find_daemon, unit_for
from .undoing import EntryToUndo

# The first release wrote no `left_alone`. It recorded a unit that was stopped at the time as a
# command, with this before the unit's name.
_STOPPED_UNIT_PREFIX = "try-restart."


def stands_for_stopped_unit(activation: Activation) -> bool:
    return activation["name"].startswith(_STOPPED_UNIT_PREFIX)


def activate_again(plan: Plan, undo: UnitActivation, *, was_down: bool) -> None:
    """Ask for a unit's activation as the journal has it.

    How it is done, and whether it may be, is decided afresh. `was_down` says that the daemon did
    not work with the old files.
    """
    daemon = find_daemon(plan, undo["name"])
    if daemon is None:
        return
    unit = unit_for(plan, daemon)
    if undo["daemon_reload"]:
        unit.needs_daemon_reload = True
    if not was_down:
        plan.restarts.want(unit.daemon, undo["action"])
        return

    plan.restarts.want(unit.daemon, "restart", must_work=False)
    if unit.is_runtime and not unit.why_left_alone():
        message = f"{daemon.id} served no pulls before this change, and will not once it is undone."
        plan.warn(Code.CRI_NOT_LOADED, message)


def other_readers(
    entries: Sequence[EntryToUndo], runtimes: Sequence[Runtime], activated: Collection[str]
) -> list[str]:
    """Return the units that may have read the changed files without our doing.

    They are those that were stopped during the change, and the runtimes that it did not activate.
    """
    names = []
    for entry in entries:
        names += _stopped_units(entry)
    for runtime in runtimes:
        if runtime.daemon.id not in activated and _reads_changed_files(runtime):
            names.append(runtime.daemon.id)
    return list(dict.fromkeys(names))


def activate_if_started(plan: Plan, name: str) -> None:
    """Ask for the activation of one of the `other_readers`, unless it is stopped."""
    daemon = find_daemon(plan, name)
    if daemon is None:
        return
    unit = unit_for(plan, daemon)
    if unit.why_left_alone():
        return

    # A runtime or a kubelet must start on the old files. Any other service may have needed the
    # change to work at all.
    must_work = daemon.kind != "service"
    if not must_work:
        message = (
            f"{daemon.id} was started after this change. "
            "It is restarted without it, and fails if it needs it."
        )
        plan.warn(Code.SERVICE_FAILED, message, f"Look at `systemctl status {daemon.id}`.")
    action: Action = "restart"
    if isinstance(unit, Runtime):
        action = unit.required_action() or "restart"
    plan.restarts.want(unit.daemon, action, must_work=must_work)


def _stopped_units(entry: EntryToUndo) -> list[str]:
    """Return the units that got their files and no restart."""
    names = []
    if "left_alone" in entry:
        names += entry["left_alone"]
    for activation in entry["activations"]:
        if stands_for_stopped_unit(activation):
            names.append(activation["name"].removeprefix(_STOPPED_UNIT_PREFIX))
    return names


def _reads_changed_files(runtime: Runtime) -> bool:
    plan = runtime.plan
    if runtime.daemon not in plan.chosen or not runtime.daemon.is_ready:
        return False
    return plan.files.is_changed(*runtime.config_files(plan.before))
