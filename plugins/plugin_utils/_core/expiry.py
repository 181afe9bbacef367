"""Certificates that have run out, or soon will."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone

from . import certificates
from .catalogue import Code
from .findings import Finding, Refusal, Severity

NOTICE = timedelta(days=30)


# More than this is a copy of the public roots, some of which are always about to expire.
_LARGEST_BUNDLE = 20


def read_few(source: bytes) -> list[certificates.Certificate]:
    try:
        return (
            certificates.describe(source)
            if source and source.count(b"BEGIN CERT") <= _LARGEST_BUNDLE
            else []
        )
    except Refusal:
        return []


def ending_soon(
    found: list[certificates.Certificate], now: float, notice: timedelta
) -> list[certificates.Certificate]:
    """Without those whose renewal is there already."""
    limit = datetime.fromtimestamp(now, timezone.utc) + notice
    renewed = {each.subject for each in found if each.not_after > limit}
    return [each for each in found if each.subject not in renewed]


def expiry_finding(
    what: str,
    certificate: certificates.Certificate,
    now: float,
    severity: Severity,
    fix: str,
    place: str,
) -> Finding:
    state = "has expired" if certificate.not_after.timestamp() < now else "expires soon"
    evidence = (
        f"{place}: {certificate.subject}, valid until {certificate.not_after:%Y-%m-%d %H:%M} UTC"
    )
    return Finding(Code.CERTIFICATE_DATES, severity, f"{what} {state}.", fix, evidence)
