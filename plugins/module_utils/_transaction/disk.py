"""Replacing files whole, with their owner, mode, label and links kept, and making new ones."""

import contextlib
import errno
import os
import stat
from typing import TYPE_CHECKING, Dict, List, Optional

from .._files import PADDING, pack, read_bytes, unpack
from . import selinux

if TYPE_CHECKING:
    from .._protocol.journal import Attributes, CapturedFile

# These belong to the old content.
_INTEGRITY_SIGNATURES = ("security.ima", "security.evm")


def attributes(path: str) -> "Attributes":
    status = os.stat(path)
    return {
        "mode": stat.S_IMODE(status.st_mode),
        "uid": status.st_uid,
        "gid": status.st_gid,
        "xattrs": _xattrs(path),
    }


def attributes_with_date(path: str) -> "Attributes":
    return {**attributes(path), "modified_ns": os.stat(path).st_mtime_ns}


def _xattrs(path: str) -> Dict[str, str]:
    """Return the extended attributes, which hold the SELinux label and any ACL."""
    try:
        names = [name for name in os.listxattr(path) if name not in _INTEGRITY_SIGNATURES]
        return {name: pack(os.getxattr(path, name)) for name in names}
    except OSError:
        return {}


def capture(path: str) -> Optional["CapturedFile"]:
    """Return all that it takes to bring a file back, or None if there is no such file."""
    content = read_bytes(path)
    if content is None:
        return None
    return {
        "content": pack(content),
        "attributes": attributes_with_date(path),
        "link": os.readlink(path) if os.path.islink(path) else None,
    }


def missing_directories(path: str) -> List[str]:
    """Return the directories that must be made to hold `path`, outermost first."""
    if os.path.islink(path):
        path = os.path.realpath(path)
    missing: List[str] = []
    parent = os.path.dirname(path)
    while not os.path.lexists(parent):
        missing.insert(0, parent)
        parent = os.path.dirname(parent)
    return missing


def _inherited(path: str, mask: int) -> "Attributes":
    """Return attributes that make something new as open as its directory."""
    # That is how MicroK8s's group keeps its access.
    parent = os.stat(os.path.dirname(path))
    mode = (parent.st_mode | stat.S_IRWXU) & mask  # on RHEL, / itself is not writable
    return {"mode": mode, "uid": os.geteuid(), "gid": parent.st_gid, "xattrs": {}}


def make_directory(path: str, wanted: Optional["Attributes"] = None) -> None:
    if os.path.isdir(path):
        return
    if not wanted:
        wanted = _inherited(path, 0o775)
    os.mkdir(path, 0o700)
    _label_unless_known(path, path, wanted)
    _set_attributes(path, wanted)


def make_directories(path: str, mode: int) -> None:
    """Make a directory of root's, and those above it. Another process may be doing the same."""
    missing = missing_directories(os.path.join(path, "any"))
    os.makedirs(path, mode, exist_ok=True)
    for directory in missing:
        selinux.label_as(directory, directory)


def make_link(path: str, target: str) -> None:
    os.symlink(target, path)
    selinux.label_as(path, path)


def _label_unless_known(path: str, final_path: str, wanted: "Attributes") -> None:
    if selinux.ATTRIBUTE not in wanted["xattrs"]:
        selinux.label_as(path, final_path)


def remove_directory_if_empty(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path) and not os.listdir(path):
        os.rmdir(path)


def write(
    path: str, content: bytes, secret: bool = False, wanted: Optional["Attributes"] = None
) -> None:
    """Write a file through any link. It keeps its attributes, unless others are `wanted`."""
    real = os.path.realpath(path)
    exists = os.path.exists(real)
    if not wanted:
        wanted = attributes(real) if exists else _inherited(real, 0o664)
    if secret:
        keeps_group_access = exists or wanted["gid"] != 0
        allowed_bits = ~stat.S_IRWXO if keeps_group_access else 0o600
        wanted = {**wanted, "mode": wanted["mode"] & allowed_bits}
    try:
        is_hard_linked = exists and os.stat(real).st_nlink > 1
        if is_hard_linked or not _replace(real, content, wanted):
            _overwrite(real, content, wanted)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        discard_draft(path)


def _replace(real: str, content: bytes, wanted: "Attributes") -> bool:
    """Put a new file in the old one's place. Return False for a mount point, which cannot go."""
    discard_draft(real)
    draft_path = _draft_path(real)
    descriptor = os.open(draft_path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    with open(descriptor, "wb") as draft:
        draft.write(content)
        draft.flush()
        _label_unless_known(draft_path, real, wanted)
        _set_attributes(draft_path, wanted)
        os.fsync(descriptor)
    try:
        os.rename(draft_path, real)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        return False
    sync_directory(os.path.dirname(real))
    return True


def _overwrite(real: str, content: bytes, wanted: "Attributes") -> None:
    """Write in place. At any moment the file is the old text or the new, plus at most blank lines.

    The space is claimed first, with blank lines after the old text, so a full disk is met before
    any byte is lost.
    """
    original = attributes(real)
    descriptor = os.open(real, os.O_RDWR | os.O_NOFOLLOW)
    with open(descriptor, "r+b", buffering=0) as file:
        old = file.read()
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


def _set_attributes(path: str, wanted: "Attributes") -> None:
    os.chown(path, wanted["uid"], wanted["gid"])
    for name, value in wanted["xattrs"].items():
        if name == selinux.ATTRIBUTE:
            selinux.set_label(path, unpack(value))
        else:
            os.setxattr(path, name, unpack(value))
    os.chmod(path, wanted["mode"])
    modified_ns = wanted.get("modified_ns")
    if modified_ns is not None:
        os.utime(path, ns=(modified_ns, modified_ns))


def _draft_path(real: str) -> str:
    directory, name = os.path.split(real)
    return os.path.join(directory, f".{name}.nodemend")


def discard_draft(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(_draft_path(os.path.realpath(path)))


def restore(path: str, captured: Optional["CapturedFile"]) -> None:
    """Make `path` what `capture` saw."""
    if captured is None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
            sync_directory(os.path.dirname(path))
        return
    if captured["link"] and not os.path.lexists(path):
        make_link(path, captured["link"])
    write(path, unpack(captured["content"]), wanted=captured["attributes"])
