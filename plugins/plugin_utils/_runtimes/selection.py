"""Which of a node's runtimes a request is for. The kubelet decides, not what is installed."""

from __future__ import annotations

import re

from .._core.catalogue import Code
from .._core.findings import NotApplicable, Refusal
from .._planning.daemon import Daemon
from .._planning.plan import Plan
from . import in_use
from .interface.runtime import Runtime
from .table import declaration_of, declarations, runtime_names


def select(
    plan: Plan, wanted: str | None = None, *, even_as_back_end: bool = False
) -> list[Runtime]:
    """Return the runtimes for a request, and note them in `plan.chosen`.

    `wanted` is `auto`, `all`, or the name of a runtime or of its engine. `even_as_back_end` is for
    settings that also count in a runtime that only works for another.
    """
    wanted = wanted or plan.settings.runtime
    daemons = _daemons_for(plan, wanted, even_as_back_end)
    if not daemons:
        raise _nothing_to_serve(plan, wanted)
    for daemon in daemons:
        _require_own_configuration(daemon)
    for daemon in daemons:
        if daemon not in plan.chosen:
            plan.chosen.append(daemon)
    return [runtime_for(plan, daemon) for daemon in daemons]


def runtime_for(plan: Plan, daemon: Daemon) -> Runtime:
    runtimes = _runtimes_of(plan)
    if daemon.id not in runtimes:
        kubelet = in_use.used_by_kubelets(plan, skip_unsupported=True).get(daemon)
        runtimes[daemon.id] = declaration_of(daemon).runtime(plan, daemon, kubelet)
    return runtimes[daemon.id]


def chosen_runtimes(plan: Plan) -> list[Runtime]:
    """Return those that a request selected, as opposed to those that were only looked at."""
    return [runtime for runtime in _runtimes_of(plan).values() if runtime.daemon in plan.chosen]


def every_runtime(plan: Plan) -> list[Runtime]:
    return [runtime_for(plan, daemon) for daemon in in_use.installed(plan)]


def _runtimes_of(plan: Plan) -> dict[str, Runtime]:
    """Return the plan's one object for each runtime, by its daemon's id."""
    return plan.before.remember("runtimes", dict)


def _daemons_for(plan: Plan, wanted: str, even_as_back_end: bool) -> list[Daemon]:
    installed = in_use.installed(plan)
    if wanted == "auto":
        return list(in_use.used_by_kubelets(plan)) or in_use.serving(installed)
    if wanted == "all":
        return list(dict.fromkeys([*in_use.used_by_kubelets(plan), *in_use.serving(installed)]))

    named = [
        daemon for daemon in installed if wanted in (daemon.kind, declaration_of(daemon).engine)
    ]
    if not named:
        return []
    of_kubelets = list(in_use.used_by_kubelets(plan, skip_unsupported=True))
    daemons = [daemon for daemon in named if daemon in of_kubelets] or in_use.most_active(named)
    if not plan.settings.activate:
        return daemons

    pulling = of_kubelets or in_use.serving(installed)
    used = [daemon for daemon in daemons if _is_used(daemon, pulling, even_as_back_end)]
    if not used:
        raise _left_alone(daemons[0].kind, pulling)
    return used


def _is_used(daemon: Daemon, pulling: list[Daemon], even_as_back_end: bool) -> bool:
    if daemon in pulling:
        return True
    if daemon.is_stopped:
        return False
    if even_as_back_end or not in_use.is_back_end(daemon, pulling):
        return True
    return bool(daemon.live.get("containers"))


def _left_alone(name: str, pulling: list[Daemon]) -> NotApplicable:
    others = " and ".join(dict.fromkeys(daemon.kind for daemon in pulling))
    message = (
        f"This node pulls through {others}, "
        f"and nothing pulls through its {name}, which is left alone."
    )
    fix = (
        f"Make the setting for {others}. "
        f"To prepare {name}'s files, add `-e nodemend_activate=false` (`activate`)."
    )
    return NotApplicable(Code.NO_RUNTIME, message, fix)


def _require_own_configuration(daemon: Daemon) -> None:
    """Refuse a distribution's engine under an unknown unit, whose files it overwrites."""
    if not daemon.process:
        return
    command = " ".join(daemon.process["argv"])
    for declaration in declarations():
        if not (declaration.is_distribution and declaration.engine == daemon.kind):
            continue
        owner = declaration.name
        if re.search(rf"/(run|etc|rancher|snap)/{owner}/", command):
            message = (
                f"This {daemon.kind} belongs to {owner}, "
                f"but not to a systemd unit of {owner} that nodemend knows."
            )
            fix = f"Make the setting by hand, as the manual of {owner} describes."
            raise Refusal(Code.UNSUPPORTED_RUNTIME, message, fix)


def _nothing_to_serve(plan: Plan, wanted: str) -> Refusal:
    for daemon in plan.snapshot.of_kind(*runtime_names()):
        if in_use.is_rootless(daemon):
            return in_use.rootless_refusal(daemon)
    lacking = "container runtime" if wanted in ("auto", "all") else wanted
    fix = "Leave it out of the play, or install one first."
    return NotApplicable(Code.NO_RUNTIME, f"This node has no {lacking}.", fix)
