"""The lab's isolated network and its containers. The host has no route to these addresses."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from . import slots
from .host import LIMITS, RUNTIME, LabError, podman

SLOT = slots.current()
NAME = slots.name(SLOT)
LABEL = f"test.nodemend.lab{SLOT}"
SUBNET = f"198.18.{SLOT}.0/24"
REGISTRY_ADDRESS = f"198.18.{SLOT}.2"
NODE_ADDRESSES = tuple(f"198.18.{SLOT}.{number}" for number in range(10, 250))
FOLDER = RUNTIME / f"slot{SLOT}"

_CPU_CGROUPS = Path("/sys/fs/cgroup/cpu")
_CGROUP = "nodemend-lab"

T = TypeVar("T")


def create() -> None:
    options = ["--internal", "--disable-dns", f"--subnet={SUBNET}", f"--label={LABEL}"]
    podman("network", "create", *options, NAME)


def launch(container: str, address: str, *arguments: str) -> None:
    options = [
        "--detach",
        "--pull=never",
        "--http-proxy=false",
        "--pids-limit=-1",
        f"--name={container}",
        f"--label={LABEL}",
        f"--network={NAME}",
        f"--ip={address}",
        f"--dns={REGISTRY_ADDRESS}",
        "--dns-search=.",
    ]
    podman("run", *options, *LIMITS, *_share_of_the_cpu(), *arguments)


def _share_of_the_cpu() -> list[str]:
    """Return the options that keep Ansible from starving the nodes, on a host without systemd.

    There the kernel gives each of Ansible's workers as much time as all containers together.
    """
    if Path("/run/systemd/system").exists() or not (_CPU_CGROUPS / "cpu.shares").exists():
        return []
    (_CPU_CGROUPS / _CGROUP).mkdir(exist_ok=True)
    (_CPU_CGROUPS / _CGROUP / "cpu.shares").write_text("8192")
    return [f"--cgroup-parent=/{_CGROUP}"]


def containers() -> list[str]:
    """Return the names of this slot's containers, including those that a killed lab left."""
    return podman("ps", "--all", "--format={{.Names}}", f"--filter=label={LABEL}").stdout.split()


def remove(*names: str) -> None:
    if names:
        podman("rm", "--force", "--ignore", "--volumes", "--time=0", *names, timeout=300)


def destroy() -> None:
    remove(*containers())
    for name in podman("network", "ls", "--quiet", f"--filter=label={LABEL}").stdout.split():
        podman("network", "rm", name)


def wait_for(
    condition: Callable[[], T | None],
    what: str,
    timeout: float = 60,
    why: Callable[[], str] = str,
    pause: float = 0.2,
) -> T:
    """Return the first true value of `condition`. On a timeout, `why` supplies the evidence."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if value:
            return value
        if time.monotonic() > deadline:
            raise LabError(f"Waited {timeout:.0f} s for {what}.\n{why()}")
        time.sleep(pause)
