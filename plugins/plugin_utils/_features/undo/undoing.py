"""What a rollback and a recovery share: guarding the node, and making its daemons take up the old files."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable

from ....module_utils._files import Json
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._guards.running_images import guard_images_of_undo
from ..._planning.plan import Plan
from ..._runtimes.interface.runtime import Runtime
from ..._runtimes.selection import every_runtime, select
from ..._runtimes.units import find_daemon, unit_for
from ..ca_trust.lost_roots import guard_roots
from .restored_logins import warn_of_refused_logins

# A journal may name a service that was stopped at the time in this way, as a command.
_IF_RUNNING = "try-restart."


def runtimes_for(plan: Plan, entries: Iterable[Json]) -> list[Runtime]:
    """Every runtime, each told which registries the entries were about."""
    named = {name for entry in entries for name in entry["registries"]}
    plan.work.record["registries"] = sorted(named)
    with contextlib.suppress(Refusal):
        select(plan)  # only to name the runtime in the report
    runtimes = every_runtime(plan)
    for runtime in runtimes:
        runtime.named = named
    return runtimes


def guard(runtime: Runtime, since: float = 0) -> None:
    """Find what the old files would cost the node as it is now."""
    warn_of_refused_logins(runtime)
    guard_images_of_undo(runtime, since)
    guard_roots(runtime, since)
    runtime.plan.disruptions += runtime.side_effects_of_undo()


def left_alone(entry: Json) -> list[str]:
    """The units that got their files and no restart."""
    units = list(entry.get("left_alone", ()))
    for activation in entry["activations"]:
        if activation["name"].startswith(_IF_RUNNING):
            units.append(activation["name"].removeprefix(_IF_RUNNING))
    return units


def is_for_unit(activation: Json) -> bool:
    return bool(activation["action"] != "command")


def is_plain_command(activation: Json) -> bool:
    return not is_for_unit(activation) and not activation["name"].startswith(_IF_RUNNING)


def activate_again(plan: Plan, undo: Json) -> None:
    """Ask for a unit's activation as the journal has it. How, and whether it may be done, is decided afresh."""
    daemon = find_daemon(plan, undo["name"])
    if daemon is None:
        return
    unit = unit_for(plan, daemon)
    unit.needs_daemon_reload |= undo["daemon_reload"]
    plan.restarts.want(
        unit.daemon,
        "restart" if undo["was_down"] else undo["action"],
        must_work=not undo["was_down"],
    )
    if unit.is_runtime and undo["was_down"] and not unit.why_left_alone():
        plan.warn(
            Code.CRI_NOT_LOADED,
            f"{daemon.id} served no pulls before this change, and will not once it is undone.",
        )


def activate_if_started(plan: Plan, name: str) -> None:
    """For a unit that was stopped during the change. If it runs now, it has read the changed files."""
    daemon = find_daemon(plan, name)
    if daemon is None:
        return
    unit = unit_for(plan, daemon)
    if unit.why_left_alone():
        return
    # A runtime or a kubelet must start on the old files. Any other service may have needed the change to work at all.
    must_work = daemon.kind != "service"
    if not must_work:
        message = f"{daemon.id} was started after this change. It is restarted without it, and fails if it needs it."
        plan.warn(Code.SERVICE_FAILED, message, f"Look at `systemctl status {daemon.id}`.")
    action = unit.required_action() if isinstance(unit, Runtime) else None
    plan.restarts.want(unit.daemon, action or "restart", must_work=must_work)


def reads_changed_files(runtime: Runtime) -> bool:
    plan = runtime.plan
    is_serving = runtime.daemon in plan.chosen and runtime.daemon.is_ready
    return is_serving and plan.files.is_changed(*runtime.config_files(plan.before))
