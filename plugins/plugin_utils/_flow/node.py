"""What the flow needs of a node. `_rollout/channel.py` provides it under Ansible."""

from __future__ import annotations

from typing import Protocol

from ...module_utils._protocol.observation import ObserveReply, ObserveRequest
from ...module_utils._protocol.transaction import ApplyRequest, Outcome
from .._core.catalogue import Code
from .._core.findings import Refusal


class Node(Protocol):
    """Both methods raise Refusal if the node gives no reply."""

    def observe(self, request: ObserveRequest) -> ObserveReply: ...

    def apply(self, request: ApplyRequest) -> Outcome: ...


class Unreachable(Refusal):
    def __init__(
        self, message: str = "Ansible could not connect to the node.", evidence: str = ""
    ) -> None:
        # Ansible censors its own message, along with the reply that it might hold.
        fix = "See why with `ansible NODE -b -m ping`, then run again."
        super().__init__(Code.NODE_UNREACHABLE, message, fix, evidence)
