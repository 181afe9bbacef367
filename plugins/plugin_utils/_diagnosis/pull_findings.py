"""From a walk to its cause: the registry, a setting that is not in force, or a daemon that is behind its files."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .._core import names
from .._core.catalogue import Code
from .._core.findings import Finding, Severity
from .._core.fixes import RunPlaybook
from .._core.route import Endpoint, own_url
from .._guards.probes import probe_finding
from .._runtimes.interface.unread_setting import UnreadSetting
from . import expiry, remedies
from .audits import audit_of
from .ineffective_settings import near_misses
from .layers import late_failure
from .pull_trace import NEEDS_A_SETTING, Attempt, PullTrace
from .remedies import Remedy
from .stale_daemon import contradiction

# Failures that are about one image or pod rather than the node.
_ABOUT_THE_IMAGE = (Code.IMAGE_NOT_FOUND, Code.WRONG_PLATFORM, Code.UNAUTHORIZED)
# Also service.namespace, where the namespace could not be a top-level domain.
_SERVICE_NAME = re.compile(
    r"\.svc(?:\.|:|$)|\.cluster\.local(?::|$)|^[\w-]+\.(?:default|\w+(?:-\w+)+)(?::|$)"
)
_OFFICIAL_IMAGES = f"{names.DOCKER_HUB}/library/"
ADD_LOGIN = "add nodemend_username and nodemend_password to the command, with `-e @FILE`."


def judge(walk: PullTrace, strays: Sequence[UnreadSetting]) -> Iterator[Finding]:
    lead = walk.lead
    if not walk.attempts:
        message = f"{walk.runtime.name} has no endpoint that it may pull {lead.registry} from."
        if lead.source != "suspect":
            yield Finding(
                Code.UNREACHABLE,
                "error",
                message,
                "Check whether its settings block that registry.",
            )
        return
    if behind := contradiction(walk):
        yield behind
        if walk.works:
            return
    if walk.works:
        yield from _working(walk)
        return
    culprit = walk.culprit
    if (
        walk.reach
        and walk.reach["answered"]
        and not any(each.got_through for each in walk.attempts)
    ):
        yield _ahead_of_its_files(walk, culprit)
    elif (
        lead.source != "suspect" or culprit.code in NEEDS_A_SETTING or culprit.code == lead.reported
    ):
        yield from _failing(walk, culprit, [each for each in strays if each.covers(lead.registry)])


def _severity(walk: PullTrace, code: str | None) -> Severity:
    if walk.lead.is_asked:
        return "error"
    if walk.copy:
        return "note"  # it has been pulled or loaded since
    is_reported = walk.lead.source == "journal" or code == walk.lead.reported
    return "error" if is_reported and code not in _ABOUT_THE_IMAGE else "warning"


def _ahead_of_its_files(walk: PullTrace, culprit: Attempt) -> Finding:
    runtime, name = walk.runtime, walk.lead.registry
    if runtime.pending_edits() or (
        runtime.refresh == "restart" and runtime.files_newer_than_daemon()
    ):
        message = f"{runtime.name} reaches {name} only with settings that its files no longer have. A restart ends that."
        _advice, remedy = _remedy(walk, culprit)
        return remedy.given_to(
            Finding(Code.STALE_DAEMON, "warning", message, evidence=walk.evidence)
        )
    message = f"{runtime.name} reaches {name} by a way that its files do not show, so the image was not looked up."
    return Finding(Code.NOT_CHECKED, "note", message, evidence=walk.evidence)


def _working(walk: PullTrace) -> Iterator[Finding]:
    lead, runtime, last = walk.lead, walk.runtime, walk.tried[-1]
    if lead.source == "suspect":
        return
    yield from _skipped_mirrors(walk, last)
    yield from expiry.of_server(last.endpoint.host, last.result)
    if late := late_failure(walk):
        yield late
    if late or not lead.is_asked:
        return
    has_settings = [each.endpoint for each in walk.attempts] != [Endpoint(own_url(lead.registry))]
    hosts_flag = "Check with `crictl pull` or a pod. ctr needs `--hosts-dir` or `--plain-http`."
    if lead.from_ctr and has_settings:
        message = f"The error is ctr's own: it ignores the registry settings with which {runtime.name} serves the kubelet."
        yield Finding(Code.IGNORED_CONFIG, "note", message, hosts_flag, walk.evidence)
    elif lead.reported == Code.RATE_LIMITED:
        message = f"{lead.registry} has been limiting pulls. A look-up is not counted, so it may still be."
        yield Finding(Code.RATE_LIMITED, "warning", message, _rate_advice(walk), walk.evidence)
    else:
        message = f"{runtime.name} {'can pull' if lead.image else 'reaches'} {lead.subject}."
        if lead.reported == Code.UNAUTHORIZED:
            message += " If a pod is still refused, its own imagePullSecrets are wrong."
        elif lead.reported == Code.PULL_FAILED:
            message += " Only its manifest was asked for, and the error shows no known cause: paste the first failure."
        elif has_settings and runtime.engine.has_ctr:
            message += " ctr may still fail, since it ignores the settings that make this work."
        if runtime.daemon.is_ready and not any(
            each.endpoint.missing_files for each in walk.attempts
        ):
            yield Finding(Code.PULL_WORKS, "note", message, evidence=walk.evidence)


def _skipped_mirrors(walk: PullTrace, decisive: Attempt) -> Iterator[Finding]:
    for each in walk.tried:
        if each.is_mirror and each.code and each.endpoint.host != decisive.endpoint.host:
            finding = probe_finding(_subject(walk, each), {**each.result, "code": each.code})
            severity: Severity = (
                "note" if each.code == Code.IMAGE_NOT_FOUND or walk.copy else "warning"
            )
            fix = "Pulls go on to the next endpoint. Mend the mirror, or take it off the list."
            yield Finding(finding.code, severity, finding.message, fix, str(each))
            if each.code == Code.IMAGE_NOT_FOUND:
                causes = audit_of(walk.runtime).wrong_paths(walk.lead.registry, each.endpoint)
                yield from (replace(cause.finding, severity="warning") for cause in causes)


def _subject(walk: PullTrace, attempt: Attempt) -> str:
    name = walk.lead.registry
    subject = f"The mirror {attempt.endpoint.host} of {name}" if attempt.is_mirror else name
    return (
        f"{subject} answers, but sends the node on to a server that"
        if attempt.was_sent_on
        else subject
    )


def _failing(walk: PullTrace, culprit: Attempt, strays: list[UnreadSetting]) -> Iterator[Finding]:
    lead, code = walk.lead, Code(culprit.code)
    severity = _severity(walk, code)
    advice, remedy = _remedy(walk, culprit)
    own_best = max(
        (each for each in walk.tried if not each.is_mirror),
        key=lambda each: each.got_through,
        default=None,
    )
    is_routing = own_best is not None and own_best.code in (
        *NEEDS_A_SETTING,
        Code.DNS,
        Code.UNREACHABLE,
        Code.RATE_LIMITED,
    )
    causes = [
        each for each in strays if (code == Code.UNAUTHORIZED if each.is_login else is_routing)
    ]
    causes += near_misses(walk.runtime, lead.registry, culprit)
    if code != Code.HTTP_REGISTRY and (
        mending := next((each for each in causes if isinstance(each.fix, RunPlaybook)), None)
    ):
        advice, remedy = "", Remedy(mending.fix, mending.disruptions)
    if decisive := next((each for each in causes if each.is_decisive), None):
        advice, remedy = "", Remedy(decisive.fix, decisive.disruptions)
    problem = probe_finding(_subject(walk, culprit), {**culprit.result, "code": code}).message
    explained = "A setting that is meant for it has no effect." if causes else ""
    message = " ".join(filter(None, [problem, explained, advice]))
    evidence = f"{lead.image}: {walk.evidence}" if lead.image else walk.evidence
    yield remedy.given_to(Finding(code, severity, message, evidence=evidence))
    for cause in causes:
        is_mended = remedy.is_command and not cause.is_login
        yield replace(cause.finding, severity=severity, fix=remedy.fix if is_mended else cause.fix)
    if (
        code == Code.HTTP_REGISTRY
        and culprit.over_http
        and culprit.over_http["code"] in _ABOUT_THE_IMAGE
    ):
        also = probe_finding(f"Over plain HTTP, {lead.registry} also", culprit.over_http)
        is_sure = also.code != Code.UNAUTHORIZED  # it was asked without any login
        yield replace(also, severity=_severity(walk, also.code) if is_sure else "note")
    yield from _skipped_mirrors(walk, culprit)


def _remedy(walk: PullTrace, culprit: Attempt) -> tuple[str, Remedy]:
    """What else to say about a failure, and its way out."""
    runtime, lead, code = walk.runtime, walk.lead, culprit.code
    usual = Remedy(probe_finding("", {**culprit.result, "code": code}).fix)
    if code == Code.PROXY:
        return _proxy_remedy(walk, culprit, usual)
    if code == Code.IMAGE_NOT_FOUND and any(
        each.code == Code.HTTP_REGISTRY for each in walk.attempts
    ):
        return (
            "The runtime then tries HTTPS and may report only that error, but its settings are right.",
            usual,
        )
    if culprit.was_sent_on and code in (Code.DNS, Code.UNREACHABLE):
        fix = "Correct the address that the registry announces (Harbor's external URL), or let the node reach it."
        return "That is its token service or a redirect.", Remedy(fix)
    if code == Code.DNS and _SERVICE_NAME.search(culprit.endpoint.host):
        fix = "Name the image by a node port or an ingress, or give this name a mirror that the node can reach."
        return (
            "It looks like a Service's name, which only pods resolve: pulls use the node's DNS.",
            Remedy(fix),
        )
    if code == Code.RATE_LIMITED:
        return "", Remedy(_rate_advice(walk))
    if culprit.is_mirror:
        fix = f"Correct that mirror's url, ca or login under {lead.registry} in nodemend_registries, and run `apply`."
        return "", Remedy(fix) if code in (*NEEDS_A_SETTING, Code.UNAUTHORIZED) else usual
    image = lead.image if lead.is_asked else None
    if code == Code.HTTP_REGISTRY:
        is_provable = culprit.over_http is not None and culprit.over_http["code"] is None
        caution = "The fix lets its login travel in clear text." if culprit.endpoint.login else ""
        return caution, remedies.set_transport(
            runtime, lead.registry, "http", image if is_provable else None
        )
    if code in (Code.HTTPS_REGISTRY, Code.UNTRUSTED_CA):
        when = "If its CA is a private one, add" if code == Code.HTTPS_REGISTRY else "Add"
        advice = f"{_about_its_ca(culprit.endpoint)} {when} `-e nodemend_ca=FILE` to the command.".strip()
        return advice, remedies.set_transport(runtime, lead.registry, "https")
    if (
        culprit.result["status"] == 401
        and str(lead.image).startswith(_OFFICIAL_IMAGES)
        and not culprit.endpoint.login
    ):
        fix = "Put the registry in the image's name, or import it on each node and set imagePullPolicy: IfNotPresent."
        return (
            "A bare name means one of Docker Hub's own images, and it has none by this one.",
            Remedy(fix),
        )
    if code == Code.UNAUTHORIZED and lead.image:
        has_login = culprit.endpoint.login is not None
        advice = (
            f"The node's login is wrong, or the repository does not exist. To replace the login, {ADD_LOGIN}"
            if has_login
            else f"The node has no login for it, so a pod needs imagePullSecrets. To give the node one, {ADD_LOGIN}"
        )
        return advice, remedies.add_login(runtime, lead.image)
    return "", usual


def _about_its_ca(endpoint: Endpoint) -> str:
    if endpoint.missing_files:
        return "Its settings name a certificate file that does not exist."
    return (
        "The node has another CA for it, or the chain lacks an intermediate." if endpoint.ca else ""
    )


def _proxy_remedy(walk: PullTrace, culprit: Attempt, usual: Remedy) -> tuple[str, Remedy]:
    direct = culprit.without_proxy
    if not direct or direct["code"] in (Code.DNS, Code.UNREACHABLE):
        return "", usual
    host, unit = names.split_port(culprit.endpoint.host)[0], walk.runtime.daemon.id
    fix = f"Add {host} to NO_PROXY where `systemctl cat {unit}` shows it set, then reload systemd and restart that unit."
    return (
        "It answers without the proxy, but is not in the daemon's NO_PROXY. A shell's does not count.",
        Remedy(fix),
    )


def _rate_advice(walk: PullTrace) -> str:
    if any(each.endpoint.login for each in walk.attempts):
        return "Wait for the limit to reset, or give the registry a caching mirror in nodemend_registries."
    return "The node pulls with no login. Give the registry one, or a caching mirror, in nodemend_registries."
