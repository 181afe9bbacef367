"""MicroK8s's answers to diagnosis: containerd's, and a few of its own."""

from __future__ import annotations

from collections.abc import Iterator

from ..containerd.audit.audit import ContainerdAudit
from ..interface.audit import FileCheck, Lookalike
from .planner import Microk8s
from .snap import ARGS


class Microk8sAudit(ContainerdAudit[Microk8s]):
    def file_checks(self) -> list[FileCheck]:
        hand_edits = FileCheck("the runtime's files", self.runtime.hand_edit_warnings)
        return [hand_edits, *super().file_checks()]

    def lookalike_files(self, name: str) -> Iterator[Lookalike]:
        yield from super().lookalike_files(name)
        # Its first releases ran Docker.
        yield Lookalike(f"{ARGS}/docker-daemon.json", self.file_for(name))

    def where_to_set_proxy(self) -> str:
        return f"in {ARGS}/containerd-env"
