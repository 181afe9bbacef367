"""A pull that was reported to fail after the manifest, which is where a walk ends."""

from __future__ import annotations

from .._core.catalogue import Code
from .._core.findings import Finding, Severity
from .._explain.layers import CODES
from .._guards.probes import probe_finding
from .pull_trace import PullTrace

_LASTING = (Code.DISK_FULL, Code.IMAGE_FORMAT, Code.CORRUPT_LAYER)


def late_failure(walk: PullTrace) -> Finding | None:
    """For a walk that works."""
    lead, fault, store = walk.lead, walk.lead.late_fault, walk.layer_store
    if not fault or (walk.copy and not lead.is_asked):
        return None
    if store:
        if not store["code"] or store["step"] not in ("dns", "tcp", "tls", "proxy"):
            return None
        found = probe_finding(
            f"{lead.registry} keeps its layers on {fault.layer_store}, which", store
        )
        fix = "Let the node reach and trust that server too, or turn off the registry's redirects to its storage."
        return Finding(found.code, "error", found.message, fix, f"{lead.subject}: {found.evidence}")
    code, message, fix = fault.cause or fault.code, fault.message, fault.fix
    if code not in CODES:
        message = f"{lead.registry} answers, but the pull failed later, while it fetched layers."
        fix = "Check the registry's storage, and any proxy or firewall on the way. Layers may come from another host."
    message += " Only a real pull shows whether that is still so."
    # On a healthy node too, a connection breaks now and then, or a pod is deleted during its pull.
    may_have_passed = lead.source == "journal" and code not in _LASTING
    severity: Severity = "note" if may_have_passed else "warning"
    return Finding(fault.code, severity, message, fix, f"{lead.subject}: {fault.evidence}")
