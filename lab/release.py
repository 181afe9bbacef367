"""The first release, from git's history, to show that what it left on nodes is still understood."""

from __future__ import annotations

from pathlib import Path

from . import host

COMMIT = "c244c7b"


def checkout(folder: Path) -> Path:
    """Unpack it into an empty folder. Its playbooks run from there, as from any checkout."""
    archive = folder / "release.tar"
    git = ["git", "-c", "safe.directory=*", "-C", str(host.REPOSITORY)]
    host.run([*git, "archive", f"--output={archive}", COMMIT])
    host.run(["tar", "--extract", "--file", archive, "--directory", folder])
    return folder
