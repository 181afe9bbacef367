"""Replacing files whole, with their owner, mode, label and links kept."""

import contextlib
import errno
import os
import stat
from typing import Dict, List, Optional

from .._files import Json, pack, read_bytes, unpack


def attributes(path: str) -> Json:
    status = os.stat(path)
    return {"mode": stat.S_IMODE(status.st_mode), "uid": status.st_uid, "gid": status.st_gid, "xattrs": _xattrs(path)}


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
        if not (exists and os.stat(real).st_nlink > 1) and _replace(real, content, wanted):
            return
        _write_into(real, content, wanted)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        discard_draft(path)


def _replace(real: str, content: bytes, wanted: Json) -> bool:
    """False for a file that is a mount point, which cannot be replaced."""
    discard_draft(real)
    _write_into(_draft(real), content, wanted)
    try:
        os.rename(_draft(real), real)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        return False
    return True


def _write_into(path: str, content: bytes, wanted: Json) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600), "wb") as file:
        file.write(content)
        file.truncate()
        _set_attributes(path, wanted)
        os.fsync(file.fileno())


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
        return
    if captured["link"] and not os.path.lexists(path):
        os.symlink(captured["link"], path)
    write(path, unpack(captured["content"]), wanted=captured["attributes"])
