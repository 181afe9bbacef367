"""The restart planner. Every restart and reload is decided here, once all edits are made, whoever asked for it."""

from __future__ import annotations

from ...module_utils._files import Json
from .._core.catalogue import Code
from .._core.disruptions import Disruption
from .._core.findings import Refusal
from .._core.versions import parse_version
from .._guards.cgroup_drivers import new_disagreements
from .._planning.draft import Draft
from .._planning.plan import Plan
from .._planning.restart_wishes import Action, Wish
from .._planning.units.disruptions import (
    BreaksRuntime,
    DoesNotAnswer,
    LosesContainers,
    NewProgram,
    StopsContainers,
)
from .._planning.units.unit import Unit
from .._planning.units.unread_edits import unread_edits
from .._runtimes.table import distribution_names
from .._runtimes.units import unit_for

# With any other KillMode, systemd ends every process in the unit's cgroup.
_SPARING_KILL_MODES = ("process", "none")


def resolve_restarts(plan: Plan) -> None:
    wishes = sorted(plan.restarts, key=lambda wish: _turn(unit_for(plan, wish.daemon)))
    to_activate = [wish for wish in wishes if not _gets_files_only(plan, wish)]
    for wish in to_activate:
        _plan_activation(plan, wish)
    plan.disruptions += new_disagreements(
        plan, [unit_for(plan, wish.daemon) for wish in to_activate if not wish.only_if_proof_fails]
    )
    if plan.settings.activate and (
        plan.files.changes()
        or plan.work.steps
        or plan.work.activations
        or plan.work.fallback_activations
    ):
        plan.is_control_plane = _is_control_plane(plan)


def stopped_containers(unit: Unit) -> list[StopsContainers]:
    """What a restart of the unit would do to running containers."""
    found = []
    for affected in _affected(unit, "restart"):
        if count := _containers_at_risk(affected):
            found.append(
                StopsContainers(
                    unit.daemon.id, count, None if affected is unit else affected.daemon.id
                )
            )
    return found


def _disruptions(unit: Unit, action: Action) -> list[Disruption]:
    """What the action would do besides taking up the plan's own edits."""
    found: list[Disruption] = [*stopped_containers(unit)] if action == "restart" else []
    for affected in _affected(unit, action):
        if affected.is_slow:
            found.append(DoesNotAnswer(affected.daemon.id))
        if action == "restart":
            found += _new_program(affected)
        found += unread_edits(affected, action)
    return found


def _turn(unit: Unit) -> int:
    """No kubelet becomes healthy while its runtime is down. A runtime that is up goes last, and checks the kubelet."""
    if not unit.is_runtime:
        return 1
    return 2 if unit.daemon.is_ready else 0


def _gets_files_only(plan: Plan, wish: Wish) -> bool:
    unit = unit_for(plan, wish.daemon)
    reason = unit.why_left_alone() if plan.settings.activate else None
    if plan.settings.activate and not reason:
        return False
    if wish.only_if_proof_fails:
        return True
    _validate(plan, wish)
    if reason:
        plan.is_pending = True
        plan.add(reason)
        # A rollback must restart it, if it has been started by then.
        plan.work.record.setdefault("left_alone", []).append(unit.daemon.id)
        plan.grounds.rely_on(unit.daemon, same_process=False)
        if unit.needs_daemon_reload:
            plan.work.reload_units()
    return True


def _validate(plan: Plan, wish: Wish) -> None:
    if wish.must_work and not plan.work.recovery:
        plan.work.validations += unit_for(plan, wish.daemon).validations()


def _plan_activation(plan: Plan, wish: Wish) -> None:
    unit, daemon = unit_for(plan, wish.daemon), wish.daemon
    action = wish.action if unit.can_reload else "restart"
    if not daemon.unit:
        if wish.only_if_proof_fails:
            return
        message = f"{daemon.kind} needs a {action}, but no systemd unit runs it."
        fix = "Write the files alone with `-e nodemend_activate=false` (`activate`), and restart it yourself."
        raise Refusal(Code.UNSUPPORTED, message, fix)

    disruptions = _disruptions(unit, action) + unit.displaced_pods()
    if daemon.containers:
        disruptions += [LosesContainers(daemon.id, setting) for setting in unit.moved_storage()]
        if daemon.is_ready and not wish.must_work:
            disruptions.append(BreaksRuntime(daemon.id))
    if wish.only_if_proof_fails and disruptions and not plan.settings.allow_disruption:
        return
    for affected in _affected(unit, action):
        plan.grounds.rely_on(affected.daemon, same_process=affected.was_working)
    forward = _activation(unit, action, plan.files, must_work=wish.must_work)
    plan.work.undo_activations.append(
        _activation(unit, action, plan.before, must_work=unit.was_working)
    )
    if wish.only_if_proof_fails:
        plan.work.fallback_activations.append({**forward, "validations": unit.validations()})
        return
    _validate(plan, wish)
    plan.disruptions += disruptions
    plan.work.activations.append(forward)
    if action == "restart":
        _tell_of_pauses(plan, unit)


def _activation(unit: Unit, action: Action, files: Draft, *, must_work: bool) -> Json:
    """How the node makes the daemon take up `files`."""
    facts = unit.daemon.unit or {}
    is_restart = action == "restart"
    return {
        "name": unit.daemon.id,
        "action": action,
        "checks": unit.health(files, action) if must_work else [],
        "daemon_reload": unit.needs_daemon_reload or (is_restart and facts["needs_daemon_reload"]),
        "by_signal": not facts["can_reload"],
        "was_down": not must_work,
        "via": None if is_restart else unit.reload_through(files),
        "start_delay": unit.route_wait if is_restart else 0,
        "fatal_to": _fatal_to(unit)
        if is_restart and not unit.plan.settings.allow_disruption
        else None,
    }


def _affected(unit: Unit, action: Action) -> list[Unit]:
    """The unit, and the running daemons to which systemd spreads its restart."""
    plan, affected = unit.plan, [unit]
    running = {daemon.id: daemon for daemon in plan.snapshot.daemons if not daemon.is_stopped}
    running.pop(unit.daemon.id, None)
    for current in affected if action == "restart" else ():
        for name in current.daemon.dependents:
            if name in running:
                affected.append(unit_for(plan, running.pop(name)))
    return affected


def _kills_its_cgroup(unit: Unit) -> bool:
    return (unit.daemon.unit or {}).get("kill_mode") not in _SPARING_KILL_MODES


def _containers_at_risk(unit: Unit) -> int:
    daemon = unit.daemon
    if unit.stops_its_containers and daemon.containers:
        return daemon.containers
    if not _kills_its_cgroup(unit):
        return 0
    if daemon.monitors_inside:
        return daemon.containers or daemon.monitors_inside
    # Containers whose monitors cannot be found at all are not assumed to be safe.
    return 0 if daemon.monitors_outside else daemon.containers


def _fatal_to(unit: Unit) -> Json | None:
    """The monitors that must still be absent when the restart comes, which may be long after this plan."""
    affected = _affected(unit, "restart")
    stops_docker = any(member.stops_its_containers for member in affected)
    cgroups = [member.daemon.id for member in affected if _kills_its_cgroup(member)]
    return {"docker": stops_docker, "services": cgroups} if stops_docker or cgroups else None


def _new_program(unit: Unit) -> list[NewProgram]:
    daemon = unit.daemon
    is_replaced = bool(daemon.process and daemon.process["binary_replaced"])
    if unit.is_runtime and daemon.installed_version:
        # A running runtime tells its version, so the same one, installed again, is known to be harmless.
        is_replaced = parse_version(daemon.installed_version) != parse_version(daemon.version)
    return [NewProgram(daemon.id, daemon.version, daemon.installed_version)] if is_replaced else []


def _tell_of_pauses(plan: Plan, unit: Unit) -> None:
    name = unit.daemon.id
    if any(affected.serves_api for affected in _affected(unit, "restart")):
        plan.note(Code.CONTROL_PLANE, f"This node's API server pauses while {name} restarts.")
    if unit.route_wait:
        message = f"The node has no default route, and {name} waits up to {unit.route_wait} seconds for one to start."
        plan.warn(
            Code.SLOW_START,
            message,
            "The wait is allowed for. Any default route, even to a dummy device, ends it.",
        )


def _is_control_plane(plan: Plan) -> bool:
    if plan.snapshot.runs_control_plane:
        return True
    distributions = plan.snapshot.of_kind(*distribution_names())
    in_use = [daemon for daemon in distributions if not daemon.is_stopped or daemon.starts_at_boot]
    return any(unit_for(plan, daemon).belongs_to_control_plane for daemon in in_use)
