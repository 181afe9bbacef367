"""Reading `nodemend_microk8s_flags`. The change itself is MicroK8s's own, in its folder."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._core.findings import BadInput
from .._planning.requests import Change
from .._runtimes.microk8s.args_change import ENV_FILES, Microk8sArgs


def from_inventory(mapping: Mapping[str, Any]) -> list[Change]:
    """`nodemend_microk8s_flags`: each file's flags, or its variables if it is an env file."""
    requests: list[Change] = []
    for service, values in mapping.items():
        if not isinstance(values, Mapping):
            message = f"nodemend_microk8s_flags.{str(service)[:60]} must be a mapping."
            raise BadInput(
                message,
                "Write each file's name, and below it `flag: value`, or `flag: null` to remove.",
            )
        flags, variables = ({}, values) if service in ENV_FILES else (values, None)
        requests.append(Microk8sArgs(str(service), flags, [], variables))
    return requests
