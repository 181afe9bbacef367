"""What the forks of one run share, kept in Ansible's private temporary directory.

Plans hold secrets, and a run that is killed leaves that directory behind. So every value is encrypted, with a key
that exists only in memory: Ansible imports an action plugin before it forks, and each fork inherits the key.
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
from typing import TYPE_CHECKING, Any

from ansible import constants

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_KEY = secrets.token_bytes(32)
_NONCE_SIZE = 12


def root() -> Path:
    return Path(constants.DEFAULT_LOCAL_TMP, "nodemend")


def file_name(key: str) -> str:
    """Return a file name that stands for any text."""
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()


class Table:
    """Values by key, one file each. A reader sees a whole value or none."""

    def __init__(self, *name: str) -> None:
        self._directory = root().joinpath(*name)

    def path(self, key: str) -> Path:
        return self._directory / file_name(key)

    def put(self, key: str, value: Any = True) -> None:
        os.replace(self._draft(key, value), self.path(key))

    def add(self, key: str, value: Any = True) -> bool:
        """Store the value unless the key has one. Return whether this call stored it."""
        if key in self:
            return False
        draft = self._draft(key, value)
        try:
            os.link(draft, self.path(key))
        except FileExistsError:
            return False
        finally:
            os.unlink(draft)
        return True

    def get(self, key: str, default: Any = None) -> Any:
        try:
            return _read(self.path(key))[1]
        except FileNotFoundError:
            return default

    def remove(self, key: str) -> None:
        self.path(key).unlink(missing_ok=True)

    def __contains__(self, key: str) -> bool:
        return self.path(key).exists()

    def file_names(self) -> set[str]:
        """Return the `file_name` of every key, without the cost of opening the files."""
        try:
            return set(os.listdir(self._directory))
        except FileNotFoundError:
            return set()

    def items(self) -> Iterator[tuple[str, Any]]:
        for name in self.file_names():
            with contextlib.suppress(FileNotFoundError):
                yield _read(self._directory / name)

    def _draft(self, key: str, value: Any) -> str:
        self._directory.mkdir(parents=True, exist_ok=True)
        nonce = secrets.token_bytes(_NONCE_SIZE)
        descriptor, path = tempfile.mkstemp(dir=root())
        with open(descriptor, "wb") as file:
            file.write(nonce + _cipher().encrypt(nonce, pickle.dumps((key, value)), None))
        return path


def _cipher() -> AESGCM:
    # ansible-core brings cryptography, but its sanity test imports plugins without it.
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    return AESGCM(_KEY)


def _read(path: Path) -> tuple[str, Any]:
    sealed = path.read_bytes()
    # Decrypting also proves that this run wrote the bytes, so they are safe to unpickle.
    key, value = pickle.loads(_cipher().decrypt(sealed[:_NONCE_SIZE], sealed[_NONCE_SIZE:], None))
    return key, value


@contextlib.contextmanager
def locked(name: str, *, shared: bool = False) -> Iterator[None]:
    """Hold a lock among this run's forks. The wait ends, since a holder's own waits do and its death frees the lock."""
    with _lock_file(name) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield


def is_locked(name: str, *, shared: bool = False) -> bool:
    """Return whether a fork holds the lock. Pass `shared` as its holders do."""
    with _lock_file(name) as descriptor:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_EX if shared else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@contextlib.contextmanager
def _lock_file(name: str) -> Iterator[int]:
    directory = root() / "locks"
    directory.mkdir(parents=True, exist_ok=True)
    with open(directory / file_name(name), "a+") as file:
        yield file.fileno()


def generated_change() -> str:
    """Return the change id that every node and task of this run shares."""
    run = Table("run")
    run.add("change", f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(2)}")
    return str(run.get("change"))
