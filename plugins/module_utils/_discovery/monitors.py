"""The processes that watch over containers. A container lives only as long as its monitor does."""

from typing import List

from .._files import Json
from . import processes

# The kernel cuts a command's name at 15 characters.
_NAMES = ("containerd-shim", "docker-containe", "conmon", "conmonrs")


def find() -> List[Json]:
    """For each, the `services` whose cgroup holds it, whether it is Docker's, and its `argv`."""
    found = []
    for process in processes.find(_NAMES):
        program = process["argv"][0]
        if "shim" in program or "conmon" in program:
            is_dockers = "moby" in process["argv"] or "docker-containerd-shim" in program
            services = processes.services_holding(process["pid"])
            found.append({"services": services, "docker": is_dockers, "argv": process["argv"]})
    return found
