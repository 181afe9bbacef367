"""The real awx.awx collection."""

from __future__ import annotations

import hashlib
import sys
import tempfile
import zipfile
from pathlib import Path

from .. import host


def collections_path() -> Path:
    """Return a folder with the real awx.awx, taken on first use from the `ansible` package."""
    lock = host.REPOSITORY / "tests/requirements-awx.txt"
    folder = host.CACHE / f"awx-{hashlib.sha256(lock.read_bytes()).hexdigest()[:12]}"
    with host.locked("awx"), tempfile.TemporaryDirectory() as downloads:
        if not (folder / ".complete").exists():
            host.say(f"taking awx.awx from the package in {lock.name} into {folder}")
            download = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
            host.run([*download, "--dest", downloads, "--requirement", lock], timeout=900)
            [path] = Path(downloads).glob("*.whl")
            with zipfile.ZipFile(path) as wheel:
                members = [name for name in wheel.namelist() if "ansible_collections/awx/" in name]
                wheel.extractall(folder, members)
            (folder / ".complete").touch()
    return folder
