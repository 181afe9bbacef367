"""Pasted errors that name no pull: each is checked against the node, and never just repeated."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.fixes import RunPlaybook
from .._explain import layers
from .._explain.fault import Fault
from .._explain.parsed_errors import ParsedError
from .._guards.probes import TRANSPORT_FAULTS
from .._runtimes.interface.runtime import Runtime
from .audits import audit_of

PULL_FAULTS = (
    *TRANSPORT_FAULTS,
    Code.UNAUTHORIZED,
    Code.RATE_LIMITED,
    Code.DNS,
    Code.UNREACHABLE,
    Code.PROXY,
)
_CONFIGURATION = (
    Code.CRI_NOT_LOADED,
    Code.CONTAINERD_CONFIG,
    Code.DOCKER_CONFIG,
    Code.IGNORED_CONFIG,
    Code.STALE_DAEMON,
)
# No look at a node confirms these, or clears them.
_NOT_ON_THE_NODE = (Code.POD_SPEC, *layers.CODES)
_HANDLER = re.compile(r'no runtime for "?([\w.-]{1,63})"? is configured')


def missing_handler(runtime: Runtime, seen: ParsedError) -> Iterator[Finding]:
    handler = _HANDLER.search(seen.fault.text)
    if handler:
        yield from audit_of(runtime).missing_handler(handler[1])


def related_codes(code: str) -> tuple[str, ...]:
    """The findings that account for a pasted error."""
    if code in _CONFIGURATION:
        return (*_CONFIGURATION, Code.SERVICE_FAILED, Code.SERVICE_STOPPED)
    return (*PULL_FAULTS, Code.STALE_DAEMON) if code in PULL_FAULTS else (code,)


def not_seen(seen: ParsedError) -> Iterator[Finding]:
    told = seen.told
    if told["code"] in _NOT_ON_THE_NODE:
        yield Finding(
            Code(told["code"]), "warning", told["message"], seen.fault.fix, told["evidence"]
        )
        return
    if told["code"] in PULL_FAULTS:
        message = (
            "The pasted error names no registry, and none that this node is set up for fails that way. "
            "It may be from ctr, which ignores the runtime's registry settings."
        )
        fix = "Diagnose again with nodemend_image set to the image that fails."
    else:
        message = (
            f"Nothing on this node accounts for the pasted error now. It means: {told['message']}"
        )
        fix = "" if _only_says_to_diagnose(seen.fault) else seen.fault.fix
    yield Finding(Code.NOT_REPRODUCED, "note", message, fix, told["evidence"])


def not_understood() -> Iterator[Finding]:
    message = "The pasted text holds no error that nodemend knows, so the node was only audited."
    yield Finding(
        Code.NOT_REPRODUCED,
        "note",
        message,
        "Paste the whole event, or name the image with nodemend_image.",
    )


def _only_says_to_diagnose(fault: Fault) -> bool:
    if isinstance(fault.fix, RunPlaybook):
        return fault.fix.playbook == "diagnose"
    return fault.from_ctr or fault.code == Code.PULL_FAILED
