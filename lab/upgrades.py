"""Giving a running node another containerd or kubelet, as a package's upgrade does."""

from __future__ import annotations

import shutil
from pathlib import Path

from . import conda
from .host import CACHE, locked, podman
from .images import image
from .node import Node
from .spec import IMAGES

# Older programs run on the newest system, but not the other way round.
SYSTEM = "containerd-1.7"
_PLACE = "/opt/lab/programs"


def volume(program: str, version: str) -> str:
    """Return the entry of `Spec.volumes` that `install` needs."""
    if program == "kubelet":
        folder = conda.environment(f"kubernetes-{version}") / "bin"
    else:
        folder = _containerd_programs(version)
    return f"{folder}:{_PLACE}/{program}-{version}:ro"


def _containerd_programs(version: str) -> Path:
    tag = image(IMAGES[f"containerd-{version}"])
    folder = CACHE / f"containerd-{version}-{tag.rpartition(':')[2]}"
    with locked("programs"):
        if not (folder / ".complete").exists():
            folder.mkdir(exist_ok=True)
            programs = Path(podman("image", "mount", tag).stdout.strip()) / "usr/bin"
            try:
                for path in (*programs.glob("containerd*"), programs / "ctr"):
                    # The image of 2.1 still has the shims of the 1.7 below it.
                    if version < "2" or path.name in (
                        "containerd",
                        "containerd-shim-runc-v2",
                        "ctr",
                    ):
                        shutil.copy(path, folder)
            finally:
                podman("image", "unmount", tag)
            (folder / ".complete").touch()
    return folder


def installing(program: str, version: str) -> str:
    """Return the command that replaces the program's files, and restarts nothing."""
    source = f"{_PLACE}/{program}-{version}"
    if program == "kubelet":
        return f"mount --bind {source}/kubelet /usr/bin/kubelet"
    return f"rm -f /usr/bin/containerd* /usr/bin/ctr; cp {source}/* /usr/bin/"


def upgrade(node: Node, versions: dict[str, str]) -> None:
    """The daemons need not come up again."""
    if "kubelet" in versions:
        node.run("systemctl stop kubelet")
    for program in sorted(versions):
        node.run(installing(program, versions[program]))
        node.restart(program, check=False)
