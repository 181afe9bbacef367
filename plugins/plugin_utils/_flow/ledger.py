"""What the forks of one run share, kept in Ansible's private temporary directory, which it removes at exit."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible import constants


class Shelf:
    """One JSON value for each node."""

    def __init__(self, name: str) -> None:
        self._directory = _root() / name
        self._directory.mkdir(exist_ok=True)

    def _path(self, node: str) -> Path:
        return self._directory / f"{hashlib.sha256(node.encode()).hexdigest()}.json"

    def put(self, node: str, value: Any) -> None:
        os.replace(_written(json.dumps([node, value])), self._path(node))

    def get(self, node: str) -> Any:
        try:
            return json.loads(self._path(node).read_text())[1]
        except FileNotFoundError:
            return None

    def remove(self, node: str) -> None:
        self._path(node).unlink(missing_ok=True)

    def items(self) -> Iterator[tuple[str, Any]]:
        for path in self._directory.glob("*.json"):
            node, value = json.loads(path.read_text())
            yield node, value


def generated_change() -> str:
    """The same id for every node and task of this run: the first fork to link its own in wins."""
    path = _root() / "change"
    if not path.exists():
        with contextlib.suppress(FileExistsError):
            os.link(_written(f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(2)}"), path)
    return path.read_text()


def _root() -> Path:
    root = Path(constants.DEFAULT_LOCAL_TMP, "nodemend")
    root.mkdir(mode=0o700, exist_ok=True)
    return root


def _written(text: str) -> str:
    descriptor, path = tempfile.mkstemp(dir=_root())
    with open(descriptor, "w") as file:
        file.write(text)
    return path
