"""The proof that pods reach the API server."""

import time
from typing import TYPE_CHECKING, List

from .._commands import in_parallel
from .._network import pods
from .failure import Failure

if TYPE_CHECKING:
    from .._protocol.network import PodNetworkCheck


def prove(check: "PodNetworkCheck") -> None:
    deadline = time.monotonic() + check["patience"]
    while True:
        errors = _connection_errors(check)
        if not errors:
            return
        if time.monotonic() > deadline:
            message = "Pods cannot reach the API server."
            raise Failure("pod-network", message, "; ".join(errors), fix=check["fix"])
        time.sleep(0.5)


def _connection_errors(check: "PodNetworkCheck") -> List[str]:
    # Pods are looked for afresh each time, since they come and go.
    sample = pods.find(check["ranges"], check["node_addresses"])
    attempts = in_parallel(lambda target: pods.attempt(sample, target), check["targets"])
    errors = []
    for target, attempt in zip(check["targets"], attempts):
        error = attempt["error"] if attempt else "no pod is left to try from"
        if error:
            errors.append(f"{target['address']} port {target['port']}: {error}")
    return errors
