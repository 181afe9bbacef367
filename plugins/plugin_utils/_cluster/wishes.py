"""What a run is to read of a cluster's pods and secrets."""

from __future__ import annotations

from dataclasses import dataclass

from .workloads import Scope


@dataclass(frozen=True)
class PodWishes:
    pull_secret: str | None = None
    scope: Scope | None = None  # None if no pod is read
    may_go_without: bool = False  # being forbidden to read the pods is only a note
    is_for_mend: bool = False  # it needs only their secrets
