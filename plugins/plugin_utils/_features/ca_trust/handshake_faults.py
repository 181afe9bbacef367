"""Whether a handshake fails in spite of a CA and why, in words that say whose fault it is."""

from __future__ import annotations

import base64
import re
from collections.abc import Sequence
from datetime import datetime, timezone

from ....module_utils._probe import x509
from ....module_utils._probe.address import Address
from ....module_utils._protocol.probes import ProbeResult
from ..._core import handshakes
from ..._core.catalogue import Code
from ..._core.certificates import Certificate, presented
from ..._core.findings import Refusal
from ..._core.handshakes import describe_chain

_MOMENT = "%Y-%m-%d %H:%M UTC"
_MOST_SUBJECTS_SHOWN = 5
_SUBORDINATE = re.compile(r"(?i)intermediate|issuing|subordinate|\bsub[ -]?ca\b")
_ORGANISATION = re.compile(r"(?:^|,)O=((?:\\.|[^,])+)")
_SEND_CHAIN = "Have the server send its intermediate CA too, or add that to `ca`."


def is_verified(result: ProbeResult) -> bool:
    if result["code"] == Code.CLIENT_CERTIFICATE:
        # A server that goes on to ask who we are has passed our check of its chain. Under TLS 1.2
        # its name has not been checked yet.
        return _has_right_name(result)
    return result["code"] is None


def refusal_for(
    result: ProbeResult, given: Sequence[Certificate], controller_time: datetime
) -> Refusal:
    """Explain a handshake that is not verified, though it trusted the `given` certificates."""
    code = Code(result["code"])
    chain = presented(result)
    if chain and code in (Code.CERTIFICATE_NAME, Code.CLIENT_CERTIFICATE):
        return _name_fault(result)
    if chain and code == Code.CERTIFICATE_DATES:
        return _date_fault(result, _path_to_root(chain, given), controller_time)
    if chain and code == Code.UNTRUSTED_CA:
        return _issuer_fault(result, _path_to_root(chain, given)[-1], given)
    return _connection_fault(result, code)


def _has_right_name(result: ProbeResult) -> bool:
    if not result["certificates"]:
        return False
    try:
        leaf = x509.Certificate(base64.b64decode(result["certificates"][0]))
        return leaf.covers(Address(result["url"]))
    except (IndexError, ValueError):
        return False


def _path_to_root(chain: list[Certificate], given: Sequence[Certificate]) -> list[Certificate]:
    """Go from the leaf towards the root, by name, as far as the certificates in hand allow."""
    path = [chain[0]]
    candidates = [*chain[1:], *given]
    while not path[-1].self_signed:
        issuer = _next_in_path(path, candidates)
        if issuer is None:
            break
        path.append(issuer)
    return path


def _next_in_path(path: list[Certificate], candidates: list[Certificate]) -> Certificate | None:
    for candidate in candidates:
        if candidate.subject == path[-1].issuer and candidate not in path:
            return candidate
    return None


def _connection_fault(result: ProbeResult, code: Code) -> Refusal:
    if code == Code.DNS:
        problem = code.of_server
        fix = code.advice
    elif code == Code.HTTP_REGISTRY:
        problem = "speaks plain HTTP, so no CA is involved"
        fix = "Check the port, or use an http:// URL."
    elif code == Code.PROXY:
        problem = "cannot be reached through the service's proxy"
        fix = "Check the proxy variables of its unit, and NO_PROXY."
    else:
        problem = "completes no TLS handshake"
        fix = (
            "Check the server. "
            "For a server that is not up yet, add `-e nodemend_prove=false` (`prove`)."
        )
    return Refusal(code, f"{result['url']} {problem}.", fix, result["detail"])


def _name_fault(result: ProbeResult) -> Refusal:
    message = f"No CA can help: the certificate of {result['url']} is not for that name."
    fix = (
        "Reissue it with a subject alternative name (SAN) for this name or address, "
        "or use one that it has."
    )
    evidence = handshakes.explain_failure({**result, "code": Code.CERTIFICATE_NAME.value})
    return Refusal(Code.CERTIFICATE_NAME, message, fix, evidence)


def _date_fault(result: ProbeResult, path: list[Certificate], controller_time: datetime) -> Refusal:
    url = result["url"]
    node_time = datetime.fromtimestamp(result["now"], timezone.utc)
    for certificate in path:
        culprit = f"a CA in the chain of {url}"
        if certificate is path[0]:
            culprit = f"the certificate of {url}"
        if controller_time > certificate.not_after:
            message = f"No CA can help: {culprit} has expired."
            evidence = f"{certificate.subject} expired on {certificate.not_after:{_MOMENT}}."
            return Refusal(Code.CERTIFICATE_DATES, message, "Renew it.", evidence)
        if max(controller_time, node_time) < certificate.not_before:
            message = f"No CA can help: {culprit} is not valid yet."
            fix = "Wait, or reissue it on a machine whose clock is right."
            evidence = f"{certificate.subject} is valid from {certificate.not_before:{_MOMENT}}."
            return Refusal(Code.CERTIFICATE_DATES, message, fix, evidence)

    if all(certificate.not_before <= node_time <= certificate.not_after for certificate in path):
        # The fault is in a CA that is not among those in hand.
        message = f"The chain of {url} is out of date."
        return Refusal(Code.CERTIFICATE_DATES, message, "Renew its CA.", result["detail"])

    message = (
        "No CA can help: the node's clock is wrong, "
        f"so it takes the valid certificate of {url} for out of date."
    )
    fix = "Set the node's clock; `timedatectl` shows its state."
    evidence = (
        f"The node says {node_time:{_MOMENT}}, and the controller {controller_time:{_MOMENT}}."
    )
    return Refusal(Code.NODE_CLOCK, message, fix, evidence)


def _issuer_fault(result: ProbeResult, top: Certificate, given: Sequence[Certificate]) -> Refusal:
    """Explain an untrusted chain. `top` is the last certificate on its path to a root."""
    url = result["url"]
    subjects = "; ".join(ca.subject for ca in given[:_MOST_SUBJECTS_SHOWN])
    evidence = f"{describe_chain(result)}\nGiven: {subjects}."

    if top in given:
        message = (
            f"The given CA has the name of the issuer of {url}, but did not sign its certificate."
        )
        fix = "The CA may have been made anew. Get its current certificate."
        return Refusal(Code.UNTRUSTED_CA, message, fix, evidence)
    if not top.self_signed and _seems_subordinate(top.issuer, given):
        message = (
            f"The chain of {url} is incomplete: "
            "the CA that issued it seems to be an intermediate, and is not sent."
        )
        return Refusal(Code.INCOMPLETE_CHAIN, message, _SEND_CHAIN, evidence)

    message = f"The given CA did not issue the certificate of {url}."
    if top.self_signed:
        fix = "Give the root that its chain ends in."
    else:
        fix = (
            "Give the issuer that is named above. "
            f"If that is itself under your CA, the chain is incomplete. {_SEND_CHAIN}"
        )
    return Refusal(Code.UNTRUSTED_CA, message, fix, evidence)


def _seems_subordinate(issuer: str, given: Sequence[Certificate]) -> bool:
    """Guess from its name, which is all that is known of it, whether a CA is under a given one."""
    if _SUBORDINATE.search(issuer):
        return True
    if "root" in issuer.lower():
        return False
    organisations = set(_ORGANISATION.findall(issuer))
    return any(organisations.intersection(_ORGANISATION.findall(ca.subject)) for ca in given)
