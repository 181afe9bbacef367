"""What a Kubernetes distribution does in its own way."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft
from ..._planning.kubelet import Kubelet
from ..._planning.plan import Plan
from ..._planning.requests import Change


class Program(NamedTuple):
    path: str
    version: str | None


class OwnShim(ABC):
    """A shim inside a distribution, through which its kubelet uses a runtime that has no CRI."""

    @abstractmethod
    def pause_image(self, files: Draft) -> str | None: ...

    @abstractmethod
    def set_pause_image(self, image: str) -> None:
        """Edit `plan.files`, and ask for the restart."""


class Distribution(ABC):
    def __init__(self, plan: Plan, daemon: Daemon) -> None:
        self.plan = plan
        self.daemon = daemon

    @property
    def brings_runtime(self) -> bool:
        """It has not been told to use another runtime, or to run no pods at all."""
        return True

    def own_kubelet(self) -> Kubelet | None:
        """Return the kubelet that it brings along, which may be set to use another runtime."""
        return None

    def own_shim(self, kubelet: Kubelet) -> OwnShim | None:
        return None

    @abstractmethod
    def kubelet_flag_change(self, flags: Mapping[str, str], absent: Sequence[str]) -> Change:
        """Return the change that gives its kubelet these flags, or raise Refusal."""

    def kubelet_to_try_flags_on(self) -> Program | None:
        """Return a kubelet that can be asked whether it accepts the flags that were changed."""
        return None

    def _refuse_kubelet_flags(self, way_out: str) -> Refusal:
        message = f"{self.daemon.kind} starts its own kubelet, whose flags nodemend does not edit."
        return Refusal(Code.UNSUPPORTED, message, way_out)
