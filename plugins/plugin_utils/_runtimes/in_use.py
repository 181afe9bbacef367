"""Which runtimes a node has, and which of them its kubelets pull through."""

from __future__ import annotations

from .._core.catalogue import Code
from .._core.findings import Refusal
from .._planning.daemon import Daemon
from .._planning.kubelet import Kubelet, socket_path
from .._planning.plan import Plan
from .table import declaration_of, declarations, distribution_names, runtime_names


def installed(plan: Plan) -> list[Daemon]:
    """Return the runtimes that nodemend could serve."""
    runtimes = []
    for daemon in plan.snapshot.of_kind(*runtime_names()):
        if not daemon.binary or is_rootless(daemon):
            continue
        declaration = declaration_of(daemon)
        if not declaration.is_distribution or declaration.distribution(plan, daemon).brings_runtime:
            runtimes.append(daemon)
    return runtimes


def is_rootless(daemon: Daemon) -> bool:
    return daemon.process is not None and daemon.process["uid"] != 0


def rootless_refusal(daemon: Daemon) -> Refusal:
    message = f"This node runs rootless {daemon.kind}, which nodemend does not support."
    fix = "Edit the settings under that user's ~/.config by hand."
    return Refusal(Code.UNSUPPORTED_RUNTIME, message, fix)


def most_active(daemons: list[Daemon]) -> list[Daemon]:
    """Return those that run or try to; failing that, those that start at boot; or else all."""
    least = min(map(_idleness, daemons), default=0)
    return [daemon for daemon in daemons if _idleness(daemon) == least]


def _idleness(daemon: Daemon) -> int:
    if not daemon.is_stopped:
        return 0
    return 1 if daemon.starts_at_boot else 2


def is_back_end(daemon: Daemon, others: list[Daemon]) -> bool:
    """Return whether one of `others` starts its containers through a runtime of this kind."""
    return any(declaration_of(other).back_end == daemon.kind for other in others)


def serving(runtimes: list[Daemon]) -> list[Daemon]:
    """Return those that serve pulls, judged without a kubelet."""
    active = most_active(runtimes)
    servers = []
    for daemon in active:
        runs_without_cri = not daemon.is_stopped and not daemon.is_ready
        if not (runs_without_cri and is_back_end(daemon, active)):
            servers.append(daemon)
    return servers


def used_by_kubelets(plan: Plan, *, skip_unsupported: bool = False) -> dict[Daemon, Kubelet]:
    """Return each runtime that a kubelet pulls through, with that kubelet."""
    kubelets = {}
    for owner in most_active(_kubelet_owners(plan)):
        try:
            kubelet = _kubelet_of(plan, owner)
            if kubelet and kubelet.is_configured:
                kubelets[_runtime_behind(plan, kubelet)] = kubelet
        except Refusal:
            if not skip_unsupported:
                raise
    return kubelets


def _kubelet_owners(plan: Plan) -> list[Daemon]:
    """Return the kubelets, and the distributions that may bring one."""
    owners = []
    for daemon in plan.snapshot.of_kind("kubelet", *distribution_names()):
        # No program is looked for where a distribution is only recognised.
        is_installed = daemon.binary or _why_unsupported(daemon)
        if is_installed and (daemon.unit or daemon.process):
            owners.append(daemon)
    return owners


def _why_unsupported(owner: Daemon) -> Refusal | None:
    if owner.kind == "kubelet":
        return None
    return declaration_of(owner).refusal()


def _kubelet_of(plan: Plan, owner: Daemon) -> Kubelet | None:
    refusal = _why_unsupported(owner)
    if refusal:
        raise refusal
    if is_rootless(owner):
        raise rootless_refusal(owner)
    if owner.kind == "kubelet":
        return Kubelet(plan.before, owner)
    return declaration_of(owner).distribution(plan, owner).own_kubelet()


def _runtime_behind(plan: Plan, kubelet: Kubelet) -> Daemon:
    socket = _socket_behind(plan, kubelet)
    # The likeliest come first, so that the code of the others need not be compiled.
    for daemon in sorted(installed(plan), key=_idleness):
        runtime = declaration_of(daemon).runtime(plan, daemon, None)
        if socket_path(runtime.socket) == socket:
            return daemon

    message = (
        f"The kubelet pulls through {socket}, "
        "and no runtime that nodemend knows serves that socket."
    )
    fix = (
        "Install or start that runtime, or name another with `-e nodemend_runtime=...` (`runtime`)."
    )
    raise Refusal(Code.UNSUPPORTED_RUNTIME, message, fix)


def _socket_behind(plan: Plan, kubelet: Kubelet) -> str:
    """Return the kubelet's endpoint, or the socket of the runtime behind a shim there."""
    for declaration in declarations():
        socket = declaration.socket_behind(plan, kubelet)
        if socket:
            return socket
    return kubelet.endpoint
