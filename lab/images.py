"""Node images: a cached Debian base, with a thin layer on top that rebuilds in seconds."""

from __future__ import annotations

import functools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import conda
from .debian import BUILD_TIMEOUT, bootstrap, image_exists, image_tag
from .host import LIMITS, locked, podman, say

CONTEXT = Path(__file__).with_name("image")
NODE_PACKAGES = (
    *("systemd", "systemd-sysv", "dbus", "openssh-server", "sudo", "python3", "ca-certificates"),
    *("containerd", "runc", "docker.io", "containernetworking-plugins"),
    *("busybox-static", "curl", "e2fsprogs", "iproute2", "iptables", "procps"),
)
EXTRA_PACKAGES = {
    "bullseye": (),
    "bookworm": (
        *("firewalld", "nftables", "ufw", "skopeo", "python3-grpcio", "python3-yaml"),
        *("docker-registry", "nginx-light", "python3-cryptography"),
    ),
    "trixie": ("docker-cli",),
}
# Forky's systemd refuses cgroup v1, so its runtimes run on trixie.
FORKY_PACKAGES = ("containerd", "docker.io", "docker-cli")
FORKY_PROGRAMS = {
    "/usr/bin": ("containerd", "containerd-shim-runc-v2", "ctr", "docker"),
    "/usr/sbin": ("dockerd", "docker-proxy"),
}
NAMES = (*EXTRA_PACKAGES, "forky")


def _containerfile(name: str) -> str:
    suite = "trixie" if name == "forky" else name
    lines = [
        f"FROM {bootstrap(suite, NODE_PACKAGES + EXTRA_PACKAGES[suite])}",
        "COPY configure.sh runc /usr/local/sbin/",
        "RUN sh /usr/local/sbin/configure.sh && rm /usr/local/sbin/configure.sh",
    ]
    if name == "forky":
        forky = bootstrap("forky", FORKY_PACKAGES, variant="extract")
        for folder, programs in FORKY_PROGRAMS.items():
            lines.append(f"COPY --from={forky} {' '.join(f'{folder}/{program}' for program in programs)} {folder}/")
    return "\n".join(lines)


@functools.cache
def image(name: str) -> str:
    """Return the tag of a node image, building what is missing."""
    containerfile = _containerfile(name)
    tag = image_tag(f"node-{name}", containerfile, [path.read_bytes() for path in sorted(CONTEXT.iterdir())])
    with locked(f"node-{name}"):
        if not image_exists(tag):
            say(f"configuring the {name} node image")
            podman(
                *("build", "--layers=false", "--pull=never", "--network=none", *LIMITS),
                *("--tag", tag, "--file", "-", CONTEXT),
                stdin=containerfile.encode(),
                timeout=BUILD_TIMEOUT,
            )
    return tag


def build_all() -> None:
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(image, name) for name in NAMES]
        for name in conda.ENVIRONMENTS:
            conda.environment(name)
        for job in jobs:
            job.result()
