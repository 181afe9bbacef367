"""Whether a node has a program to upgrade, and whether its upgrade can be judged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..._core.upgrade_targets import KNOWN, Target
from ..._core.versions import parse_version
from ..._planning.daemon import Daemon
from ..._planning.kubelet import Kubelet
from ..._planning.plan import Plan
from ..._runtimes.interface.runtime import Runtime
from ..._runtimes.table import declaration_of


@dataclass(frozen=True)
class Standing:
    target: Target
    daemon: Daemon | None = None  # None if there is nothing to compare
    reason: str = ""  # a sentence
    is_in_doubt: bool = False  # for that reason, the node cannot be called ready


def standing_of(plan: Plan, runtimes: Sequence[Runtime], target: Target) -> Standing:
    program = target.program
    for runtime in runtimes:
        declaration = declaration_of(runtime.daemon)
        if declaration.is_distribution:
            reason = f"{declaration.name} brings its own {program}, and rewrites its settings."
            return Standing(target, reason=reason, is_in_doubt=True)

    daemon = _daemon_of(plan, runtimes, program)
    if daemon is None:
        is_unknown = not runtimes and any(
            not each.is_stopped for each in plan.snapshot.daemons if each.kind != "kubelet"
        )
        if is_unknown:
            return Standing(target, None, "The node's runtime is not one that can be judged.", True)
        return Standing(target, reason=f"The node runs no {program}.")

    running = parse_version(daemon.version)
    if running is None:
        return Standing(target, None, f"The version of {program} could not be found.", True)
    if running[: len(target.given)] == target.given:
        return Standing(target, reason=f"The node has {target} already.")
    if running > target.version:
        return Standing(target, None, f"{target} would be a downgrade.", True)
    doubt = _doubt(plan, daemon, target)
    return Standing(target, daemon, doubt, bool(doubt))


def _daemon_of(plan: Plan, runtimes: Sequence[Runtime], program: str) -> Daemon | None:
    for runtime in runtimes:
        if program == "kubelet" and runtime.kubelet:
            return runtime.kubelet.daemon
        if runtime.daemon.kind == program and not runtime.daemon.is_stopped:
            return runtime.daemon
    is_wanted = program == "kubelet" or any(
        program in (runtime.daemon.kind, declaration_of(runtime.daemon).back_end)
        for runtime in runtimes
    )
    for daemon in plan.snapshot.of_kind(program) if is_wanted else ():
        is_in_use = daemon.unit and (daemon.starts_at_boot or not daemon.is_stopped)
        if is_in_use and (program != "kubelet" or Kubelet(plan.before, daemon).is_configured):
            return daemon
    return None


def _doubt(plan: Plan, daemon: Daemon, target: Target) -> str:
    program = target.program
    if target.is_newer_than_known:
        major, minor = KNOWN[program][1]
        return f"nodemend knows the changes of {program} only up to {major}.{minor}."
    if daemon.api and daemon not in plan.chosen:
        return "containerd works for Docker here, and only its own start was judged."
    if not (daemon.is_ready if daemon.api else daemon.process):
        return f"The node's {program} does not work now, so there is nothing to compare with."
    return ""
