"""The questions that only a run with a cluster asks."""

from typing import Dict, List, Literal, Optional, TypedDict


class IdentityQuestion(TypedDict):
    type: Literal["identity"]


class Identity(TypedDict):
    """The ids come from the files that a kubelet reads. One that the node lacks is empty."""

    machine_id: str
    system_uuid: str
    boot_id: str
    addresses: List[str]


class TenantsQuestion(TypedDict):
    type: Literal["tenants"]


class Tenants(TypedDict):
    """What runs on a runtime."""

    has_pods: bool
    others: List[str]  # the containers that belong to no pod, and that a drain would not move


TenantsAnswer = Dict[str, Optional[Tenants]]
