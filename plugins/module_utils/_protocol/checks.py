"""The checks in a plan. `_transaction/checks.py` carries them out.

Those that follow an activation are stored with it, and so are in `journal.py`.

A check is `observed` if the first look has already shown it to pass. The controller then sends it
only if a daemon is about to change.
"""

from typing import Dict, List, Literal, Optional, TypedDict, Union

from .daemons import PullLogin, RuntimeAddress
from .journal import CommandCheck, HealthCheck
from .network import PodNetworkCheck
from .probes import Probe, ProbeSpec


class PinCheck(RuntimeAddress):
    """Has containerd pin an image that it holds."""

    type: Literal["pin"]
    timeout: int
    image: str


class ProbeCheck(Probe):
    type: Literal["probe"]
    tolerates: List[str]  # the codes that count as success
    message: str
    fix: str
    observed: bool


class _PullCheck(RuntimeAddress):
    type: Literal["pull"]
    unit: Optional[str]
    timeout: int
    image: str
    repository: str  # with its registry
    digest: Optional[str]  # if the image is named by one
    is_pause_image: bool  # it stays on the node
    pins: bool  # containerd is told to pin a copy that it has already
    resolvers: List[ProbeSpec]  # where the node looks the tag up, in the runtime's order
    env: Dict[str, str]
    missing_image_tells: bool  # asking for a missing image shows that the runtime resolves tags


class PullCheck(_PullCheck, total=False):
    login: PullLogin  # without one, the runtime must find its own


class ReachCheck(RuntimeAddress):
    type: Literal["reach"]
    timeout: int
    registry: str
    observed: bool


class RouteProbe(TypedDict):
    spec: ProbeSpec
    mirror: Optional[str]  # its URL; None for the registry itself
    new_login: bool  # the request gives this login, so it must not be rejected


class _RouteCheck(TypedDict):
    type: Literal["route"]
    id: int  # ties the results to this check
    name: str  # the registry
    env: Dict[str, str]
    probes: List[RouteProbe]
    open_ended: bool  # the route has other endpoints, which cannot be probed


class RouteCheck(_RouteCheck, total=False):
    observed: bool


Check = Union[
    HealthCheck,
    CommandCheck,
    PinCheck,
    PodNetworkCheck,
    ProbeCheck,
    PullCheck,
    ReachCheck,
    RouteCheck,
]
