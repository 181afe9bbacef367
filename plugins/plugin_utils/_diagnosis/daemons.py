"""What holds for any daemon: it must run, and run with what its files say."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils._files import Json
from ...module_utils._probe_rules import network_variables
from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.versions import parse_version
from .._explain.evidence import excerpt
from .._explain.parsed_errors import explain
from .._planning import services
from .._planning.daemon import Daemon
from .._planning.plan import Plan
from .._runtimes.interface.runtime import Runtime
from . import remedies

LAST_WORDS: Json = {
    "type": "log",
    "pattern": r"failed to (?:load|start|run|parse|validate)|level=fatal|unable to configure|^(?:containerd|Error): "
    r"|unknown (?:flag|command)|command failed|^F\d{4} |invalid ",
    "seconds": 30 * 24 * 3600,
}
# containerd says this of every plugin that the node has no use for.
_HARMLESS = re.compile(
    r"level=info|skip|failed to load (?:plugin (?!io.containerd.(?:grpc.v1.)?cri)|cni)"
)
_STARTING_SECONDS = 2
_START_FAULTS = (
    Code.CRI_NOT_LOADED,
    Code.CONTAINERD_CONFIG,
    Code.DOCKER_CONFIG,
    Code.KUBELET_FLAG,
    Code.CGROUP_DRIVER,
)


def is_unused(runtime: Runtime) -> bool:
    """Stopped, not started at boot, and with no kubelet waiting for it."""
    is_awaited = runtime.kubelet and not runtime.kubelet.daemon.is_stopped
    return runtime.daemon.is_stopped and not runtime.daemon.starts_at_boot and not is_awaited


def why_down(plan: Plan, daemon: Daemon, name: str) -> Iterator[Finding]:
    """For a daemon that does not serve, when its files show no reason."""
    if daemon.is_stopped:
        yield Finding(
            Code.SERVICE_STOPPED,
            "error",
            f"{name} is stopped.",
            f"Start it: `systemctl start {daemon.id}`.",
        )
        return
    lines, fix = _last_words(plan, daemon), _how_to_start(daemon)
    if known := _known_fault(lines, fix):
        yield known
        return
    evidence = excerpt(lines[-1] if lines else daemon.live.get("error", ""), bool)
    if daemon.process and daemon.api == "cri":
        yield Finding(
            Code.CRI_NOT_LOADED,
            "error",
            f"{name} runs, but its CRI does not answer.",
            fix,
            evidence,
        )
    else:
        state = "does not answer" if daemon.process else "fails to start"
        yield Finding(Code.SERVICE_FAILED, "error", f"{name} {state}.", fix, evidence)


def why_kubelet_fails(plan: Plan, daemon: Daemon) -> Iterator[Finding]:
    """One that has a process may just keep its health port closed, so that takes a known fault."""
    if not daemon.process:
        yield from why_down(plan, daemon, "The kubelet")
    elif plan.snapshot.now - daemon.process["started"] < _STARTING_SECONDS:
        yield from filter(
            None, [_known_fault(_last_words(plan, daemon)[-1:], _how_to_start(daemon))]
        )


def _last_words(plan: Plan, daemon: Daemon) -> list[str]:
    return [
        line
        for line in plan.snapshot.ask(LAST_WORDS).get(daemon.id, ())
        if not _HARMLESS.search(line)
    ][-5:]


def _how_to_start(daemon: Daemon) -> str:
    return f"Correct what it names, then restart it. `journalctl -u {daemon.id}` on the node has the rest."


def _known_fault(lines: list[str], fix: str) -> Finding | None:
    told = (
        each for line in reversed(lines) for each in explain(line) if each["code"] in _START_FAULTS
    )
    return next(
        (
            Finding(Code(each["code"]), "error", each["message"], fix, each["evidence"])
            for each in told
        ),
        None,
    )


def staleness(runtime: Runtime) -> Iterator[Finding]:
    """A difference that can be seen is a warning. File times alone make a note."""
    daemon = runtime.daemon
    if not daemon.process:
        return
    pending = runtime.pending_edits() if daemon.is_ready else []
    differences = [*(edit.describe() for edit in pending), *_changed_in_unit(runtime)]
    newer = runtime.files_newer_than_daemon() if runtime.refresh == "restart" else []
    if differences:
        message = f"{runtime.name} runs with other settings than its files have now."
        finding = Finding(Code.STALE_DAEMON, "warning", message, evidence="; ".join(differences))
        yield remedies.restart_by_hand(runtime).given_to(finding)
    elif newer:
        message = f"{runtime.name} is older than its configuration, so it may not have read it."
        yield remedies.restart_by_hand(runtime).given_to(
            Finding(Code.STALE_DAEMON, "note", message, "", ", ".join(newer))
        )
    if daemon.installed_version and parse_version(daemon.installed_version) != parse_version(
        daemon.version
    ):
        message = (
            f"{runtime.name} has been replaced on disk, and its next restart changes its version."
        )
        yield Finding(
            Code.STALE_DAEMON,
            "note",
            message,
            evidence=f"{daemon.version} to {daemon.installed_version}",
        )


def _changed_in_unit(runtime: Runtime) -> Iterator[str]:
    """Only names are shown: a proxy's URL may hold a login."""
    service = services.read_service(runtime.plan.before, runtime.daemon)
    written = network_variables(
        {name: each.value for name, each in service.environment.items()} if service else {}
    )
    if changed := [
        name for name, value in written.items() if runtime.daemon.env.get(name) != value
    ]:
        yield f"{', '.join(changed)} changed in {runtime.daemon.id} after it started"
