"""Replacing files whole, with their owner, mode, label and links kept."""

import contextlib
import errno
import os
import stat
from typing import Dict, List, Optional

from .._files import PADDING, Json, pack, read_bytes, unpack


def attributes(path: str) -> Json:
    status = os.stat(path)
    return {"mode": stat.S_IMODE(status.st_mode), "uid": status.st_uid, "gid": status.st_gid, "xattrs": _xattrs(path)}


def touched(path: str) -> float:
    """The last change to a file or to the link that leads to it. Unlike its date, this cannot be set back."""
    return max(os.stat(path).st_ctime, os.lstat(path).st_ctime)


def _xattrs(path: str) -> Dict[str, str]:
    """These hold the SELinux label and any ACL. Integrity signatures belong to the old content."""
    try:
        names = [name for name in os.listxattr(path) if name not in ("security.ima", "security.evm")]
        return {name: pack(os.getxattr(path, name)) for name in names}
    except OSError:
        return {}


def capture(path: str) -> Optional[Json]:
    """All that it takes to bring a file back; None if there is none."""
    content = read_bytes(path)
    if content is None:
        return None
    return {
        "content": pack(content),
        "attributes": {**attributes(path), "modified_ns": os.stat(path).st_mtime_ns},
        "link": os.readlink(path) if os.path.islink(path) else None,
    }


def missing_directories(path: str) -> List[str]:
    """Those that must be made to hold `path`, outermost first."""
    missing: List[str] = []
    parent = os.path.dirname(os.path.realpath(path) if os.path.islink(path) else path)
    while not os.path.lexists(parent):
        missing.insert(0, parent)
        parent = os.path.dirname(parent)
    return missing


def _inherited(path: str, mask: int) -> Json:
    """Something new is as open as its directory, which is how MicroK8s's group keeps its access."""
    parent = os.stat(os.path.dirname(path))
    mode = (parent.st_mode | stat.S_IRWXU) & mask  # on RHEL, / itself is not writable
    return {"mode": mode, "uid": os.geteuid(), "gid": parent.st_gid, "xattrs": {}}


def make_directory(path: str, wanted: Optional[Json] = None) -> None:
    if os.path.isdir(path):
        return
    wanted = wanted or _inherited(path, 0o775)
    os.mkdir(path, 0o700)
    _set_attributes(path, wanted)


def remove_directory_if_empty(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path) and not os.listdir(path):
        os.rmdir(path)


def write(path: str, content: bytes, secret: bool = False, wanted: Optional[Json] = None) -> None:
    real = os.path.realpath(path)
    exists = os.path.exists(real)
    wanted = dict(wanted or (attributes(real) if exists else _inherited(real, 0o664)))
    if secret:
        wanted["mode"] &= ~0o007 if exists or wanted["gid"] else 0o600
    try:
        is_hard_linked = exists and os.stat(real).st_nlink > 1
        if is_hard_linked or not _replace(real, content, wanted):
            _overwrite(real, content, wanted)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        discard_draft(path)


def _replace(real: str, content: bytes, wanted: Json) -> bool:
    """False for a file that is a mount point, which cannot be replaced."""
    discard_draft(real)
    with open(os.open(_draft(real), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as draft:
        draft.write(content)
        draft.flush()
        _set_attributes(_draft(real), wanted)
        os.fsync(draft.fileno())
    try:
        os.rename(_draft(real), real)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        return False
    sync_directory(os.path.dirname(real))
    return True


def _overwrite(real: str, content: bytes, wanted: Json) -> None:
    """Write in place, so that between any two calls the file is the old text or the new, plus at most blank lines.

    The space is claimed first, with blank lines after the old text, so a full disk is met before any byte is lost.
    """
    original = attributes(real)
    with open(os.open(real, os.O_RDWR | os.O_NOFOLLOW), "r+b", buffering=0) as file:
        descriptor, old = file.fileno(), file.read()
        original["modified_ns"] = os.fstat(descriptor).st_mtime_ns
        size = max(len(old), len(content))
        try:
            _write_at(descriptor, PADDING * (size - len(old)), len(old))
            os.fsync(descriptor)
            os.chmod(real, wanted["mode"] & original["mode"])  # before a secret goes in
            _write_at(descriptor, content.ljust(size, PADDING), 0)
        except OSError:
            os.ftruncate(descriptor, len(old))
            if os.pread(descriptor, len(old), 0) != old:
                _write_at(descriptor, old, 0)
            _set_attributes(real, original)
            raise
        os.ftruncate(descriptor, len(content))
        _set_attributes(real, wanted)
        os.fsync(descriptor)


def _write_at(descriptor: int, content: bytes, offset: int) -> None:
    written = 0
    while written < len(content):
        written += os.pwrite(descriptor, content[written:], offset + written)


def sync_directory(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _set_attributes(path: str, wanted: Json) -> None:
    os.chown(path, wanted["uid"], wanted["gid"])
    for name, value in wanted["xattrs"].items():
        os.setxattr(path, name, unpack(value))
    os.chmod(path, wanted["mode"])
    if "modified_ns" in wanted:
        os.utime(path, ns=(wanted["modified_ns"], wanted["modified_ns"]))


def _draft(real: str) -> str:
    directory, name = os.path.split(real)
    return os.path.join(directory, f".{name}.nodemend")


def discard_draft(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(_draft(os.path.realpath(path)))


def restore(path: str, captured: Optional[Json]) -> None:
    """Make `path` what `capture` saw."""
    if captured is None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
            sync_directory(os.path.dirname(path))
        return
    if captured["link"] and not os.path.lexists(path):
        os.symlink(captured["link"], path)
    write(path, unpack(captured["content"]), wanted=captured["attributes"])
