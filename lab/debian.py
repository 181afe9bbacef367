"""Root file systems made from Debian packages: the slow, rarely changing bottom of every image."""

from __future__ import annotations

import hashlib
import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from .host import locked, podman, run, say

BUILD_TIMEOUT = 1800


def image_tag(name: str, *recipe: object) -> str:
    return f"localhost/nodemend-lab/{name}:{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"


def image_exists(tag: str) -> bool:
    return podman("image", "exists", tag, check=False).ok


def bootstrap(suite: str, packages: Sequence[str], variant: str = "minbase") -> str:
    """Return the tag of an image with these packages, building it if this recipe is new."""
    options = [
        f"--variant={variant}",
        f"--include={','.join(sorted(packages))}",
        '--aptopt=Acquire::Check-Valid-Until "false"',
        '--aptopt=Acquire::Retries "3"',
        "--dpkgopt=path-exclude=/usr/share/doc/*",
        "--dpkgopt=path-exclude=/usr/share/locale/*",
    ]
    tag = image_tag(suite, options)
    with locked(f"image-{suite}"):
        if not image_exists(tag):
            say(f"building Debian {suite} (a few minutes, once) with {', '.join(packages)}")
            started = time.monotonic()
            with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
                archive = Path(folder, "root.tar")
                mirror = os.environ.get("NODEMEND_LAB_DEBIAN_MIRROR", "").split()
                run(["mmdebstrap", *options, suite, archive, *mirror], timeout=BUILD_TIMEOUT)
                podman("import", archive, tag, timeout=BUILD_TIMEOUT)
            say(f"built Debian {suite} in {time.monotonic() - started:.0f} s")
    return tag
