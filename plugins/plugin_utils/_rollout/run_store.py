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
import time
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Generic, TypeVar

from .ansible_internals import temporary_directory

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

Value = TypeVar("Value")

_ROOT = str(temporary_directory() / "nodemend")
_KEY = secrets.token_bytes(32)
_NONCE_SIZE = 12
_CHANGE = f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(2)}"


def file_name(key: str) -> str:
    """Return a file name that stands for any text."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()


class _Keys:
    """A folder with a file for each key. Paths are text, since pathlib would double the cost."""

    def __init__(self, *name: str) -> None:
        self._directory = os.path.join(_ROOT, *name)

    def __contains__(self, key: str) -> bool:
        return os.path.exists(self._path(key))

    def remove(self, key: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._path(key))

    def file_names(self) -> set[str]:
        """Return the `file_name` of every key, without the cost of opening the files."""
        try:
            return set(os.listdir(self._directory))
        except FileNotFoundError:
            return set()

    def _path(self, key: str) -> str:
        return f"{self._directory}/{file_name(key)}"


class KeySet(_Keys):
    def mark(self, key: str) -> bool:
        """Add the key. Return whether it is new."""
        _make_directory(self._directory)
        try:
            os.close(os.open(self._path(key), os.O_CREAT | os.O_EXCL, 0o600))
        except FileExistsError:
            return False
        return True

    def is_empty(self) -> bool:
        return not self.file_names()


class Table(_Keys, Generic[Value]):
    """Values by key. A reader sees a whole value or none."""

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

    def read_all(self) -> dict[str, Value]:
        values = {}
        for name in self.file_names():
            with contextlib.suppress(FileNotFoundError):  # another fork has just removed it
                key, value = self._read(f"{self._directory}/{name}")
                values[key] = value
        return values

    def _write_draft(self, key: str, value: Value) -> str:
        _make_directory(self._directory)
        path = f"{_ROOT}/draft-{os.getpid()}"
        with open(path, "wb") as file:
            file.write(_encrypt(pickle.dumps((key, value))))
        return path

    def _read(self, path: str) -> tuple[str, Value]:
        with open(path, "rb") as file:
            # Decrypting also proves that this run wrote the bytes, so they are safe to unpickle.
            entry: tuple[str, Value] = pickle.loads(_decrypt(file.read()))
        return entry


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


def _make_directory(path: str) -> None:
    if not os.path.isdir(path):
        os.makedirs(path, exist_ok=True)


def _encrypt(clear: bytes) -> bytes:
    nonce = secrets.token_bytes(_NONCE_SIZE)
    return nonce + _cipher().encrypt(nonce, clear, None)


def _decrypt(sealed: bytes) -> bytes:
    return _cipher().decrypt(sealed[:_NONCE_SIZE], sealed[_NONCE_SIZE:], None)


@cache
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
    _make_directory(f"{_ROOT}/locks")
    with open(f"{_ROOT}/locks/{file_name(name)}", "ab+", buffering=0) as file:
        yield file.fileno()


def generated_change() -> str:
    """Return the change id that every node and task of this run shares."""
    return _CHANGE
