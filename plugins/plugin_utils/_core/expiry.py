"""Certificates that have run out, or soon will."""

from __future__ import annotations

from datetime import datetime, timedelta, timezone

from .catalogue import Code
from .certificates import Certificate, certificates_in
from .findings import BadInput, Finding, Severity

NOTICE = timedelta(days=30)

# More than this is a copy of the public roots, some of which are always about to expire.
_LARGEST_BUNDLE = 20


def read_small_bundle(source: bytes) -> list[Certificate]:
    """Return the certificates in a file, or none if it is damaged or a large bundle."""
    if not source or source.count(b"BEGIN CERT") > _LARGEST_BUNDLE:
        return []
    try:
        return certificates_in(source)
    except BadInput:
        return []


def ending_soon(
    certificates: list[Certificate], now: float, notice: timedelta
) -> list[Certificate]:
    """Return those that end within the notice, unless their renewal is there already."""
    limit = datetime.fromtimestamp(now, timezone.utc) + notice
    lasting_subjects = set()
    for certificate in certificates:
        if certificate.not_after > limit:
            lasting_subjects.add(certificate.subject)
    return [
        certificate for certificate in certificates if certificate.subject not in lasting_subjects
    ]


def expiry_finding(
    what: str, certificate: Certificate, now: float, severity: Severity, fix: str, place: str
) -> Finding:
    end = certificate.not_after
    state = "has expired" if end.timestamp() < now else "expires soon"
    evidence = f"{place}: {certificate.subject}, valid until {end:%Y-%m-%d %H:%M} UTC"
    return Finding(Code.CERTIFICATE_DATES, severity, f"{what} {state}.", fix, evidence)
