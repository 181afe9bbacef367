"""Reading `nodemend_microk8s_flags`. The change itself is MicroK8s's own, in its folder."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._core.findings import BadInput
from .._planning.requests import Change
from .._runtimes.microk8s.args_change import ENV_FILES, Microk8sArgs


def from_inventory(mapping: Mapping[str, Any]) -> list[Change]:
    """Return a change for each file: of its flags, or of its variables if it is an env file."""
    changes: list[Change] = []
    for service, values in mapping.items():
        if not isinstance(values, Mapping):
            message = f"nodemend_microk8s_flags.{str(service)[:60]} must be a mapping."
            fix = "Write each file's name, and below it `flag: value`, or `flag: null` to remove."
            raise BadInput(message, fix)
        if service in ENV_FILES:
            changes.append(Microk8sArgs(str(service), flags={}, absent=[], variables=values))
        else:
            changes.append(Microk8sArgs(str(service), flags=values, absent=[]))
    return changes
