"""Certificates as plain values, whether people supply them or servers send them.

`cryptography` is imported where it is used: it is slow to load, and most runs need no certificate.
"""

from __future__ import annotations

import base64
import hashlib
import re
import warnings
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from ...module_utils._protocol.probes import ProbeResult
from . import certificate_files, libraries
from .findings import BadInput

if TYPE_CHECKING:
    from cryptography import x509
    from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

# A heading such as "SHA256 Fingerprint=", and the separators between digits.
_FINGERPRINT_DECORATION = re.compile(
    r"(?i)^(sha-?(1|256))?\s*(fingerprint)?\s*[:=]?\s*(0x)?|[\s:-]"
)
_SHA1_DIGITS = 40


@dataclass(frozen=True)
class Certificate:
    subject: str
    issuer: str
    dns_names: tuple[str, ...]
    ip_addresses: tuple[str, ...]
    not_before: datetime  # in UTC
    not_after: datetime  # in UTC
    is_ca: bool
    self_signed: bool  # it names itself as its issuer
    fingerprint: str
    pem: str


def fingerprint(der: bytes) -> str:
    return hashlib.sha256(der).digest().hex(":").upper()


def hex_digits(fingerprint: str) -> str:
    return fingerprint.replace(":", "").lower()


def read_fingerprint(text: str, what: str) -> str:
    """Read a SHA-256 fingerprint as OpenSSL, a browser or sha256sum prints it."""
    digits = _FINGERPRINT_DECORATION.sub("", text.strip())
    if re.fullmatch(r"[0-9A-Fa-f]{64}", digits):
        return bytes.fromhex(digits).hex(":").upper()

    fix = "Give the 64 hexadecimal digits of `openssl x509 -noout -fingerprint -sha256 -in ca.pem`."
    if len(digits) == _SHA1_DIGITS:
        raise BadInput(f"{what} is a SHA-1 fingerprint, which can be forged.", fix)
    raise BadInput(f"{what} is not a SHA-256 fingerprint.", fix)


def read_certificates(source: bytes, what: str) -> str:
    """Return canonical PEM for the certificates that an operator gave as the option `what`."""
    certificate_files.refuse_private_key(source, what)
    certificate_files.refuse_trust_settings(source, what)
    certificates = certificate_files.load_certificates(source, what)
    return "".join(_summarise(certificate).pem for certificate in certificates)


def read_client_pair(cert: bytes, key: bytes, what: str) -> tuple[str, str]:
    """Return canonical PEM for a chain and for its key. One file may be given for both."""
    libraries.require("cryptography")
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    chain_label = f"The certificate of {what}"
    certificate_files.refuse_trust_settings(cert, chain_label)
    chain = certificate_files.load_certificates(cert, chain_label)
    private_key = certificate_files.load_private_key(key, f"The key of {what}")

    # TLS wants the key's own certificate first.
    chain.sort(key=lambda certificate: _is_for_key(certificate, private_key), reverse=True)
    if not _is_for_key(chain[0], private_key):
        subject = _summarise(chain[0]).subject
        raise BadInput(
            f"The key of {what} does not belong to its certificate ({subject}).",
            "Give the key that this certificate was issued for.",
        )

    chain_pem = "".join(_summarise(certificate).pem for certificate in chain)
    key_pem = private_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    return chain_pem, key_pem.decode()


def certificates_in(pem_or_der: bytes) -> list[Certificate]:
    """Return the certificates in a file. As in Go, blocks of other kinds are skipped."""
    certificates = certificate_files.load_certificates(pem_or_der, "The certificate")
    return [_summarise(certificate) for certificate in certificates]


def are_same(pem: str, other: str) -> bool:
    """Return whether two texts hold the same certificates, in any order."""
    return set(certificates_in(pem.encode())) == set(certificates_in(other.encode()))


def presented(result: ProbeResult) -> list[Certificate]:
    """Return the chain that a probe saw, leaf first, or nothing if any of it cannot be read."""
    chain = []
    for encoded in result["certificates"]:
        certificate = certificate_files.parse_certificate(base64.b64decode(encoded), is_pem=False)
        if certificate is None:
            return []
        chain.append(_summarise(certificate))
    return chain


def is_issued_by(certificate: Certificate, issuer: Certificate) -> bool:
    from cryptography import x509
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm

    if certificate.issuer != issuer.subject:
        return False
    try:
        signer = x509.load_pem_x509_certificate(issuer.pem.encode())
        x509.load_pem_x509_certificate(certificate.pem.encode()).verify_directly_issued_by(signer)
    except (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm):
        return False
    return True


def _is_for_key(certificate: x509.Certificate, private_key: PrivateKeyTypes) -> bool:
    from cryptography.exceptions import UnsupportedAlgorithm

    try:
        return certificate.public_key() == private_key.public_key()
    except (ValueError, UnsupportedAlgorithm):
        return False


def _summarise(certificate: x509.Certificate) -> Certificate:
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding

    dns_names = []
    ip_addresses = []
    is_ca = False
    for extension in certificate.extensions:
        value = extension.value
        if isinstance(value, x509.SubjectAlternativeName):
            dns_names = value.get_values_for_type(x509.DNSName)
            ip_addresses = value.get_values_for_type(x509.IPAddress)
        elif isinstance(value, x509.BasicConstraints):
            is_ca = value.ca

    with warnings.catch_warnings():
        # A name that breaks a rule of the standard, such as a long country code, draws a warning.
        warnings.simplefilter("ignore")
        subject = certificate.subject
        issuer = certificate.issuer

    return Certificate(
        subject=_printable(subject.rfc4514_string()),
        issuer=_printable(issuer.rfc4514_string()),
        dns_names=tuple(_printable(name) for name in dns_names),
        ip_addresses=tuple(str(address) for address in ip_addresses),
        not_before=certificate.not_valid_before_utc,
        not_after=certificate.not_valid_after_utc,
        is_ca=is_ca,
        self_signed=subject == issuer,
        fingerprint=fingerprint(certificate.public_bytes(Encoding.DER)),
        pem=certificate.public_bytes(Encoding.PEM).decode(),
    )


def _printable(text: str) -> str:
    """Replace control characters, since a server chooses these names and they reach a terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
