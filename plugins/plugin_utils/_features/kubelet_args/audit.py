"""What diagnosis finds wrong with the kubelet's flags."""

from __future__ import annotations

from collections.abc import Iterator

from ..._core.catalogue import Code
from ..._core.findings import Finding
from ..._planning import services
from ..._planning.kubelet import Kubelet
from ..._planning.plan import Plan


def audit_kubelet(plan: Plan, kubelet: Kubelet) -> Iterator[Finding]:
    daemon = kubelet.daemon
    if daemon.kind != "kubelet":
        return  # a distribution runs it, with no unit of its own
    yield from services.broken_continuations(plan.before, daemon)

    pending_flags = services.pending_flags(plan.before, daemon)
    if pending_flags:
        message = (
            "The kubelet runs with other flags than its files now give it, "
            "and its next start takes those up."
        )
        fix = (
            "Undo the edit, or run "
            f"`systemctl daemon-reload && systemctl restart {daemon.id}` on the node."
        )
        evidence = ", ".join(f"--{name}" for name in pending_flags)
        yield Finding(Code.STALE_DAEMON, "warning", message, fix, evidence)
