"""What a node is made of."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from .host import LabError

# Contents by path. None deletes a file. Text that starts with "#!" is made executable.
Files = Mapping[str, str | bytes | None]

IMAGES = {
    "containerd-1.4": "bullseye",
    "containerd-1.6": "bookworm",
    "containerd-1.7": "trixie",
    "containerd-2.1": "forky",
    "docker-20.10": "bookworm",
    "docker-26": "trixie",
    "docker-28": "forky",
}


@dataclass(frozen=True)
class Spec:
    """A node. Its files are written, then `setup` runs, then its units start."""

    runtime: str
    _: KW_ONLY
    files: Files = field(default_factory=dict)
    setup: str = ""
    # Units to enable and start in place of the runtime's and the kubelet's. They need not come up.
    units: Sequence[str] | None = None
    # "1.34" or "1.18"; laid out as kubeadm does, and pointed at this node's runtime.
    kubelet: str | None = None
    # Preload the sandbox image that the runtime is set to use.
    pause: bool = False
    # Run a static pod (which implies `pause`), or a Docker container where there is no kubelet.
    workload: bool = False
    # Make Ansible use Python 3.6. Its own modules then need `env=old_ansible()`.
    old_python: bool = False
    socket: str = "/run/containerd/containerd.sock"
    # More folders that a runtime keeps snapshots in: overlay does not stack on overlay.
    volumes: Sequence[str] = ()
    # Environments of conda.py whose programs appear in /opt/lab/NAME.
    programs: Sequence[str] = ()
    host_vars: Mapping[str, object] = field(default_factory=dict)
    # False leaves out what shortcuts.py does to save CPU time.
    shortcuts: bool = True

    def __post_init__(self) -> None:
        if self.runtime not in IMAGES:
            choices = ", ".join(IMAGES)
            raise LabError(f"No runtime is called {self.runtime}. Choose from {choices}.")
        if self.workload and not (self.kubelet or self.is_docker):
            raise LabError("A workload on containerd needs a kubelet.")

    @property
    def is_docker(self) -> bool:
        return self.runtime.startswith("docker")
