"""Diffs in which each certificate takes one line, since its base64 tells a reader nothing."""

from __future__ import annotations

import re
from functools import lru_cache

from .._core.certificates import certificates_in
from .._core.findings import Refusal
from .._core.node_result import Diff

_CERTIFICATE = re.compile(
    r"-----BEGIN CERTIFICATE-----\r?\n[A-Za-z0-9+/=\r\n]+-----END CERTIFICATE-----"
)


def with_brief_certificates(diff: Diff) -> Diff:
    before = _brief(diff["before"])
    after = _brief(diff["after"])
    if before == after:
        return diff  # only the layout of a certificate changes
    return {**diff, "before": before, "after": after}


def _brief(text: str) -> str:
    return _CERTIFICATE.sub(lambda match: _describe(match[0]), text)


@lru_cache(maxsize=1024)
def _describe(pem: str) -> str:
    try:
        [certificate] = certificates_in(pem.encode())
    except Refusal:
        return pem
    return (
        f"(certificate {certificate.subject!r}, valid until {certificate.not_after:%Y-%m-%d}, "
        f"SHA-256 {certificate.fingerprint.replace(':', '').lower()})"
    )
