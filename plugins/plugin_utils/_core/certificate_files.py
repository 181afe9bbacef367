"""Loading certificates and keys from PEM or DER, with errors that name what is wrong with a file.

`cryptography` is imported where it is used: it is slow to load, and most runs need no certificate.
In each function, `what` names the file in messages.
"""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ...module_utils import _limits as limits
from . import libraries
from .findings import BadInput, require_within

if TYPE_CHECKING:
    from cryptography import x509
    from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes

_BEGIN_LINE = re.compile(r"-----BEGIN ([A-Z0-9 ]{1,40})-----")
_BEGIN_IN_UTF16 = b"-\0B\0E\0G\0I\0N"  # in either byte order
_PKCS7_IDENTIFIER = bytes.fromhex("06092a864886f70d010702")  # signedData, in DER
# Windows gives a PKCS #7 bundle the first of these labels, too.
_CERTIFICATE_LABELS = ("CERTIFICATE", "X509 CERTIFICATE", "PKCS7")
# cryptography parses these only when they are asked for.
_LAZY_PARTS = ("subject", "issuer", "extensions", "not_valid_before_utc", "not_valid_after_utc")
_GIVE_CERTIFICATE = "Give a certificate in PEM (-----BEGIN CERTIFICATE-----) or DER form."
_COPY_AGAIN = "Copy the whole text again."


@dataclass(frozen=True)
class _Block:
    label: str
    body: str = field(repr=False)

    @property
    def is_private_key(self) -> bool:
        return self.label.endswith("PRIVATE KEY")

    @property
    def pem(self) -> bytes:
        # YAML and forms fold, indent or double the lines of pasted text.
        lines = self.body.split()
        begin = f"-----BEGIN {self.label}-----"
        end = f"-----END {self.label}-----"
        return "\n".join([begin, *lines, end]).encode()


def refuse_private_key(source: bytes, what: str) -> None:
    if any(block.is_private_key for block in _blocks(source, what)):
        raise BadInput(
            f"{what} holds a private key, which must not be copied to nodes as a certificate.",
            "Give only the certificate: the blocks that start with -----BEGIN CERTIFICATE-----.",
        )


def refuse_trust_settings(source: bytes, what: str) -> None:
    """Refuse OpenSSL's own form of a certificate, which Go and cryptography silently skip."""
    if any(block.label == "TRUSTED CERTIFICATE" for block in _blocks(source, what)):
        raise BadInput(
            f"{what} holds a TRUSTED CERTIFICATE block, which container runtimes do not read.",
            "Convert each such block with `openssl x509 -in FILE`.",
        )


def load_certificates(source: bytes, what: str) -> list[x509.Certificate]:
    """Return every certificate in the file, in order and without repeats."""
    blocks = _blocks(source, what)
    if not blocks:
        certificates = _certificates_in(source, source, is_pem=False)
        if certificates:
            return list(dict.fromkeys(certificates))
        if not source.strip():
            raise BadInput(f"{what} is empty.", _GIVE_CERTIFICATE)
        if _PKCS7_IDENTIFIER in source:
            message = f"{what} is a PKCS #7 bundle (.p7b) that is damaged, or has no certificate."
            raise BadInput(message, "Export it again.")
        raise BadInput(f"{what} is not a certificate.", _GIVE_CERTIFICATE)

    certificates = []
    for number, block in enumerate(blocks, 1):
        if block.label not in _CERTIFICATE_LABELS:
            continue
        in_block = _certificates_in(block.pem, replace(block, label="PKCS7").pem, is_pem=True)
        if not in_block:
            raise BadInput(f"{what} is damaged: block {number} cannot be read.", _COPY_AGAIN)
        certificates += in_block

    if not certificates:
        message = f"{what} holds a {blocks[0].label} block, but no certificate."
        raise BadInput(message, _GIVE_CERTIFICATE)
    return list(dict.fromkeys(certificates))


def _certificates_in(as_one: bytes, as_bundle: bytes, *, is_pem: bool) -> list[x509.Certificate]:
    certificate = parse_certificate(as_one, is_pem=is_pem)
    return [certificate] if certificate else _bundled_in(as_bundle, is_pem=is_pem)


def _bundled_in(encoded: bytes, *, is_pem: bool) -> list[x509.Certificate]:
    """Return the certificates of a PKCS #7 bundle, or none if any of them cannot be read."""
    from cryptography.hazmat.primitives.serialization import pkcs7

    load = pkcs7.load_pem_pkcs7_certificates if is_pem else pkcs7.load_der_pkcs7_certificates
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Windows does not sort the certificates, as DER would
        try:
            return [_fully_parsed(certificate) for certificate in load(encoded)]
        except Exception:  # cryptography's parse errors share no base class.
            return []


def _fully_parsed(certificate: x509.Certificate) -> x509.Certificate:
    for part in _LAZY_PARTS:
        getattr(certificate, part)
    return certificate


def parse_certificate(encoded: bytes, *, is_pem: bool) -> x509.Certificate | None:
    """Return one certificate, or None if a part of it that we use cannot be read."""
    libraries.require("cryptography")
    from cryptography import x509

    load = x509.load_pem_x509_certificate if is_pem else x509.load_der_x509_certificate
    with warnings.catch_warnings():
        # Some public roots have a serial number of zero, which draws a warning.
        warnings.simplefilter("ignore")
        try:
            return _fully_parsed(load(encoded))
        except Exception:  # cryptography's parse errors share no base class.
            return None


def load_private_key(source: bytes, what: str) -> PrivateKeyTypes:
    """Return the first private key in the file."""
    libraries.require("cryptography")
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization

    encrypted = BadInput(
        f"{what} is encrypted, and a runtime cannot ask for its passphrase.",
        "Decrypt it with `openssl pkey -in FILE`, and keep the result in Ansible Vault.",
    )
    key_blocks = [block for block in _blocks(source, what) if block.is_private_key]
    if key_blocks and "Proc-Type:" in key_blocks[0].body:
        raise encrypted
    try:
        if key_blocks:
            return serialization.load_pem_private_key(key_blocks[0].pem, password=None)
        return serialization.load_der_private_key(source, password=None)
    except TypeError:
        raise encrypted from None
    except (ValueError, UnsupportedAlgorithm):
        fix = "Give an RSA, ECDSA or Ed25519 key, as PEM or DER."
        raise BadInput(f"{what} is not a private key.", fix) from None


def _blocks(source: bytes, what: str) -> list[_Block]:
    """Return the file's PEM blocks. A DER file has none.

    Given a whole file, cryptography would skip a private key or a block that is cut short without
    a word, and would not say which block is damaged.
    """
    require_within(limits.TEXT, len(source), what, "Give only the certificates that are needed.")
    if _BEGIN_IN_UTF16 in source:
        fix = "Save it as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8 FILE`."
        raise BadInput(f"{what} is saved as UTF-16.", fix)

    _preamble, *parts = _BEGIN_LINE.split(source.decode(errors="replace"))
    blocks = []
    for label, following_text in zip(parts[::2], parts[1::2], strict=True):
        body, end_line, _trailer = following_text.partition(f"-----END {label}-----")
        if not end_line:
            raise BadInput(f"{what} is cut short: a {label} block has no END line.", _COPY_AGAIN)
        if "\\n" in body or "\\r" in body:
            raise BadInput(
                f"{what} has the characters \\n or \\r in place of line breaks.",
                "Give the path of the file, or the text with real line breaks (`|` in YAML).",
            )
        blocks.append(_Block(label, body))
    return blocks
