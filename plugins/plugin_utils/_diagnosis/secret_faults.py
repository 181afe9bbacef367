"""A pull that brings a pull secret, or lacks one. No change of the node mends a secret."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...module_utils._protocol.probes import ProbeResult, ProbeSpec
from ...module_utils._protocol.questions import ProbeQuestion
from .._core import names
from .._core.catalogue import Code
from .._core.findings import Finding, Severity
from .._core.fixes import RunPlaybook
from .._core.keyrings import Flaw, Keyring, Unusable
from .._core.route import Endpoint, own_url
from .._core.wording import some_of
from .._guards.probes import probe_finding
from .._planning.questions import probe_question
from .._runtimes.interface.unread_setting import UnreadSetting
from .pull_targets import PullTarget
from .pull_trace import PullTrace

_CREATE = "`kubectl create secret docker-registry`"
_FIXES: dict[Flaw, str] = {
    "missing": f"Make it in that namespace with {_CREATE}, or correct its name in the pod's spec.",
    "wrong-type": f"A secret's type cannot change. Delete it, and make it again with {_CREATE}.",
    "malformed": f"Make it again with {_CREATE}. It fails every pull of a pod that names it.",
    "other-host": "Make it again for the host and the port that the image's name has.",
    "empty": f"Make it again with {_CREATE}. The kubelet uses no credential helper and no token.",
}
_UNREADABLE: tuple[Flaw, ...] = ("missing", "wrong-type")  # to the kubelet, for any image
_OF_THE_NODE = "If the node's own login is meant to serve these pods, diagnose with nodemend_image."


def look_behind(target: PullTarget) -> ProbeQuestion:
    """Return the question for what an untrusted certificate hides. It is asked with no login."""
    spec = Endpoint(own_url(target.registry)).probe_spec(target.registry, target.image)
    return probe_question(spec, then={Code.UNTRUSTED_CA.value: _unverified(target)})


def _unverified(target: PullTarget) -> ProbeSpec:
    bare = Endpoint(own_url(target.registry), verify=False)
    return bare.probe_spec(target.registry, target.image)


def explained(
    trace: PullTrace, findings: Sequence[Finding], unread: Sequence[UnreadSetting]
) -> Iterator[Finding]:
    """Yield the findings of a pull, with its secrets as the cause where they are that."""
    keyring = trace.target.keyring
    if keyring is None:
        yield from findings
        return

    malformed = [_of_secret(each, "error") for each in keyring.with_flaw("malformed")]
    yield from malformed
    if trace.works or trace.probe_works or not trace.attempts:
        shown = [each for each in findings if not (malformed and each.code == Code.PULL_WORKS)]
        yield from (_with_secret_named(trace, keyring, each) for each in shown)
    elif _is_refused(trace):
        yield from _of_refusal(trace, keyring, findings, unread)
    else:
        # That note is about a look without any login.
        yield from (f for f in findings if (f.code, f.severity) != (Code.UNAUTHORIZED, "note"))
        yield from _of_hidden_pull(trace, keyring)


def _is_refused(trace: PullTrace) -> bool:
    culprit = trace.culprit
    is_certain = not (trace.daemon_gets_further or culprit.is_mirror)
    return culprit.code == Code.UNAUTHORIZED and is_certain


def _with_secret_named(trace: PullTrace, keyring: Keyring, finding: Finding) -> Finding:
    """A command that proves with the image needs the secret, as the trace did."""
    fix = finding.fix
    if finding.code == Code.PULL_WORKS and keyring.sources:
        used = f"The pull came with the pull secret {some_of(keyring.sources, 3)}."
        return replace(finding, message=f"{finding.message} {used}")
    if not isinstance(fix, RunPlaybook) or "image" not in fix.variables:
        return finding
    # Of several logins, it is not known which one worked. Without any, the proof is only weaker.
    if len(keyring.logins) != 1 or any(each.endpoint.more_logins for each in trace.attempts):
        return finding
    variables = {**fix.variables, "pull_secret": keyring.sources[0]}
    return replace(finding, fix=replace(fix, variables=variables))


def _of_refusal(
    trace: PullTrace, keyring: Keyring, findings: Sequence[Finding], unread: Sequence[UnreadSetting]
) -> Iterator[Finding]:
    registry = trace.target.registry
    result = trace.culprit.result
    has_meant_login = any(each.is_login and each.covers(registry) for each in unread)
    has_node_login = not keyring.logins and not result.get("lacks_login")
    if result.get("is_doubtful"):
        message = f"{registry} turns the pull down, and not as a registry does for a wrong login."
        fix = "Check the pod's secret, and whether a front end or a proxy admits this node."
        yield Finding(Code.UNAUTHORIZED, "error", message, fix, _evidence(trace))
        yield from (_of_secret(each, "warning") for each in keyring.with_flaw(*_UNREADABLE))
        return
    if not keyring.names_secrets:
        is_misplaced = any(each.code == Code.MISPLACED_IMAGE for each in findings)
        if has_node_login or has_meant_login or is_misplaced:
            yield from findings  # these pods rely on the node
        else:
            yield _lacks_secret(trace.target, _evidence(trace))
        return

    yield from (each for each in findings if _is_beside_the_refusal(each))
    not_read = keyring.with_flaw("unread")
    if not_read:
        message = f"Whether {trace.target.subject} can be pulled is not known. {not_read[0]}"
        fix = "Diagnose with the cluster, and with credentials that may get the pods' secrets."
        yield Finding(Code.NOT_CHECKED, "note", message, fix, trace.evidence)
        yield from (_of_secret(each, "warning") for each in keyring.with_flaw(*_UNREADABLE))
        return
    if keyring.logins:
        message = f"{registry} refuses the login in the pull secret {some_of(keyring.sources, 3)}."
        fix = (
            "Correct its user name and password, or let that account pull the repository. "
            "Many registries answer the same for a repository that does not exist."
        )
        yield Finding(Code.PULL_SECRET, "error", message, fix, _evidence(trace))
    yield from _of_unusable(keyring, _evidence(trace))
    if result.get("failed_providers"):
        message = f"The kubelet's credential provider gives no login for {registry} either."
        fix = (
            f"Mend {some_of(result['failed_providers'])} on the node, by its words in the evidence."
        )
        yield Finding(Code.UNAUTHORIZED, "error", message, fix, trace.evidence)
    elif has_node_login:
        message = f"The node's own login for {registry} does not help either."
        yield Finding(Code.UNAUTHORIZED, "note", message, _OF_THE_NODE, trace.evidence)


def _is_beside_the_refusal(finding: Finding) -> bool:
    return finding.code not in (Code.UNAUTHORIZED, Code.IGNORED_CONFIG, Code.MISPLACED_IMAGE)


def _of_hidden_pull(trace: PullTrace, keyring: Keyring) -> Iterator[Finding]:
    """Yield what will still be wrong with the pod once its node is mended."""
    target = trace.target
    if trace.got_through:
        return
    behind = _result_behind(trace)
    if behind is None or behind["code"] not in (None, Code.UNAUTHORIZED, Code.IMAGE_NOT_FOUND):
        yield from (_of_secret(each, "warning") for each in keyring.with_flaw(*_UNREADABLE))
        return
    evidence = f"{target.image}: asked with no login and no verification, {behind['detail']}"
    has_node_login = any(
        each.endpoint.login or each.endpoint.more_logins for each in trace.attempts
    )
    has_login = keyring.logins or has_node_login or keyring.with_flaw("unread")
    if behind.get("lacks_login") and keyring.logins:
        message = (
            f"The pull secret {some_of(keyring.sources, 3)} was not tried, "
            f"since the node has no safe way to send it to {target.registry} yet."
        )
        yield Finding(Code.NOT_CHECKED, "note", message)
    elif behind.get("lacks_login") and not has_login:
        yield from _of_unusable(keyring, evidence)
        if not keyring.names_secrets:
            yield _lacks_secret(target, evidence)
    elif behind["code"] == Code.IMAGE_NOT_FOUND and behind is not trace.culprit.over_http:
        may_hide_it = has_login and behind.get("got_token")  # from those who have no login
        if not (may_hide_it or behind.get("is_doubtful")):
            yield replace(probe_finding(target.registry, behind), evidence=evidence)


def _result_behind(trace: PullTrace) -> ProbeResult | None:
    culprit = trace.culprit
    if any(attempt.is_mirror for attempt in trace.attempts):
        return None  # a mirror may have what the registry lacks or refuses
    if culprit.code == Code.HTTP_REGISTRY:
        return culprit.over_http
    runtime = trace.runtime
    return runtime.plan.snapshot.probed(_unverified(trace.target), runtime.network_environment)


def _of_unusable(keyring: Keyring, evidence: str) -> Iterator[Finding]:
    """Beside a secret that has a login, one for another registry is no fault."""
    flaws: tuple[Flaw, ...] = ("missing", "wrong-type", "empty")
    for unusable in keyring.with_flaw(*flaws, *(() if keyring.logins else ("other-host",))):
        yield _of_secret(unusable, "error", evidence)


def _of_secret(unusable: Unusable, severity: Severity, evidence: str = "") -> Finding:
    return Finding(Code.PULL_SECRET, severity, str(unusable), _FIXES[unusable.flaw], evidence)


def _lacks_secret(target: PullTarget, evidence: str) -> Finding:
    if str(target.image).startswith(f"{names.DOCKER_HUB}/library/"):
        message = "A bare name means one of Docker Hub's own images, and it has none by this one."
        fix = "Put the registry in the image's name."
        return Finding(Code.IMAGE_NOT_FOUND, "error", message, fix, evidence)
    message = f"{target.registry} wants a login, and a pod names no pull secret."
    fix = (
        f"Make one with {_CREATE}, and list it in the imagePullSecrets of the pod or of its "
        "service account. Many registries answer the same for a repository that does not exist."
    )
    return Finding(Code.PULL_SECRET, "error", message, fix, evidence)


def _evidence(trace: PullTrace) -> str:
    return f"{trace.target.image}: {trace.evidence}\n{trace.daemon_words}".strip()
