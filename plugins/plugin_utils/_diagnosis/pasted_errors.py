"""Pasted errors that name no pull. Each is checked against the node, and never just repeated."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.fixes import Fix, RunPlaybook
from .._explain import layers
from .._explain.daemon_logs import REJECTED_SETTINGS, START_FAULTS
from .._explain.fault import Fault
from .._guards.probes import TRANSPORT_FAULTS
from .._runtimes.interface.runtime import Runtime
from .audits import audit_of
from .rehearsal import with_rehearsed_fix

PULL_FAULTS = (
    *TRANSPORT_FAULTS,
    Code.UNAUTHORIZED,
    Code.RATE_LIMITED,
    Code.DNS,
    Code.UNREACHABLE,
    Code.PROXY,
)
NOT_UNDERSTOOD = Finding(
    Code.NOT_REPRODUCED,
    "note",
    "The pasted text holds no error that nodemend knows, so the node was only audited.",
    "Paste the whole event, or name the image with nodemend_image.",
)
_CONFIGURATION_FAULTS = (*REJECTED_SETTINGS, Code.IGNORED_CONFIG, Code.STALE_DAEMON)
# No look at a node confirms these, or clears them.
_NOT_ON_THE_NODE = (Code.POD_SPEC, *layers.CODES)
_MISSING_HANDLER = re.compile(r'no runtime for "?([\w.-]{1,63})"? is configured')


def missing_handler(runtime: Runtime, fault: Fault) -> Iterable[Finding]:
    handler = _MISSING_HANDLER.search(fault.text)
    if not handler:
        return ()
    findings = audit_of(runtime).missing_handler(handler[1])
    return [with_rehearsed_fix(runtime.plan, finding) for finding in findings]


def related_codes(code: Code) -> tuple[Code, ...]:
    """Return the codes of the findings that would account for a pasted error."""
    if code in _CONFIGURATION_FAULTS:
        return (*_CONFIGURATION_FAULTS, *START_FAULTS)
    if code in (Code.SERVICE_FAILED, Code.KUBELET_FLAG):
        return (Code.SERVICE_FAILED, Code.KUBELET_FLAG, Code.KUBELET_CONFIG)
    if code in PULL_FAULTS:
        return (*PULL_FAULTS, Code.STALE_DAEMON)
    if code == Code.POD_NETWORK:
        return (code, Code.PROXY)  # a network plugin inherits the runtime's proxy
    return (code,)


def unaccounted(fault: Fault, *, is_still_logged: bool) -> Finding:
    """Return what to say of a pasted error that nothing on the node accounts for."""
    if is_still_logged and fault.severity == "error":
        message = f"The node still logs the reported error. {fault.message}"
        return Finding(fault.code, "error", message, _fix_besides_diagnosing(fault), fault.evidence)
    if fault.code in _NOT_ON_THE_NODE:
        return Finding(fault.code, "warning", fault.message, fault.fix, fault.evidence)

    fix: Fix
    if fault.code in PULL_FAULTS:
        message = (
            "The reported error names no registry, and none that this node is set up for fails "
            "that way. It may be from ctr, which ignores the runtime's registry settings."
        )
        fix = "Diagnose again with nodemend_image set to the image that fails."
    else:
        message = (
            f"Nothing on this node accounts for the reported error now. It means: {fault.message}"
        )
        fix = _fix_besides_diagnosing(fault)
    return Finding(Code.NOT_REPRODUCED, "note", message, fix, fault.evidence)


def _fix_besides_diagnosing(fault: Fault) -> Fix:
    if isinstance(fault.fix, RunPlaybook):
        return "" if fault.fix.playbook == "diagnose" else fault.fix
    if fault.from_ctr or fault.code == Code.PULL_FAILED:
        return ""
    return fault.fix
