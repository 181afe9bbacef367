"""Reading files into a form that travels as JSON."""

import base64
import hashlib
import os
import stat
import zlib
from typing import Any, Dict, Optional

Json = Dict[str, Any]

MAX_FILE_SIZE = 1024 * 1024


def pack(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content)).decode()


def unpack(packed: str) -> bytes:
    return zlib.decompress(base64.b64decode(packed))


def digest(content: Optional[bytes]) -> Optional[str]:
    return None if content is None else hashlib.sha256(content).hexdigest()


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
