"""Rules about probes that the node and the controller must share."""

import os
import re
from typing import Dict, List

from ._files import Json

_NETWORK_VARIABLE = re.compile(r"(?i)(https?|no)_proxy$|SSL_CERT_(FILE|DIR)$")
_GO_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "armv6l": "arm", "armv7l": "arm", "i686": "386"}


def go_architecture() -> str:
    return _GO_ARCHITECTURES.get(os.uname().machine, os.uname().machine)


def network_variables(env: Dict[str, str]) -> Dict[str, str]:
    """The part of a runtime's environment that changes how it reaches a registry."""
    return {name: value for name, value in env.items() if value and _NETWORK_VARIABLE.match(name)}


def rejected_logins(check: Json, results: List[Json]) -> List[Json]:
    return [result for each, result in zip(check["probes"], results) if each["new_login"] and result["step"] == "login"]


def route_works(check: Json, results: List[Json]) -> bool:
    """One endpoint must work, unless there are others that cannot be probed; and no new login may be wrong."""
    some_work = check["open_ended"] or any(result["code"] is None for result in results)
    return some_work and not rejected_logins(check, results)
