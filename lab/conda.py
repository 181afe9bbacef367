"""Programs that Debian lacks, from conda-forge. Nodes get them as read-only mounts."""

from __future__ import annotations

import asyncio
import hashlib
import shutil
from pathlib import Path

from .host import CACHE, locked, say

ENVIRONMENTS = {
    "kubernetes-1.34": ("kubernetes-node 1.34.*", "kubernetes-client 1.34.*"),
    "kubernetes-1.18": ("kubernetes-node 1.18.*",),
    "control-plane": ("kubernetes-server 1.34.3.*", "etcd 3.4.*", "coredns 1.8.*"),
    # As on CentOS 7.
    "python-2.7": ("python 2.7.*",),
    "python-3.6": ("python 3.6.*", "openssl 1.0.2.*"),
    "centos-7-trust": (
        "ca-certificates-cos7-x86_64",
        "nss-softokn-freebl-cos7-x86_64",
        "libffi 3.2.1.*",
    ),
    # For the controller of AWX's stock image, and for our oldest and newest.
    "python-3.9": ("python 3.9.*", "python_abi 3.9.* *_cp39"),
    "python-3.10": ("python 3.10.*", "python_abi 3.10.* *_cp310"),
    "python-3.14": ("python 3.14.*", "python_abi 3.14.* *_cp314"),
}
# Only the thorough tests need these, so they are installed when one asks.
ON_DEMAND = {
    f"kubernetes-1.{minor}": (f"kubernetes-node 1.{minor}.*",)
    for minor in (22, 23, 24, 25, 29, 30, 31, 32, 33)
}


def environment(name: str) -> Path:
    """Return the folder that holds this environment, installing it if its recipe is new."""
    specs = ENVIRONMENTS.get(name) or ON_DEMAND[name]
    prefix = CACHE / f"{name}-{hashlib.sha256(repr(specs).encode()).hexdigest()[:12]}"
    with locked("conda"):
        if not (prefix / ".complete").exists():
            say(f"installing {', '.join(specs)} from conda-forge into {prefix}")
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_install(specs, prefix))
            (prefix / ".complete").touch()
    return prefix


async def _install(specs: tuple[str, ...], prefix: Path) -> None:
    import rattler  # Slow to load, and needed only once.

    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=CACHE / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=CACHE / "packages", show_progress=False)
