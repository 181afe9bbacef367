"""What the planner of CA trust asks about a node, in far fewer bytes than the files themselves."""

import base64
import contextlib
import hashlib
import os
import re
from typing import Dict, List, Optional

from . import _systemd as systemd
from ._discovery import processes
from ._files import Json
from ._probe_rules import network_variables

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


def service(name: str, offline: bool) -> Optional[Json]:
    """A unit, with when its process `started` and the proxy and trust variables in that process's `env`."""
    unit = systemd.find_on_disk(name) if offline else systemd.show_one(name)
    if not unit or unit["state"] == "not-found":
        return None
    process = processes.describe(unit["pid"]) if unit["pid"] else None
    env = network_variables(processes.environment(unit["pid"])) if process else {}
    return {**unit, "started": process and process["started"], "env": env}
