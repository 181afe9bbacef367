"""fix_ca_trust, and the ca_trust role: one CA, for the host or for one service."""

from __future__ import annotations

from .._core.fields import Fields
from .._features.ca_trust.change import CaTrust
from .._features.ca_trust.options import read_trusted_ca
from .._features.ca_trust.wanted import TrustedCa
from .._planning.requests import Request
from .variables import CA_TRUST, SETTINGS

VARIABLES = (*CA_TRUST, *SETTINGS)
_SPELLING = {name.removeprefix("ca_"): name for name in CA_TRUST}


def requests(variables: Fields) -> list[Request]:
    return [RememberedCaTrust(read_trusted_ca(variables, _SPELLING), variables.text("ca"))]


class RememberedCaTrust(CaTrust):
    """Also writes out the inventory entry that makes the fix permanent."""

    def __init__(self, wanted: TrustedCa, ca: str | None) -> None:
        super().__init__([wanted])
        self._ca = "files/ca.pem" if ca and "-----BEGIN" in ca else ca

    def as_inventory(self) -> dict[str, object]:
        inventory: dict[str, object] = {}
        [wanted] = self.wanted
        entry = {
            "name": wanted.name,
            "state": "absent" if wanted.absent else None,
            "ca": self._ca,
            "fingerprint": wanted.fingerprint,
            "endpoints": list(wanted.endpoints),
            "service": wanted.service,
            "scope": None if wanted.for_host else "service",
        }
        if wanted.absent or wanted.fingerprints:
            inventory["nodemend_trusted_cas"] = [
                {key: value for key, value in entry.items() if value}
            ]
        return inventory
