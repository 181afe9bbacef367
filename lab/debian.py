"""Root file systems made from Debian packages: the slow, rarely changing bottom of every image."""

from __future__ import annotations

import hashlib
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from .host import locked, podman, run, say

BUILD_TIMEOUT = 1800


def image_tag(name: str, *recipe: object) -> str:
    digest = hashlib.sha256(repr(recipe).encode()).hexdigest()
    return f"localhost/nodemend-lab/{name}:{digest[:12]}"


def image_exists(tag: str) -> bool:
    return podman("image", "exists", tag, check=False).ok


@dataclass(frozen=True)
class Base:
    suite: str
    packages: tuple[str, ...]
    variant: str = "minbase"

    @property
    def tag(self) -> str:
        return image_tag(self.suite, self._options())

    def build(self) -> None:
        """Build the image, unless one with this recipe exists."""
        with locked(f"image-{self.suite}"):
            if image_exists(self.tag):
                return
            packages = ", ".join(self.packages)
            say(f"building Debian {self.suite} (a few minutes, once) with {packages}")
            started = time.monotonic()
            mirror = os.environ.get("NODEMEND_LAB_DEBIAN_MIRROR", "").split()
            with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
                archive = Path(folder, "root.tar")
                arguments = [*self._options(), self.suite, str(archive), *mirror]
                run(["mmdebstrap", *arguments], timeout=BUILD_TIMEOUT)
                podman("import", archive, self.tag, timeout=BUILD_TIMEOUT)
            say(f"built Debian {self.suite} in {time.monotonic() - started:.0f} s")

    def _options(self) -> list[str]:
        return [
            f"--variant={self.variant}",
            f"--include={','.join(sorted(self.packages))}",
            '--aptopt=Acquire::Check-Valid-Until "false"',
            '--aptopt=Acquire::Retries "3"',
            "--dpkgopt=path-exclude=/usr/share/doc/*",
            "--dpkgopt=path-exclude=/usr/share/locale/*",
        ]
