"""Pasted errors that name no pull: each is checked against the node, and never just repeated."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...module_utils._files import Json
from .._core.findings import Finding
from .._core.fixes import command
from .._explain import layers
from .._explain.parsed_errors import ParsedError
from .._guards.probes import TRANSPORT_FAULTS, probe_finding
from .._planning.plan import Plan
from .._runtimes.containerd.planner import Containerd
from .._runtimes.interface.runtime import Runtime

PULL_FAULTS = (
    *TRANSPORT_FAULTS,
    "unauthorized",
    "rate-limited",
    "dns",
    "unreachable",
    "proxy",
)
_CONFIGURATION = ("cri-not-loaded", "containerd-config", "docker-config", "ignored-config", "stale-daemon")
# No look at a node confirms these, or clears them.
_NOT_ON_THE_NODE = ("pod-spec", *layers.CODES)
_HANDLER = re.compile(r'no runtime for "?([\w.-]{1,63})"? is configured')


def handshake(origin: str) -> Json:
    """With no variables, so with the trust that any program on the host has."""
    return {"type": "probe", "spec": {"url": origin, "handshake_only": True}, "env": {}}


def host_trust(plan: Plan, origin: str) -> Iterator[Finding]:
    result = plan.snapshot.ask(handshake(origin))[0]["result"]
    if result["code"] is None:
        message = f"The host trusts {origin}. A program that still does not was started before the CA was added."
        fix = "Restart that program. If it runs in a container or sets SSL_CERT_FILE, give it the CA there."
        yield Finding("trust-works", "note", message, fix, result["detail"])
        return
    finding = probe_finding(origin, result)
    if finding.code == "untrusted-ca":
        message = f"{finding.message} Add `-e nodemend_ca=FILE` to the command, then start the program again."
        yield Finding(finding.code, "error", message, command("fix_ca_trust", ca_endpoints=origin), finding.evidence)
    elif finding.code in ("certificate-name", "certificate-dates"):
        fix = "Reissue the certificate on the server. Trusting its CA will not help."
        yield Finding(finding.code, "error", finding.message, fix, finding.evidence)
    else:
        fix = "Check the address, and run this on the machine where the error appeared."
        yield Finding(finding.code, "error", finding.message, fix, finding.evidence)


def missing_handler(runtime: Runtime, seen: ParsedError) -> Iterator[Finding]:
    handler = _HANDLER.search(seen.fault.text)
    if not handler or not isinstance(runtime, Containerd) or handler[1] == "runc":
        return
    if not runtime.read(runtime.plan.before).config.get(("containerd", "runtimes", handler[1])):
        message = f"containerd has no runtime handler {handler[1]} among the settings that it reads."
        fix = "Define it beside the other CRI settings, or keep pods of that RuntimeClass off the node."
        yield Finding("containerd-config", "error", message, fix, runtime.layout.config)


def related_codes(code: str) -> tuple[str, ...]:
    """The findings that account for a pasted error."""
    if code in _CONFIGURATION:
        return (*_CONFIGURATION, "service-failed", "service-stopped")
    return (*PULL_FAULTS, "stale-daemon") if code in PULL_FAULTS else (code,)


def not_seen(seen: ParsedError) -> Iterator[Finding]:
    told = seen.told
    if told["code"] in _NOT_ON_THE_NODE:
        yield Finding(told["code"], "warning", told["message"], told["fix"], told["evidence"])
        return
    if told["code"] in PULL_FAULTS:
        message = (
            "The pasted error names no registry, and none that this node is set up for fails that way. "
            "It may be from ctr, which ignores the runtime's registry settings."
        )
        fix = "Diagnose again with nodemend_image set to the image that fails."
    else:
        message = f"Nothing on this node accounts for the pasted error now. It means: {told['message']}"
        fix = "" if "playbooks/diagnose.yml" in told["fix"] else told["fix"]
    yield Finding("not-reproduced", "note", message, fix, told["evidence"])


def not_understood() -> Iterator[Finding]:
    message = "The pasted text holds no error that nodemend knows, so the node was only audited."
    yield Finding("not-reproduced", "note", message, "Paste the whole event, or name the image with nodemend_image.")
