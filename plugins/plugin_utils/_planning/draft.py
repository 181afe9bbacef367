"""The node's files as a plan would leave them. Nothing here touches a disk."""

from __future__ import annotations

import contextlib
import fnmatch
import posixpath
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from types import ModuleType
from typing import Any, TypeVar

from ...module_utils._files import MAX_FILE_SIZE, Json, digest, pack, unpack
from .._core.catalogue import Code
from .._core.findings import Refusal
from .._formats.text import BOM, FormatError, decode, require_utf8
from .grounds import Grounds
from .snapshot import Snapshot

Value = TypeVar("Value")


@contextlib.contextmanager
def parsing(path: str, code: Code = Code.BAD_FILE) -> Iterator[None]:
    """Turn a FormatError into a refusal that names the file and the line."""
    try:
        yield
    except FormatError as error:
        place = getattr(error, "path", path) + (f", line {error.line}" if error.line else "")
        fix = "The file was left alone. Correct it by hand, then run again."
        raise Refusal(code, f"{place}: {error.reason}.", fix) from None


class Draft:
    def __init__(self, snapshot: Snapshot, grounds: Grounds) -> None:
        """Every file and directory that is read lands in `grounds`, so that a stale plan is refused."""
        self._snapshot = snapshot
        self._grounds = grounds
        self._edits: dict[str, bytes | None] = {}
        self._first_name: dict[str, str] = {}
        self._secret: set[str] = set()
        self._added: dict[str, set[str]] = defaultdict(set)
        self._removed_directories: list[str] = []
        self._restored: dict[str, Json] = {}
        self._restored_directories: list[Json] = []
        self._memos: dict[Hashable, Any] = {}

    def original(self, path: str) -> bytes | None:
        found = self._snapshot.file(path)
        content = unpack(found["content"]) if found else None
        self._grounds.files[path] = digest(content)
        return content

    def content(self, path: str) -> bytes | None:
        name = self._name(path)
        return self._edits[name] if name in self._edits else self.original(path)

    def lenient_text(self, path: str) -> str | None:
        """Return the text of a file, such as a unit, whose comments may be in any encoding."""
        content = self.content(path)
        return None if content is None else decode(content)

    def text(self, path: str, code: Code = Code.BAD_FILE) -> str | None:
        """Return the text of a file that must be UTF-8."""
        text = self.lenient_text(path)
        with parsing(path, code):
            require_utf8(text or "")
        return text

    def text_if_readable(self, path: str) -> str:
        """Return no text for what is missing or is no file, such as a link to /dev/null."""
        try:
            return self.lenient_text(path) or ""
        except Refusal:
            return ""

    def load(
        self, path: str, file_format: ModuleType, code: Code = Code.BAD_FILE
    ) -> dict[str, Any]:
        """The data in a TOML, JSON or YAML file, to change and `save`. A missing file is empty."""
        with parsing(path, code):
            data: dict[str, Any] = file_format.load(self.text(path, code) or "")
        return data

    def is_directory(self, path: str) -> bool:
        if self._added.get(path):
            return True
        if path in self._removed_directories:
            return False
        exists = self._grounds.directories[path] = self._snapshot.directory(path) is not None
        return exists

    def names(self, directory: str) -> list[str]:
        on_disk = self._grounds.listings[directory] = self._snapshot.directory(directory)
        listed = {*(on_disk or ()), *self._added.get(directory, ())}
        return sorted(name for name in listed if not self._is_gone(posixpath.join(directory, name)))

    def _is_gone(self, path: str) -> bool:
        return self._edits.get(path, b"") is None or (
            path in self._removed_directories and not self._added.get(path)
        )

    def glob(self, pattern: str) -> list[str]:
        directory, name = posixpath.split(pattern)
        parents = self.glob(directory) if "*" in directory else [directory]
        return [
            f"{parent}/{each}"
            for parent in parents
            for each in fnmatch.filter(self.names(parent), name)
        ]

    def remember(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """A result that holds until the next edit."""
        if key not in self._memos:
            self._memos[key] = compute()
        value: Value = self._memos[key]
        return value

    def save(
        self,
        path: str,
        file_format: ModuleType,
        data: Json,
        *,
        secret: bool = False,
        **options: Any,
    ) -> None:
        old = self.text(path) or ""
        with parsing(path):
            new = file_format.update(old, data, **options)
        if new != old:
            self.write(path, new, secret=secret)

    def write(self, path: str, text: str, *, secret: bool = False) -> None:
        """A byte-order mark stays. A `secret` file stops being world-readable."""
        content = (BOM if (self.content(path) or b"").startswith(BOM) else b"") + text.encode(
            errors="surrogateescape"
        )
        if len(content) > MAX_FILE_SIZE:
            raise Refusal(
                Code.BAD_FILE, f"{path} would grow past the 1 MiB limit.", "Ask for fewer settings."
            )
        self._edit(path, content)
        if secret:
            self._secret.add(self._name(path))

    def restore(self, path: str, captured: Json | None) -> None:
        """Bring back a file as the node's journal has it, with its owner, mode and date."""
        self._edit(path, unpack(captured["content"]) if captured else None)
        self._restored[path] = captured or {}

    def restore_directory(self, path: str, attributes: Json | None) -> None:
        if attributes:
            self._restored_directories.append(
                {"type": "directory", "path": path, "present": True, "attributes": attributes}
            )
        elif self.is_directory(path) and not self.names(path):
            self.delete_directory(path)

    def delete(self, path: str) -> None:
        if self.content(path) is not None:
            self._edit(path, None)

    def delete_directory(self, path: str) -> None:
        if not self.is_directory(path):
            return
        for name in self.names(path):
            child = posixpath.join(path, name)
            (self.delete_directory if self.is_directory(child) else self.delete)(child)
        self._added.pop(path, None)
        self._removed_directories.append(path)
        self._memos.clear()

    def _edit(self, path: str, content: bytes | None) -> None:
        found = self._snapshot.file(path)
        if found and content is None and found.get("link"):
            self._edits[path] = None  # the link goes, and its target stays
        else:
            if found:
                self._first_name.setdefault(found["real"], path)
            self._edits[self._name(path)] = content
        self._memos.clear()
        while content is not None and path != "/":
            path, name = posixpath.split(path)
            self._added[path].add(name)

    def _name(self, path: str) -> str:
        """Links can give one file several paths; its edits are kept under the first that was used."""
        found = None if path in self._edits else self._snapshot.file(path)
        return self._first_name.get(found["real"], path) if found else path

    def is_as_captured(self, path: str, captured: Json | None) -> bool:
        return self.content(path) == (unpack(captured["content"]) if captured else None)

    def has_edit(self, path: str) -> bool:
        return path in self._edits

    def is_changed(self, *paths: str) -> bool:
        return any(
            self._name(path) in self._edits and self.content(path) != self.original(path)
            for path in paths
        )

    def changes(self) -> list[tuple[str, bytes | None, bytes | None]]:
        """Path, old content and new content, in the order of the edits."""
        return [
            (path, self.original(path), new)
            for path, new in self._edits.items()
            if new != self.original(path)
        ]

    def steps(self) -> list[Json]:
        files = [
            {
                "type": "file",
                "path": path,
                "content": None if new is None else pack(new),
                "secret": path in self._secret,
            }
            | self._restored.get(path, {})
            for path, _old, new in self.changes()
        ]
        emptied = [path for path in self._removed_directories if not self._added.get(path)]
        return (
            self._restored_directories
            + files
            + [{"type": "directory", "path": path, "present": False} for path in emptied]
        )
