"""The name under which OpenSSL looks for a CA in a directory, as `openssl x509 -subject_hash` prints it."""

from __future__ import annotations

import hashlib

from ....module_utils._probe import x509
from ..._core.certificates import Certificate

_IDENTIFIER, _UTF8, _SEQUENCE, _SET = 0x06, 0x0C, 0x30, 0x31
_ENCODINGS = {
    _UTF8: "utf-8",
    0x13: "latin-1",
    0x14: "latin-1",
    0x16: "latin-1",
    0x1C: "utf-32-be",
    0x1E: "utf-16-be",
}


def subject_hash(certificate: Certificate) -> str:
    subject = x509.Certificate(x509.pem_certificates(certificate.pem)[0]).subject
    canonical = b"".join(
        _encode(_SET, b"".join(sorted(_attribute(each) for _tag, each in x509.elements(part))))
        for _tag, part in x509.elements(subject)
    )
    return hashlib.sha1(canonical, usedforsecurity=False).digest()[3::-1].hex()


def _attribute(content: bytes) -> bytes:
    """Text is compared as UTF-8, with ASCII letters in lower case and single spaces."""
    (_tag, identifier), (tag, value) = x509.elements(content)
    if tag in _ENCODINGS:
        tag, value = (
            _UTF8,
            b" ".join(value.decode(_ENCODINGS[tag], "replace").encode().lower().split()),
        )
    return _encode(_SEQUENCE, _encode(_IDENTIFIER, identifier) + _encode(tag, value))


def _encode(tag: int, content: bytes) -> bytes:
    size = len(content).to_bytes(max(1, (len(content).bit_length() + 7) // 8), "big")
    return (
        bytes([tag]) + (size if len(content) < 0x80 else bytes([0x80 | len(size)]) + size) + content
    )
