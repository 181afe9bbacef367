"""The lab's isolated network and the containers on it. The host has no route to these addresses."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import TypeVar

from .host import LIMITS, RUNTIME, LabError, podman

# Labs in different slots share nothing, so they can run side by side.
SLOT = int(os.environ.get("NODEMEND_LAB_SLOT", "0"))
NAME = f"nodemend-lab{SLOT}"
LABEL = f"test.nodemend.lab{SLOT}"
SUBNET = f"198.18.{SLOT}.0/24"
REGISTRY_ADDRESS = f"198.18.{SLOT}.2"
NODE_ADDRESSES = tuple(f"198.18.{SLOT}.{number}" for number in range(10, 250))
FOLDER = RUNTIME / f"slot{SLOT}"

T = TypeVar("T")


def create() -> None:
    podman("network", "create", "--internal", "--disable-dns", f"--subnet={SUBNET}", f"--label={LABEL}", NAME)


def launch(container: str, address: str, *arguments: str) -> None:
    podman(
        *("run", "--detach", "--pull=never", "--http-proxy=false", f"--name={container}", f"--label={LABEL}", *LIMITS),
        *(
            f"--network={NAME}",
            f"--ip={address}",
            f"--dns={REGISTRY_ADDRESS}",
            "--dns-search=.",
            "--pids-limit=-1",
            *arguments,
        ),
    )


def remove(*containers: str) -> None:
    if containers:
        podman("rm", "--force", "--ignore", "--volumes", "--time=0", *containers, timeout=300)


def destroy() -> None:
    """Remove whatever carries our label, including what a killed lab left behind."""
    remove(*podman("ps", "--all", "--quiet", f"--filter=label={LABEL}").stdout.split())
    for name in podman("network", "ls", "--quiet", f"--filter=label={LABEL}").stdout.split():
        podman("network", "rm", name)


def wait_for(condition: Callable[[], T | None], what: str, timeout: float = 60, why: Callable[[], str] = str) -> T:
    """Return the first true value of `condition`. On a timeout, `why` supplies the evidence."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise LabError(f"Waited {timeout:.0f} s for {what}.\n{why()}")
        time.sleep(0.2)
    return value
