"""Reading files into a form that travels as JSON."""

import base64
import hashlib
import os
import stat
import zlib
from typing import Any, Dict, List, Optional

Json = Dict[str, Any]

MAX_FILE_SIZE = 1024 * 1024
# What fills a file for a moment while it is written in place.
PADDING = b"\n"


def pack(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content)).decode()


def unpack(packed: str) -> bytes:
    return zlib.decompress(base64.b64decode(packed))


def digest(content: Optional[bytes]) -> Optional[str]:
    return None if content is None else hashlib.sha256(content).hexdigest()


def interim_digests(entry: Json) -> List[str]:
    """Of what a journal entry's activations put in a file for the time of a reload."""
    activations = entry["activations"] + entry["undo_activations"]
    return [str(digest(unpack(activation["via"]["content"]))) for activation in activations if activation.get("via")]


def is_our_writing(content: Optional[bytes], step: Json, interim: List[str]) -> bool:
    """Whether a file is as a journal's step found it, left it, or had it when it was killed in between."""
    before = unpack(step["before"]["content"]) if step["before"] else None
    if content == before or digest(content) == step["after"] or digest(content) in interim:
        return True
    if content is None or before is None or "size" not in step or len(content) != max(len(before), step["size"]):
        return False
    is_padded_new = digest(content[: step["size"]]) == step["after"] and not content[step["size"] :].strip(PADDING)
    return is_padded_new or content == before.ljust(len(content), PADDING)


def read_bytes(path: str) -> Optional[bytes]:
    """A regular file's content, or None if there is none. Any other trouble is an OSError."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise OSError(0, "Not a regular file", path)
        with open(path, "rb") as file:
            content = file.read(MAX_FILE_SIZE + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if len(content) > MAX_FILE_SIZE:
        raise OSError(0, "Larger than the 1 MiB limit for a configuration file", path)
    return content


def read_text(path: str) -> str:
    """Whatever can be read, for scans that decide nothing."""
    try:
        return (read_bytes(path) or b"").decode(errors="replace")
    except OSError:
        return ""
