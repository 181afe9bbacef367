"""The processes that watch over containers. A container lives only as long as its monitor does."""

from typing import List, NamedTuple

from . import processes

# The kernel cuts a command's name at 15 characters.
_NAMES = ("containerd-shim", "docker-containe", "conmon", "conmonrs")


class Monitor(NamedTuple):
    services: List[str]  # the units whose cgroup holds it
    is_dockers: bool
    argv: List[str]


def find() -> List[Monitor]:
    monitors = []
    for process in processes.find(_NAMES):
        argv = process["argv"]
        program = argv[0]
        if "shim" in program or "conmon" in program:
            is_dockers = "moby" in argv or "docker-containerd-shim" in program
            monitors.append(Monitor(processes.services_holding(process["pid"]), is_dockers, argv))
    return monitors
