"""A running daemon that does not do what its files say, for one registry."""

from __future__ import annotations

from .._core.catalogue import Code
from .._core.findings import Finding, Severity
from .._explain.evidence import excerpt
from . import remedies
from .pull_trace import PullTrace

_WRONG_SCHEME = (Code.HTTP_REGISTRY, Code.HTTPS_REGISTRY)


def contradiction(walk: PullTrace) -> Finding | None:
    runtime, name = walk.runtime, walk.lead.registry
    if not (runtime.daemon.is_ready and any(each.got_through for each in walk.attempts)):
        return None
    failure = walk.reach if walk.reach and not walk.reach["answered"] else None
    # A runtime reports one endpoint's error for all. So its error counts only if no endpoint gave us the same.
    code = (
        failure["code"]
        if failure and failure["code"] not in {each.result["code"] for each in walk.attempts}
        else None
    )
    is_pending = any(name in edit.registries for edit in runtime.pending_edits())
    is_older = runtime.refresh == "restart" and bool(runtime.files_newer_than_daemon("touched"))
    severity: Severity = "warning" if walk.lead.source == "suspect" else "error"
    evidence = walk.evidence + (
        f"\n{runtime.name} says: {excerpt(failure['error'], bool)}" if failure else ""
    )

    if is_pending or (
        code and (is_older or (runtime.refresh == "reload" and code in _WRONG_SCHEME))
    ):
        message = f"The settings for {name} are right, but {runtime.name} has not read them since they were edited."
    elif code == Code.UNTRUSTED_CA and walk.tried[-1].endpoint.verify:
        message = f"The node trusts the CA of {name}, but {runtime.name} loaded its CAs before that one was added."
        if runtime.refresh == "reload":
            return remedies.restart_by_hand(runtime).given_to(
                Finding(Code.STALE_DAEMON, severity, message, "", evidence)
            )
    elif code == Code.UNTRUSTED_CA:
        message = f"{runtime.name} verifies {name}, although its files now say not to."
    elif code:
        message = (
            f"{runtime.name} fails to reach {name}, although the node can with the same settings."
        )
        return Finding(Code(code), severity, message, "Its own words give the cause.", evidence)
    elif (
        failure
        and walk.works
        and walk.lead.source != "suspect"
        and runtime.files_newer_than_daemon()
        and is_older
    ):
        message = f"The settings for {name} are right, but {runtime.name} is older than they are."
        severity = "warning"
    else:
        return None
    remedy = remedies.refresh(runtime, name, walk.lead.image if walk.works else None)
    return remedy.given_to(Finding(Code.STALE_DAEMON, severity, message, evidence=evidence))
