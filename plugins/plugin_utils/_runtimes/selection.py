"""Which of a node's runtimes a request is for. An installed Docker proves nothing: the kubelet decides."""

from __future__ import annotations

import importlib
import re

from .._core.catalogue import Code
from .._core.findings import NotApplicable, Refusal
from .._planning import services
from .._planning.daemon import Daemon
from .._planning.kubelet import DOCKERSHIM, Kubelet, socket_path
from .._planning.plan import Plan
from .containerd.planner import Containerd
from .interface.runtime import Runtime

# Ansible compiles a collection's code anew in each run, so a planner is imported only for a node that has its runtime.
PLANNERS = {
    "containerd": (".containerd.planner", "Containerd"),
    "crio": (".crio.planner", "Crio"),
    "docker": (".docker.planner", "Docker"),
    "k3s": (".rancher.planner", "K3s"),
    "microk8s": (".microk8s.planner", "Microk8s"),
    "rke2": (".rancher.planner", "Rke2"),
}
_DISTRIBUTIONS = ("microk8s", "k3s", "rke2", "k0s")
_DEFAULT_DOCKER_SOCKET = "/run/docker.sock"


def select(
    plan: Plan, wanted: str | None = None, *, even_as_back_end: bool = False
) -> list[Runtime]:
    """`wanted` is `auto`, `all`, or the name of a runtime or of its engine.

    `even_as_back_end` is for settings that also count in a containerd that only works for a Docker.
    """
    wanted = wanted or plan.settings.runtime
    installed = _installed(plan)
    if wanted == "auto":
        daemons = list(_in_use(plan)) or _serving(installed)
    elif wanted == "all":
        daemons = _serving(installed, also=list(_in_use(plan)))
    else:
        matching = [each for each in installed if wanted in (each.kind, _planner(each).engine)]
        daemons = [
            each for each in matching if each in _in_use(plan, strict=False)
        ] or _running_first(matching)
        if daemons and plan.settings.activate:
            daemons = _without_unused(plan, daemons, even_as_back_end)
    if not daemons:
        raise _nothing_to_serve(plan, wanted)
    for daemon in daemons:
        _require_own_configuration(daemon)
    plan.chosen += [daemon for daemon in daemons if daemon not in plan.chosen]
    return [runtime_for(plan, daemon) for daemon in daemons]


def runtime_for(plan: Plan, daemon: Daemon) -> Runtime:
    runtimes = _runtimes_of(plan)
    if daemon.id not in runtimes:
        runtimes[daemon.id] = _planner(daemon)(
            plan, daemon, _in_use(plan, strict=False).get(daemon)
        )
    return runtimes[daemon.id]


def chosen_runtimes(plan: Plan) -> list[Runtime]:
    """Return those that a request selected, as opposed to those that were only looked at."""
    return [runtime for runtime in _runtimes_of(plan).values() if runtime.daemon in plan.chosen]


def _runtimes_of(plan: Plan) -> dict[str, Runtime]:
    """Return the plan's one object for each runtime, by its daemon's id."""
    return plan.before.remember("runtimes", dict)


def every_runtime(plan: Plan) -> list[Runtime]:
    return [runtime_for(plan, daemon) for daemon in _installed(plan)]


def is_installed_runtime(plan: Plan, daemon: Daemon) -> bool:
    return daemon.kind in PLANNERS and daemon in _installed(plan)


def _without_unused(plan: Plan, daemons: list[Daemon], even_as_back_end: bool) -> list[Daemon]:
    """Refuse if the node pulls through another runtime, and nothing uses any of these."""
    of_kubelets = list(_in_use(plan, strict=False))
    in_use = of_kubelets or _serving(_installed(plan))

    def is_used(daemon: Daemon) -> bool:
        if daemon in in_use:
            return True
        if daemon.is_stopped:
            return False
        backs_docker = daemon.kind == "containerd" and any(
            other.kind == "docker" for other in in_use
        )
        return even_as_back_end or not backs_docker or bool(daemon.live.get("containers"))

    if used := list(filter(is_used, daemons)):
        return used
    name, others = daemons[0].kind, " and ".join(dict.fromkeys(daemon.kind for daemon in in_use))
    message = f"This node pulls through {others}, and nothing pulls through its {name}, which is left alone."
    fix = f"Make the setting for {others}. To prepare {name}'s files, add `-e nodemend_activate=false` (`activate`)."
    raise NotApplicable(Code.NO_RUNTIME, message, fix)


def _planner(daemon: Daemon) -> type[Runtime]:
    module, name = PLANNERS[daemon.kind]
    planner: type[Runtime] = getattr(importlib.import_module(module, __package__), name)
    return planner


def _installed(plan: Plan) -> list[Daemon]:
    daemons = [
        each for each in plan.snapshot.of_kind(*PLANNERS) if each.binary and not _is_rootless(each)
    ]
    return [
        each
        for each in daemons
        if each.kind not in _DISTRIBUTIONS or _planner(each).brings_runtime(plan, each)
    ]


def _is_rootless(daemon: Daemon) -> bool:
    return bool(daemon.process and daemon.process["uid"] != 0)


def _running_first(daemons: list[Daemon]) -> list[Daemon]:
    """Those that run or try to; else those that start at boot; else all."""
    enabled = [daemon for daemon in daemons if daemon.unit and daemon.unit["enabled"]]
    return [daemon for daemon in daemons if not daemon.is_stopped] or enabled or daemons


def _serving(installed: list[Daemon], also: list[Daemon] | None = None) -> list[Daemon]:
    """A containerd without CRI beside a Docker is just Docker's back end."""
    daemons = _running_first(installed)
    has_docker = any(daemon.kind == "docker" for daemon in daemons)
    backs_docker = [
        each for each in daemons if has_docker and each.kind == "containerd" and not each.is_ready
    ]
    serving = [each for each in daemons if each not in backs_docker or each.is_stopped]
    return list(dict.fromkeys([*(also or []), *serving]))


def _in_use(plan: Plan, strict: bool = True) -> dict[Daemon, Kubelet | None]:
    """The runtimes that kubelets pull through."""
    used: dict[Daemon, Kubelet | None] = {}
    owners = [
        each
        for each in plan.snapshot.of_kind("kubelet", *_DISTRIBUTIONS)
        if each.binary or each.kind == "k0s"
    ]
    for owner in _running_first([each for each in owners if each.unit or each.process]):
        try:
            used.update(_used_by(plan, owner))
        except Refusal:
            if strict:
                raise
    return used


def _used_by(plan: Plan, owner: Daemon) -> dict[Daemon, Kubelet | None]:
    if _is_rootless(owner) or owner.kind not in ("kubelet", *PLANNERS):
        raise _cannot_serve(owner)
    kubelet = (
        _planner(owner).own_kubelet(plan, owner)
        if owner.kind in PLANNERS
        else Kubelet(plan.before, owner)
    )
    if kubelet is None or not kubelet.is_configured:
        return {}
    return {
        _behind(
            plan, kubelet.endpoint, kubelet.flags.get("docker-endpoint") or _DEFAULT_DOCKER_SOCKET
        ): kubelet
    }


def _behind(plan: Plan, endpoint: str, docker_endpoint: str) -> Daemon:
    """The runtime that serves a socket, or the Docker behind a shim that does."""
    shims = [
        shim
        for shim in plan.snapshot.of_kind("cri-dockerd")
        if socket_path(shim.socket or "") == endpoint
    ]
    if shims:
        docker_endpoint = (
            services.current_flags(plan.before, shims[0]).get("docker-endpoint") or docker_endpoint
        )
    via_docker = bool(shims) or endpoint == DOCKERSHIM or endpoint.endswith("/cri-dockerd.sock")
    socket = socket_path(docker_endpoint) if via_docker else endpoint
    for daemon in _running_first(
        [each for each in _installed(plan) if _socket_of(plan, each) == socket]
    ):
        return daemon
    message = f"The kubelet pulls through {socket}, and no runtime that nodemend knows serves that socket."
    fix = (
        "Install or start that runtime, or name another with `-e nodemend_runtime=...` (`runtime`)."
    )
    raise Refusal(Code.UNSUPPORTED_RUNTIME, message, fix)


def _socket_of(plan: Plan, daemon: Daemon) -> str:
    return socket_path(_planner(daemon)(plan, daemon, None).socket)


def _cannot_serve(daemon: Daemon) -> Refusal:
    if daemon.kind == "k0s":
        fix = "Put the settings in a drop-in under /etc/k0s/containerd.d, as the k0s manual describes."
        return Refusal(
            Code.UNSUPPORTED_RUNTIME, "This node runs k0s, which nodemend does not support.", fix
        )
    message = f"This node runs rootless {daemon.kind}, which nodemend does not support."
    return Refusal(
        Code.UNSUPPORTED_RUNTIME, message, "Edit the settings under that user's ~/.config by hand."
    )


def _require_own_configuration(daemon: Daemon) -> None:
    """A distribution under a unit of another name looks like a plain containerd, whose files it overwrites."""
    command = (
        " ".join(daemon.process["argv"])
        if daemon.process and daemon.kind == Containerd.name
        else ""
    )
    if owner := next(
        (
            name
            for name in _DISTRIBUTIONS
            if re.search(rf"/(run|etc|rancher|snap)/{name}/", command)
        ),
        None,
    ):
        message = f"This containerd belongs to {owner}, but not to a systemd unit of {owner} that nodemend knows."
        raise Refusal(
            Code.UNSUPPORTED_RUNTIME,
            message,
            f"Make the setting by hand, as the manual of {owner} describes.",
        )


def _nothing_to_serve(plan: Plan, wanted: str) -> Refusal:
    rootless = [daemon for daemon in plan.snapshot.of_kind(*PLANNERS) if _is_rootless(daemon)]
    if rootless:
        return _cannot_serve(rootless[0])
    what = "container runtime" if wanted in ("auto", "all") else wanted
    return NotApplicable(
        Code.NO_RUNTIME,
        f"This node has no {what}.",
        "Leave it out of the play, or install one first.",
    )
