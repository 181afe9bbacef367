"""fix_pod_network, and the role pod_network: whatever is found to block pod traffic."""

from __future__ import annotations

from .._core.fields import Fields
from .._features.pod_network.change import RememberedPodNetwork
from .._features.pod_network.options import read_variables
from .._planning.requests import Request
from .variables import POD_NETWORK, SETTINGS

VARIABLES = ("pod_network", *POD_NETWORK, *SETTINGS)


def requests(variables: Fields) -> list[Request]:
    return [RememberedPodNetwork(read_variables(variables))]
