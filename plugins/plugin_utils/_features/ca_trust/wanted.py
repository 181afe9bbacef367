"""The CAs that a host, or one of its services, is to trust."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from ..._core.certificates import Certificate

NAME_PATTERN = r"[a-z0-9][a-z0-9._-]{0,63}"


@dataclass(frozen=True)
class TrustedCa:
    certificates: tuple[Certificate, ...]  # none, if they go by fingerprint or name alone
    fingerprint: str | None
    name: str | None
    endpoints: tuple[str, ...]  # the URLs of servers that must then verify
    service: str | None  # the unit that needs the CA
    for_host: bool  # false if only the service is to trust it
    absent: bool
    asked_at: datetime  # the controller's time, against which a node's clock is judged

    @property
    def fingerprints(self) -> set[str]:
        if self.fingerprint:
            return {self.fingerprint}
        return {certificate.fingerprint for certificate in self.certificates}

    @property
    def only_checks_endpoints(self) -> bool:
        """Tell whether there is no CA to install or to remove."""
        return not self.absent and not self.fingerprints
