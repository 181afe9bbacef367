"""Certificates as people supply them, and what is wrong with the ones that servers send.

`cryptography` is imported where it is used: it is slow to load, and most runs need no certificate.
"""

from __future__ import annotations

import base64
import codecs
import hashlib
import ipaddress
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ...module_utils._files import Json
from .catalogue import Code
from .findings import BadInput

if TYPE_CHECKING:
    from cryptography import x509

_SIZE_LIMIT = 1024 * 1024
_BEGIN = re.compile(r"-----BEGIN ([A-Z0-9 ]{1,40})-----")
_CERTIFICATE_LABELS = ("CERTIFICATE", "X509 CERTIFICATE", "TRUSTED CERTIFICATE")
_GIVE_CERTIFICATE = "Give a certificate in PEM (-----BEGIN CERTIFICATE-----) or DER form."
_MOST_NAMES_SHOWN = 10


@dataclass(frozen=True)
class Certificate:
    """Times are in UTC. `self_signed` means that it names itself as its issuer."""

    subject: str
    issuer: str
    dns_names: tuple[str, ...]
    ip_addresses: tuple[str, ...]
    not_before: datetime
    not_after: datetime
    is_ca: bool
    self_signed: bool
    fingerprint: str
    pem: str


def fingerprint(der: bytes) -> str:
    return hashlib.sha256(der).digest().hex(":").upper()


def hex_digits(fingerprint: str) -> str:
    return fingerprint.replace(":", "").lower()


def read_fingerprint(text: str, what: str) -> str:
    """A SHA-256 fingerprint as OpenSSL, a browser or sha256sum prints it."""
    digits = re.sub(
        r"(?i)^(sha-?(1|256))?\s*(fingerprint)?\s*[:=]?\s*(0x)?|[\s:-]", "", text.strip()
    )
    if not re.fullmatch(r"[0-9A-Fa-f]{64}", digits):
        problem = (
            "is a SHA-1 fingerprint, which can be forged"
            if len(digits) == 40
            else "is not a SHA-256 fingerprint"
        )
        fix = "Give the 64 hexadecimal digits of `openssl x509 -noout -fingerprint -sha256 -in ca.pem`."
        raise BadInput(f"{what} {problem}.", fix)
    return bytes.fromhex(digits).hex(":").upper()


def read_certificates(source: bytes, what: str) -> str:
    """Canonical PEM for every certificate in `source`, in order and without repeats. `what` names it in messages."""
    if any(label.endswith("PRIVATE KEY") for label, _body in _blocks(source, what)):
        raise BadInput(
            f"{what} holds a private key, which must not be copied to nodes as a certificate.",
            "Give only the certificate: the blocks that start with -----BEGIN CERTIFICATE-----.",
        )
    return "".join(certificate.pem for certificate in _certificates(source, what))


def describe(pem_or_der: bytes) -> list[Certificate]:
    return _certificates(pem_or_der, "The certificate")


def presented(result: dict[str, Any]) -> list[Certificate]:
    """The chain in a probe's result, leaf first; or nothing if any of it cannot be read."""
    try:
        return [_summarise(base64.b64decode(der)) for der in result.get("certificates") or []]
    except ValueError:
        return []


def read_client_pair(cert: bytes, key: bytes, what: str) -> tuple[str, str]:
    """Canonical PEM for the chain and for its key. One file that holds both may be given for each."""
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization as formats

    chain = _certificates(cert, f"The certificate of {what}")
    private_key = _private_key(key, f"The key of {what}")
    public_form = (formats.Encoding.DER, formats.PublicFormat.SubjectPublicKeyInfo)
    public_key = private_key.public_key().public_bytes(*public_form)

    def matches(certificate: Certificate) -> bool:
        der = _decode(_blocks(certificate.pem.encode(), what)[0][1])
        try:
            return bool(_load(der).public_key().public_bytes(*public_form) == public_key)
        except (ValueError, UnsupportedAlgorithm):
            return False

    chain.sort(key=matches, reverse=True)  # TLS wants the key's own certificate first.
    if not matches(chain[0]):
        raise BadInput(
            f"The key of {what} does not belong to its certificate ({chain[0].subject}).",
            "Give the key that this certificate was issued for.",
        )
    key_pem = private_key.private_bytes(
        formats.Encoding.PEM, formats.PrivateFormat.PKCS8, formats.NoEncryption()
    )
    return "".join(certificate.pem for certificate in chain), key_pem.decode()


def explain(result: dict[str, Any]) -> str:
    """One sentence on what is wrong with the certificate in a failed probe's result; else the probe's own detail."""
    detail = str(result.get("detail", ""))
    chain = presented(result)
    if not chain:
        return detail
    host = result.get("host") or urlsplit(result["url"]).hostname or ""
    if result["code"] == Code.CERTIFICATE_NAME:
        return f"The certificate of {host} {_name_problem(chain[0], host)}."
    if result["code"] == Code.UNTRUSTED_CA:
        return f"The certificate of {host} {_issuer_problem(chain)}."
    if result["code"] == Code.CERTIFICATE_DATES:
        return (
            _date_problem(chain, host, datetime.fromtimestamp(result["now"], timezone.utc))
            or detail
        )
    return detail


def _name_problem(leaf: Certificate, host: str) -> str:
    names = leaf.dns_names + leaf.ip_addresses
    if not names:
        return f"has no subject alternative name (SAN), and Go programs ignore the Common Name in {leaf.subject}"
    listed = ", ".join(names[:_MOST_NAMES_SHOWN])
    if len(names) > _MOST_NAMES_SHOWN:
        listed += f" and {len(names) - _MOST_NAMES_SHOWN} more"
    with suppress(ValueError):
        ipaddress.ip_address(host)
        if host in leaf.dns_names:
            return "lists that address as a DNS name, but connecting by address needs an IP SAN"
        return f"has no IP SAN for that address; it is valid for {listed}"
    return f"is valid for {listed}, not for that name"


def _issuer_problem(chain: list[Certificate]) -> str:
    leaf, top = chain[0], chain[-1]
    if leaf.self_signed:
        return f"is self-signed ({leaf.subject}, SHA-256 {leaf.fingerprint}), and the node does not trust it"
    if top.self_signed:
        return f"comes from the CA {top.subject} (SHA-256 {top.fingerprint}), which the node does not trust"
    return (
        f"(SHA-256 {leaf.fingerprint}) comes from the CA {top.issuer}, "
        "which the node does not trust and whose own certificate was not seen"
    )


def _date_problem(chain: list[Certificate], host: str, now: datetime) -> str:
    moment = "%Y-%m-%d %H:%M UTC"
    for certificate in chain:
        which = (
            "The certificate"
            if certificate is chain[0]
            else f"The CA {certificate.subject} in the chain"
        )
        if now > certificate.not_after:
            return f"{which} of {host} expired on {certificate.not_after:{moment}}."
        if now < certificate.not_before:
            return (
                f"{which} of {host} is not valid until {certificate.not_before:{moment}}, "
                f"so the node's clock, which says {now:{moment}}, may be wrong."
            )
    return ""


def _blocks(source: bytes, what: str) -> list[tuple[str, str]]:
    """The label and body of each PEM block, however an editor or a form has treated the text."""
    if len(source) > _SIZE_LIMIT:
        raise BadInput(
            f"{what} is larger than 1 MiB.", "Give only the certificates that are needed."
        )
    wide = source.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = re.sub(r"\\[nr]", "\n", source.decode("utf-16" if wide else "utf-8", "replace"))
    _before, *parts = _BEGIN.split(text)
    blocks = []
    for label, rest in zip(parts[::2], parts[1::2], strict=True):
        body, end, _after = rest.partition(f"-----END {label}-----")
        if not end:
            raise BadInput(
                f"{what} is cut short: a {label} block has no END line.",
                "Copy the whole text again.",
            )
        blocks.append((label, body))
    return blocks


def _decode(body: str) -> bytes:
    return base64.b64decode("".join(body.split()), validate=True)


def _without_trust_settings(der: bytes) -> bytes:
    """OpenSSL's TRUSTED CERTIFICATE is a certificate followed by settings. Go skips such a block."""
    digits = int.from_bytes(der[1:2], "big") & 0x7F
    return der[: 2 + digits + int.from_bytes(der[2 : 2 + digits], "big")]


def _certificates(source: bytes, what: str) -> list[Certificate]:
    blocks = _blocks(source, what)
    if not blocks:
        try:
            return [_summarise(source)]
        except ValueError:
            problem = "is not a certificate" if source.strip() else "is empty"
            raise BadInput(f"{what} {problem}.", _GIVE_CERTIFICATE) from None
    certificates = []
    for number, (label, body) in enumerate(blocks, 1):
        if label not in _CERTIFICATE_LABELS:
            continue
        try:
            der = _decode(body)
            certificates.append(
                _summarise(_without_trust_settings(der) if label.startswith("TRUSTED") else der)
            )
        except ValueError:
            raise BadInput(
                f"{what} is damaged: block {number} cannot be read.", "Copy the whole text again."
            ) from None
    if not certificates:
        label = blocks[0][0]
        fix = (
            "Convert it with `openssl pkcs7 -print_certs -in FILE`."
            if label == "PKCS7"
            else _GIVE_CERTIFICATE
        )
        raise BadInput(f"{what} holds a {label} block, but no certificate.", fix)
    return list(dict.fromkeys(certificates))


def _private_key(source: bytes, what: str) -> Any:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.serialization import load_der_private_key

    bodies = [body for label, body in _blocks(source, what) if label.endswith("PRIVATE KEY")]
    encrypted = BadInput(
        f"{what} is encrypted, and a runtime cannot ask for its passphrase.",
        "Decrypt it with `openssl pkey -in FILE`, and keep the result in Ansible Vault.",
    )
    if bodies and "Proc-Type:" in bodies[0]:
        raise encrypted
    try:
        return load_der_private_key(_decode(bodies[0]) if bodies else source, None)
    except TypeError:
        raise encrypted from None
    except (ValueError, UnsupportedAlgorithm):
        raise BadInput(
            f"{what} is not a private key.", "Give an RSA, ECDSA or Ed25519 key, as PEM or DER."
        ) from None


def _load(der: bytes) -> x509.Certificate:
    from cryptography import x509

    return x509.load_der_x509_certificate(der)


def _summarise(der: bytes) -> Certificate:
    """Raises ValueError for what is not a certificate."""
    from cryptography import x509

    with warnings.catch_warnings():
        # Public roots with a serial number of zero, and the naive times that old releases alone offer, both warn.
        warnings.simplefilter("ignore")
        try:
            certificate = _load(der)
            extensions = {
                type(extension.value): extension.value for extension in certificate.extensions
            }
            subject, issuer = certificate.subject, certificate.issuer
            not_before, not_after = (
                getattr(certificate, f"{name}_utc", None)
                or getattr(certificate, name).replace(tzinfo=timezone.utc)
                for name in ("not_valid_before", "not_valid_after")
            )
        except Exception as error:  # cryptography's parse errors share no base class.
            raise ValueError("not a certificate") from error
    names: Any = extensions.get(x509.SubjectAlternativeName, ())
    lines = re.findall(".{1,64}", base64.b64encode(der).decode())
    return Certificate(
        subject=_printable(subject.rfc4514_string()),
        issuer=_printable(issuer.rfc4514_string()),
        dns_names=tuple(_printable(name.value) for name in names if isinstance(name, x509.DNSName)),
        ip_addresses=tuple(str(name.value) for name in names if isinstance(name, x509.IPAddress)),
        not_before=not_before,
        not_after=not_after,
        is_ca=getattr(extensions.get(x509.BasicConstraints), "ca", False),
        self_signed=subject == issuer,
        fingerprint=fingerprint(der),
        pem="\n".join(["-----BEGIN CERTIFICATE-----", *lines, "-----END CERTIFICATE-----", ""]),
    )


def _printable(text: str) -> str:
    """A server chooses these names, and they reach a terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def describe_chain(result: Json) -> str:
    chain = presented(result)
    lines = [f"{result['url']} presents:"]
    lines += [
        f"  {each.subject}, until {each.not_after:%Y-%m-%d}, SHA-256 {each.fingerprint}"
        for each in chain[:6]
    ]
    if chain and not chain[-1].self_signed:
        lines.append(f"  It does not send the certificate of the issuer, {chain[-1].issuer}.")
    return "\n".join(lines)
