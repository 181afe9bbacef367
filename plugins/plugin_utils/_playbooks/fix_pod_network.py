"""fix_pod_network, and the role pod_network: whatever is found to block pod traffic."""

from __future__ import annotations

from .._core.fields import Fields
from .._features.pod_network.change import PodNetwork
from .._features.pod_network.options import read_variables
from .._planning.requests import Request
from .variables import POD_NETWORK, SETTINGS

VARIABLES = ("pod_network", *POD_NETWORK, *SETTINGS)


def requests(variables: Fields) -> list[Request]:
    return [RememberedPodNetwork(read_variables(variables))]


class RememberedPodNetwork(PodNetwork):
    """Also writes out the inventory entry that makes the fix permanent."""

    def as_inventory(self) -> dict[str, object]:
        inventory: dict[str, object] = {}
        inventory["nodemend_pod_network"] = self.wanted.given() or True
        return inventory
