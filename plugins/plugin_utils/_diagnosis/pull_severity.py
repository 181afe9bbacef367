"""How grave a failed pull is, by who asked about it."""

from __future__ import annotations

from .._core.catalogue import Code
from .._core.findings import Severity
from .pull_trace import PullTrace

# These failures are about one image or pod rather than the node.
ABOUT_THE_IMAGE = (Code.IMAGE_NOT_FOUND, Code.WRONG_PLATFORM, Code.UNAUTHORIZED)


def severity_of(trace: PullTrace, code: Code) -> Severity:
    target = trace.target
    if code == Code.UNAUTHORIZED and trace.needs_a_pods_login:
        # A pod may bring its own, and one has done so if the node has the image.
        return "warning" if target.is_asked and not trace.copy else "note"
    if target.is_asked or target.source == "inventory":
        return "error"
    if trace.copy:
        return "note"  # it has been pulled or loaded since
    if target.source == "journal" and trace.runtime.plan.settings.stuck_pods:
        return "note"  # no pod waits for it now
    is_reported = target.source == "journal" or code == target.reported
    if is_reported and code not in ABOUT_THE_IMAGE:
        return "error"
    return "warning"
