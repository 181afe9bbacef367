"""The entry of `nodemend_trusted_cas` that makes the fix for one CA permanent."""

from __future__ import annotations

from ..inventory import ca_file
from .change import CaTrust
from .wanted import TrustedCa


class RememberedCaTrust(CaTrust):
    """A change for one CA, whose result shows its inventory entry."""

    def __init__(self, wanted: TrustedCa, ca: str | None) -> None:
        """`ca` is the option as it was given: the path of a file, or PEM text."""
        super().__init__([wanted])
        self._ca_file = ca_file(ca)

    def as_inventory(self) -> dict[str, object]:
        [wanted] = self.wanted
        if wanted.only_checks_endpoints:
            return {}

        entry: dict[str, object] = {}
        if wanted.name:
            entry["name"] = wanted.name
        if wanted.absent:
            entry["state"] = "absent"
        if self._ca_file:
            entry["ca"] = self._ca_file
        if wanted.fingerprint:
            entry["fingerprint"] = wanted.fingerprint
        if wanted.endpoints:
            entry["endpoints"] = list(wanted.endpoints)
        if wanted.service:
            entry["service"] = wanted.service
        if not wanted.for_host:
            entry["scope"] = "service"
        return {"nodemend_trusted_cas": [entry]}
