"""What the planner of CA trust asks about a node, in far fewer bytes than the files themselves."""

import base64
import contextlib
import hashlib
import os
import re
from typing import Dict, List

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----([\sA-Za-z0-9+/=]+)-----END CERTIFICATE-----")
_FILE_LIMIT = 16 * 1024 * 1024


def certificates(paths: List[str]) -> Dict[str, List[str]]:
    """The SHA-256 of each PEM certificate, by file, for these files and those below these directories."""
    below = [os.path.join(folder, name) for path in paths for folder, _dirs, names in os.walk(path) for name in names]
    return {path: _digests(path) for path in paths + below if os.path.isfile(path)}


def _digests(path: str) -> List[str]:
    digests = []
    with contextlib.suppress(OSError), open(path, "rb") as file:
        for body in _CERTIFICATE.findall(file.read(_FILE_LIMIT)):
            with contextlib.suppress(ValueError):
                digests.append(hashlib.sha256(base64.b64decode(body)).hexdigest())
    return digests
