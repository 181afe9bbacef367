"""The name under which OpenSSL looks for a CA in a directory."""

from __future__ import annotations

import hashlib

from ....module_utils._probe import x509
from ..._core.certificates import Certificate

# The tags of DER.
_OBJECT_IDENTIFIER = 0x06
_UTF8_STRING = 0x0C
_SEQUENCE = 0x30
_SET = 0x31
_TEXT_ENCODINGS = {
    _UTF8_STRING: "utf-8",
    0x13: "latin-1",  # PrintableString
    0x14: "latin-1",  # TeletexString
    0x16: "latin-1",  # IA5String
    0x1C: "utf-32-be",  # UniversalString
    0x1E: "utf-16-be",  # BMPString
}
_LONG_LENGTH = 0x80  # a length of this or more takes several bytes


def subject_hash(certificate: Certificate) -> str:
    """Return what `openssl x509 -subject_hash` prints."""
    der = x509.pem_certificates(certificate.pem)[0]
    canonical = b""
    for _tag, attribute_set in x509.elements(x509.Certificate(der).subject):
        canonical += _canonical_set(attribute_set)
    digest = hashlib.sha1(canonical, usedforsecurity=False).digest()
    number = int.from_bytes(digest[:4], "little")
    return f"{number:08x}"


def _canonical_set(content: bytes) -> bytes:
    attributes = [_canonical_attribute(attribute) for _tag, attribute in x509.elements(content)]
    return _encode(_SET, b"".join(sorted(attributes)))


def _canonical_attribute(content: bytes) -> bytes:
    (_tag, identifier), (tag, value) = x509.elements(content)
    if tag in _TEXT_ENCODINGS:
        # Text is compared as UTF-8, with ASCII letters in lower case and single spaces.
        utf8 = value.decode(_TEXT_ENCODINGS[tag], "replace").encode()
        value = b" ".join(utf8.lower().split())
        tag = _UTF8_STRING
    return _encode(_SEQUENCE, _encode(_OBJECT_IDENTIFIER, identifier) + _encode(tag, value))


def _encode(tag: int, content: bytes) -> bytes:
    length = len(content)
    if length < _LONG_LENGTH:
        return bytes([tag, length]) + content
    length_size = (length.bit_length() + 7) // 8
    return bytes([tag, _LONG_LENGTH | length_size]) + length.to_bytes(length_size, "big") + content
