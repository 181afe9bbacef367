"""fix_ca_trust, and the ca_trust role: one CA, for the host or for one service."""

from __future__ import annotations

from .._core.fields import Fields
from .._features.ca_trust.inventory import RememberedCaTrust
from .._features.ca_trust.options import read_trusted_ca
from .._features.inventory import ca_as_given
from .._planning.requests import Request
from .variables import CA_TRUST, SETTINGS

VARIABLES = (*CA_TRUST, *SETTINGS)
_SPELLING = {name.removeprefix("ca_"): name for name in CA_TRUST}


def requests(variables: Fields) -> list[Request]:
    wanted = read_trusted_ca(variables, _SPELLING)
    return [RememberedCaTrust(wanted, ca_as_given(variables))]
