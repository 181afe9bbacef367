"""Words for what a server presented in a TLS handshake, and for why it was rejected."""

from __future__ import annotations

import ipaddress
from datetime import datetime, timezone
from urllib.parse import urlsplit

from ...module_utils._protocol.probes import ProbeResult
from .catalogue import Code
from .certificates import Certificate, presented
from .findings import Refusal
from .wording import some_of

_MOST_NAMES_SHOWN = 10
_MOST_CERTIFICATES_SHOWN = 6
_CLOCK_SLACK = 60
_TIME_FORMAT = "%Y-%m-%d %H:%M UTC"


def explain_failure(result: ProbeResult) -> str:
    """Return a sentence on what is wrong with a failed probe's certificate, or else its detail."""
    try:
        chain = presented(result)
    except Refusal as missing_library:
        # A change may be under way by now, and its outcome must still be reported.
        return f"{result['detail']} {missing_library}"
    if not chain:
        return result["detail"]

    host = result["host"] or urlsplit(result["url"]).hostname or ""
    if result["code"] == Code.CERTIFICATE_NAME:
        return f"The certificate of {host} {_name_problem(chain[0], host)}."
    if result["code"] == Code.UNTRUSTED_CA:
        return f"The certificate of {host} {_issuer_problem(chain)}."
    if result["code"] == Code.CERTIFICATE_DATES:
        now = datetime.fromtimestamp(result["now"], timezone.utc)
        if blames_node_clock(result):
            server_time = datetime.fromtimestamp(result["server_time"], timezone.utc)
            return f"The node says {now:{_TIME_FORMAT}}, and {host} {server_time:{_TIME_FORMAT}}."
        return _date_problem(chain, host, now) or result["detail"]
    return result["detail"]


def blames_node_clock(result: ProbeResult) -> bool:
    """Return whether a chain that the node takes for out of date is valid by its server's clock."""
    if "server_time" not in result or abs(result["server_time"] - result["now"]) < _CLOCK_SLACK:
        return False
    try:
        chain = presented(result)
    except Refusal:
        return False
    server_time = datetime.fromtimestamp(result["server_time"], timezone.utc)
    node_time = datetime.fromtimestamp(result["now"], timezone.utc)
    return bool(_date_problem(chain, "", node_time)) and not _date_problem(chain, "", server_time)


def describe_chain(result: ProbeResult) -> str:
    """Return a line for each certificate that the server presented."""
    chain = presented(result)
    lines = [f"{result['url']} presents:"]
    for certificate in chain[:_MOST_CERTIFICATES_SHOWN]:
        lines.append(
            f"  {certificate.subject}, until {certificate.not_after:%Y-%m-%d}, "
            f"SHA-256 {certificate.fingerprint}"
        )
    if chain and not chain[-1].self_signed:
        lines.append(f"  It does not send the certificate of the issuer, {chain[-1].issuer}.")
    return "\n".join(lines)


def _name_problem(leaf: Certificate, host: str) -> str:
    names = leaf.dns_names + leaf.ip_addresses
    if not names:
        return (
            "has no subject alternative name (SAN), "
            f"and Go programs ignore the Common Name in {leaf.subject}"
        )
    listed = some_of(names, _MOST_NAMES_SHOWN)
    if not _is_ip_address(host):
        return f"is valid for {listed}, not for that name"
    if host in leaf.dns_names:
        return "lists that address as a DNS name, but connecting by address needs an IP SAN"
    return f"has no IP SAN for that address; it is valid for {listed}"


def _is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _issuer_problem(chain: list[Certificate]) -> str:
    leaf = chain[0]
    top = chain[-1]
    if leaf.self_signed:
        return (
            f"is self-signed ({leaf.subject}, SHA-256 {leaf.fingerprint}), "
            "and the node does not trust it"
        )
    if top.self_signed:
        return (
            f"comes from the CA {top.subject} (SHA-256 {top.fingerprint}), "
            "which the node does not trust"
        )
    return (
        f"(SHA-256 {leaf.fingerprint}) comes from the CA {top.issuer}, "
        "which the node does not trust and whose own certificate was not seen"
    )


def _date_problem(chain: list[Certificate], host: str, now: datetime) -> str | None:
    for certificate in chain:
        if certificate is chain[0]:
            culprit = f"The certificate of {host}"
        else:
            culprit = f"The CA {certificate.subject} in the chain of {host}"

        if now > certificate.not_after:
            return f"{culprit} expired on {certificate.not_after:{_TIME_FORMAT}}."
        if now < certificate.not_before:
            return (
                f"{culprit} is not valid until {certificate.not_before:{_TIME_FORMAT}}, "
                f"so the node's clock, which says {now:{_TIME_FORMAT}}, may be wrong."
            )
    return None
