"""Reading files into a form that travels as JSON."""

import base64
import errno
import hashlib
import os
import stat
import zlib
from typing import TYPE_CHECKING, Any, Dict, List, Optional

from . import _limits as limits

if TYPE_CHECKING:
    from ._protocol.journal import CapturedFile, EntryBody, RecordedFile

# Someone else's document, such as a reply from Docker. Our own messages have types in _protocol.
Json = Dict[str, Any]

TOO_LARGE = f"Larger than the {limits.FILE} limit for a configuration file"
# What fills a file for a moment while it is written in place.
PADDING = b"\n"


def pack(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content)).decode()


def unpack(packed: str) -> bytes:
    return zlib.decompress(base64.b64decode(packed))


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest(content: Optional[bytes]) -> Optional[str]:
    """Return the SHA-256 of a file's content, or None for a file that does not exist."""
    return None if content is None else sha256(content)


def captured_content(captured: Optional["CapturedFile"]) -> Optional[bytes]:
    return unpack(captured["content"]) if captured else None


def interim_digests(entry: "EntryBody") -> List[str]:
    """Return the digests of what an entry's activations put in a file for the time of a reload."""
    digests = []
    for activation in entry["activations"] + entry["undo_activations"]:
        if activation["action"] == "command":
            continue
        interim_file = activation.get("via")
        if interim_file:
            digests.append(sha256(unpack(interim_file["content"])))
    return digests


def is_our_writing(content: Optional[bytes], step: "RecordedFile", interim: List[str]) -> bool:
    """Tell whether a file is as a step found it, left it, or had it when killed in between."""
    before = captured_content(step["before"])
    if content == before or digest(content) in (step["after"], *interim):
        return True

    # A write in place pads the old text, then the new, to the length of the longer.
    new_size = step.get("size")
    if content is None or before is None or new_size is None:
        return False
    if len(content) != max(len(before), new_size):
        return False
    if content == before.ljust(len(content), PADDING):
        return True
    return sha256(content[:new_size]) == step["after"] and not content[new_size:].strip(PADDING)


def read_bytes(path: str) -> Optional[bytes]:
    """Return a regular file's content, or None if there is none. Raise OSError for all else."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise OSError(0, "Not a regular file", path)
        with open(path, "rb") as file:
            content = file.read(limits.FILE.most + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if len(content) > limits.FILE.most:
        raise OSError(errno.EFBIG, TOO_LARGE, path)
    return content


def read_text(path: str) -> str:
    """Return whatever can be read of a file, for scans that decide nothing."""
    try:
        content = read_bytes(path)
    except OSError:
        return ""
    return content.decode(errors="replace") if content else ""


def last_touched(path: str) -> float:
    """Return the time of the last change to a file, or to the link that leads to it."""
    # Unlike a file's date, this cannot be set back.
    return max(os.stat(path).st_ctime, os.lstat(path).st_ctime)
