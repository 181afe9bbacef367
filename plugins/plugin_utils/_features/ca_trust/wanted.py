"""The CAs that a host, or one of its services, is to trust."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from ..._core.certificates import Certificate

NAME_PATTERN = r"[a-z0-9][a-z0-9._-]{0,63}"


@dataclass(frozen=True)
class TrustedCa:
    """`asked_at` is the controller's time, against which a node's clock is judged."""

    certificates: tuple[Certificate, ...]
    fingerprint: str | None
    name: str | None
    endpoints: tuple[str, ...]
    service: str | None
    for_host: bool
    absent: bool
    asked_at: datetime

    @property
    def fingerprints(self) -> set[str]:
        return (
            {self.fingerprint}
            if self.fingerprint
            else {each.fingerprint for each in self.certificates}
        )

    def __str__(self) -> str:
        label = (
            self.name
            or next((each.subject for each in self.certificates), None)
            or self.fingerprint
            or "check"
        )
        return f"CA {label} {'removed ' if self.absent else ''}for {'the host' if self.for_host else self.service}"
