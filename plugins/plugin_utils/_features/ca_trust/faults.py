"""Why a handshake fails in spite of a CA, in words that say whose fault it is."""

from __future__ import annotations

import base64
import re
from collections.abc import Sequence
from datetime import datetime, timezone

from ....module_utils._files import Json
from ....module_utils._probe import x509
from ....module_utils._probe.address import Address
from ..._core.catalogue import Code
from ..._core.certificates import Certificate, describe_chain, explain, presented
from ..._core.findings import Refusal

_MOMENT = "%Y-%m-%d %H:%M UTC"
_SUBORDINATE = re.compile(r"(?i)intermediate|issuing|subordinate|\bsub[ -]?ca\b")
_ORGANISATION = re.compile(r"(?:^|,)O=((?:\\.|[^,])+)")
_SEND_CHAIN = "Have the server send its intermediate CA too, or add that to `ca`."
_NOT_YET_UP = "For a server that is not up yet, add `-e nodemend_prove=false` (`prove`)."
_OTHER_FAULTS = {
    Code.DNS: ("has a name that the node cannot resolve", Code.DNS.advice),
    Code.HTTP_REGISTRY: (
        "speaks plain HTTP, so no CA is involved",
        "Check the port, or use an http:// URL.",
    ),
    Code.PROXY: (
        "cannot be reached through the service's proxy",
        "Check the proxy variables of its unit, and NO_PROXY.",
    ),
}


def refusal(result: Json, given: Sequence[Certificate], controller_time: datetime) -> Refusal:
    url, code, chain = result["url"], result["code"], presented(result)
    if chain and code in (Code.CERTIFICATE_NAME, Code.CLIENT_CERTIFICATE):
        message = f"No CA can help: the certificate of {url} is not for that name."
        fix = "Reissue it with a subject alternative name (SAN) for this name or address, or use one that it has."
        return Refusal(
            Code.CERTIFICATE_NAME, message, fix, explain({**result, "code": Code.CERTIFICATE_NAME})
        )
    if chain and code == Code.CERTIFICATE_DATES:
        return _dates(result, _path(chain, given), controller_time)
    if chain and code == Code.UNTRUSTED_CA:
        return _issuer(result, _path(chain, given)[-1], given)
    problem, fix = _OTHER_FAULTS.get(
        code, ("completes no TLS handshake", f"Check the server. {_NOT_YET_UP}")
    )
    return Refusal(Code(code), f"{url} {problem}.", fix, result["detail"])


def has_right_name(result: Json) -> bool:
    try:
        return x509.Certificate(base64.b64decode(result["certificates"][0])).covers(
            Address(result["url"])
        )
    except (IndexError, ValueError):
        return False


def _path(chain: list[Certificate], given: Sequence[Certificate]) -> list[Certificate]:
    """From the leaf towards the root, by name, as far as the certificates in hand go."""
    path, pool = chain[:1], [*chain[1:], *given]
    while not path[-1].self_signed:
        issuer = next(
            (each for each in pool if each.subject == path[-1].issuer and each not in path), None
        )
        if issuer is None:
            break
        path.append(issuer)
    return path


def _dates(result: Json, path: list[Certificate], now: datetime) -> Refusal:
    url, node_time = result["url"], datetime.fromtimestamp(result["now"], timezone.utc)
    for each in path:
        which = f"the certificate of {url}" if each is path[0] else f"a CA in the chain of {url}"
        if now > each.not_after:
            evidence = f"{each.subject} expired on {each.not_after:{_MOMENT}}."
            return Refusal(
                Code.CERTIFICATE_DATES,
                f"No CA can help: {which} has expired.",
                "Renew it.",
                evidence,
            )
        if max(now, node_time) < each.not_before:
            evidence = f"{each.subject} is valid from {each.not_before:{_MOMENT}}."
            fix = "Wait, or reissue it on a machine whose clock is right."
            return Refusal(
                Code.CERTIFICATE_DATES, f"No CA can help: {which} is not valid yet.", fix, evidence
            )
    if all(each.not_before <= node_time <= each.not_after for each in path):
        return Refusal(
            Code.CERTIFICATE_DATES,
            f"The chain of {url} is out of date.",
            "Renew its CA.",
            result["detail"],
        )
    message = f"No CA can help: the node's clock is wrong, so it takes the valid certificate of {url} for out of date."
    evidence = f"The node says {node_time:{_MOMENT}}, and the controller {now:{_MOMENT}}."
    return Refusal(
        Code.NODE_CLOCK, message, "Set the node's clock; `timedatectl` shows its state.", evidence
    )


def _issuer(result: Json, top: Certificate, given: Sequence[Certificate]) -> Refusal:
    url = result["url"]
    evidence = f"{describe_chain(result)}\nGiven: {'; '.join(each.subject for each in given[:5])}."
    wrong = f"The given CA did not issue the certificate of {url}."
    if top in given:
        message = (
            f"The given CA has the name of the issuer of {url}, but did not sign its certificate."
        )
        return Refusal(
            Code.UNTRUSTED_CA,
            message,
            "The CA may have been made anew. Get its current certificate.",
            evidence,
        )
    if top.self_signed:
        return Refusal(Code.UNTRUSTED_CA, wrong, "Give the root that its chain ends in.", evidence)
    if _seems_subordinate(top.issuer, given):
        message = f"The chain of {url} is incomplete: the CA that issued it seems to be an intermediate, and is not sent."
        return Refusal(Code.INCOMPLETE_CHAIN, message, _SEND_CHAIN, evidence)
    fix = f"Give the issuer that is named above. If that is itself under your CA, the chain is incomplete. {_SEND_CHAIN}"
    return Refusal(Code.UNTRUSTED_CA, wrong, fix, evidence)


def _seems_subordinate(issuer: str, given: Sequence[Certificate]) -> bool:
    """Of a certificate that nobody sent, only the name is known."""
    if _SUBORDINATE.search(issuer):
        return True
    organisations = {name for each in given for name in _ORGANISATION.findall(each.subject)}
    return "root" not in issuer.lower() and bool(organisations & {*_ORGANISATION.findall(issuer)})
