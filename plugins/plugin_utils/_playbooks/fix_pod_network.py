"""fix_pod_network, and the role pod_network: whatever is found to block pod traffic."""

from __future__ import annotations

from .._plan import Plan, Request
from .._requests.pod_network import PodNetwork
from .._wanted.fields import Fields
from .._wanted.pod_network import read_variables
from .._wanted.variables import POD_NETWORK, SETTINGS

VARIABLES = ("pod_network", *POD_NETWORK, *SETTINGS)


def requests(variables: Fields) -> list[Request]:
    return [RememberedPodNetwork(read_variables(variables))]


class RememberedPodNetwork(PodNetwork):
    """Also writes out the inventory entry that makes the fix permanent."""

    def prove(self, plan: Plan) -> None:
        super().prove(plan)
        plan.inventory["nodemend_pod_network"] = self.wanted.given() or True
