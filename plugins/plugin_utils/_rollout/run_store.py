"""What the forks of one run share, kept in Ansible's private temporary directory.

Plans hold secrets, and a run that is killed leaves that directory behind. So every value is
encrypted, with a key that exists only in memory: Ansible imports an action plugin before it forks,
and each fork inherits the key.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import pickle
import secrets
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from .ansible_internals import temporary_directory

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

Value = TypeVar("Value")

_KEY = secrets.token_bytes(32)
_NONCE_SIZE = 12


def file_name(key: str) -> str:
    """Return a file name that stands for any text."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()


class Table(Generic[Value]):
    """Values by key, one file each. A reader sees a whole value or none."""

    def __init__(self, *name: str) -> None:
        self._name = name

    def put(self, key: str, value: Value) -> None:
        os.replace(self._write_draft(key, value), self._path(key))

    def add(self, key: str, value: Value) -> bool:
        """Store the value unless the key has one. Return whether this call stored it."""
        if key in self:
            return False
        draft = self._write_draft(key, value)
        try:
            os.link(draft, self._path(key))
        except FileExistsError:
            return False
        finally:
            os.unlink(draft)
        return True

    def __getitem__(self, key: str) -> Value:
        value = self.get(key)
        if value is None:
            raise KeyError(key)
        return value

    def get(self, key: str) -> Value | None:
        try:
            _key, value = self._read(self._path(key))
        except FileNotFoundError:
            return None
        return value

    def remove(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def __contains__(self, key: str) -> bool:
        return self._path(key).exists()

    def file_names(self) -> set[str]:
        """Return the `file_name` of every key, without the cost of opening the files."""
        try:
            return set(os.listdir(self._directory()))
        except FileNotFoundError:
            return set()

    def read_all(self) -> dict[str, Value]:
        directory = self._directory()
        values = {}
        for name in self.file_names():
            with contextlib.suppress(FileNotFoundError):  # another fork has just removed it
                key, value = self._read(directory / name)
                values[key] = value
        return values

    def _directory(self) -> Path:
        return _root().joinpath(*self._name)

    def _path(self, key: str) -> Path:
        return self._directory() / file_name(key)

    def _write_draft(self, key: str, value: Value) -> str:
        self._directory().mkdir(parents=True, exist_ok=True)
        descriptor, path = tempfile.mkstemp(dir=_root())
        with open(descriptor, "wb") as file:
            file.write(_encrypt(pickle.dumps((key, value))))
        return path

    def _read(self, path: Path) -> tuple[str, Value]:
        # Decrypting also proves that this run wrote the bytes, so they are safe to unpickle.
        entry: tuple[str, Value] = pickle.loads(_decrypt(path.read_bytes()))
        return entry


class KeySet(Table[bool]):
    """A table of which only the keys matter."""

    def mark(self, key: str) -> bool:
        """Add the key. Return whether it is new."""
        return self.add(key, True)

    def is_empty(self) -> bool:
        return not self.file_names()


class Cell(Generic[Value]):
    """A single value."""

    def __init__(self, *name: str) -> None:
        self._table: Table[Value] = Table(*name)

    def put(self, value: Value) -> None:
        self._table.put("value", value)

    def add(self, value: Value) -> bool:
        """Store the value unless there is one. Return whether this call stored it."""
        return self._table.add("value", value)

    def get(self, default: Value) -> Value:
        value = self._table.get("value")
        return default if value is None else value


def _root() -> Path:
    return temporary_directory() / "nodemend"


def _encrypt(clear: bytes) -> bytes:
    nonce = secrets.token_bytes(_NONCE_SIZE)
    return nonce + _cipher().encrypt(nonce, clear, None)


def _decrypt(sealed: bytes) -> bytes:
    return _cipher().decrypt(sealed[:_NONCE_SIZE], sealed[_NONCE_SIZE:], None)


def _cipher() -> AESGCM:
    # ansible-core brings cryptography, but its sanity test imports plugins without it.
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    return AESGCM(_KEY)


@contextlib.contextmanager
def locked(name: str, *, shared: bool = False) -> Iterator[None]:
    """Hold a lock among this run's forks.

    The wait for it always ends: a holder's own waits do, and its death frees the lock.
    """
    with _lock_file(name) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield


def is_locked(name: str, *, shared: bool = False) -> bool:
    """Return whether a fork holds the lock. Pass `shared` as its holders do."""
    conflicting_mode = fcntl.LOCK_EX if shared else fcntl.LOCK_SH
    with _lock_file(name) as descriptor:
        try:
            fcntl.flock(descriptor, conflicting_mode | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@contextlib.contextmanager
def _lock_file(name: str) -> Iterator[int]:
    directory = _root() / "locks"
    directory.mkdir(parents=True, exist_ok=True)
    with open(directory / file_name(name), "a+") as file:
        yield file.fileno()


def generated_change() -> str:
    """Return the change id that every node and task of this run shares."""
    proposed = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(2)}"
    change: Cell[str] = Cell("change")
    change.add(proposed)
    return change.get(default=proposed)
