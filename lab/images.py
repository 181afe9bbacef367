"""Node images: a cached Debian base, with a thin layer on top that rebuilds in seconds."""

from __future__ import annotations

import functools
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import conda
from .debian import BUILD_TIMEOUT, Base, image_exists, image_tag
from .host import LIMITS, LabError, locked, podman, say

CONTEXT = Path(__file__).with_name("image")

_SYSTEM = ("systemd", "systemd-sysv", "dbus", "openssh-server", "sudo", "python3")
_RUNTIMES = ("containerd", "runc", "docker.io", "containernetworking-plugins", "ca-certificates")
_TOOLS = ("busybox-static", "curl", "e2fsprogs", "iproute2", "iptables", "procps")
_EVERY_NODE = _SYSTEM + _RUNTIMES + _TOOLS
_FIREWALLS = ("firewalld", "nftables", "ufw")
_STAND_INS = ("skopeo", "python3-grpcio", "python3-yaml")
_REGISTRY_HOST = ("docker-registry", "nginx-light", "python3-cryptography", "squid")

_TRIXIE = Base("trixie", (*_EVERY_NODE, "docker-cli", "firewalld", "nftables"))
_BASES = {
    "bullseye": Base("bullseye", _EVERY_NODE),
    "bookworm": Base("bookworm", _EVERY_NODE + _FIREWALLS + _STAND_INS + _REGISTRY_HOST),
    "trixie": _TRIXIE,
    # Forky's systemd refuses cgroup v1, so its runtimes run on trixie.
    "forky": _TRIXIE,
}
_FORKY = Base("forky", ("containerd", "docker.io", "docker-cli"), variant="extract")
_FORKY_PROGRAMS = {
    "/usr/bin": ("containerd", "containerd-shim-runc-v2", "ctr", "docker"),
    "/usr/sbin": ("dockerd", "docker-proxy"),
}


@functools.cache
def image(name: str) -> str:
    """Return the tag of a node image, building what is missing."""
    tag = _tag(name)
    with locked(f"node-{name}"):
        if not image_exists(tag):
            _build(name)
    return tag


def build_all() -> None:
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(image, name) for name in _BASES]
        for name in conda.ENVIRONMENTS:
            conda.environment(name)
        for job in jobs:
            job.result()


def require_built() -> None:
    """Refuse to go on where a build would take minutes and show nothing, as under Molecule."""
    if shutil.which("podman") and all(image_exists(base.tag) for base in _BASES.values()):
        return
    raise LabError("The lab's images are not built. Run `make images` first.")


def _tag(name: str) -> str:
    files = [path.read_bytes() for path in sorted(CONTEXT.iterdir())]
    return image_tag(f"node-{name}", _containerfile(name), files)


def _containerfile(name: str) -> str:
    lines = [
        f"FROM {_BASES[name].tag}",
        "COPY configure.sh runc /usr/local/sbin/",
        "RUN sh /usr/local/sbin/configure.sh && rm /usr/local/sbin/configure.sh",
    ]
    if name == "forky":
        for folder, programs in _FORKY_PROGRAMS.items():
            paths = " ".join(f"{folder}/{program}" for program in programs)
            lines.append(f"COPY --from={_FORKY.tag} {paths} {folder}/")
    return "\n".join(lines)


def _build(name: str) -> None:
    _BASES[name].build()
    if name == "forky":
        _FORKY.build()
    say(f"configuring the {name} node image")
    options = ["--layers=false", "--pull=never", "--network=none", f"--tag={_tag(name)}", *LIMITS]
    containerfile = _containerfile(name).encode()
    podman("build", *options, "--file=-", CONTEXT, stdin=containerfile, timeout=BUILD_TIMEOUT)
