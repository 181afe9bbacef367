"""apply, and the role `node`: all of the inventory's wanted state, as one transaction."""

from __future__ import annotations

from .._plan import NotApplicable, Plan, Request
from .._requests.containerd_config import ContainerdConfig
from .._requests.docker_daemon import DockerDaemon
from .._requests.kubelet_args import KubeletArgs
from .._requests.microk8s_args import from_inventory
from .._requests.registries import Registries
from .._wanted.ca_trust import trusted_cas_requests
from .._wanted.fields import Fields
from .._wanted.pause_image import pause_image_requests
from .._wanted.pod_network import pod_network_requests
from .._wanted.registries import read_registries
from .._wanted.variables import POD_NETWORK, SETTINGS, WANTED_STATE

VARIABLES = (*WANTED_STATE, *POD_NETWORK, *SETTINGS)


def requests(variables: Fields) -> list[Request]:
    """A host with no wanted state is left alone, since an inventory may well give it only to some groups."""
    return wanted_requests(variables) or [NothingWanted()]


def wanted_requests(variables: Fields) -> list[Request]:
    """Each takes effect only on the nodes where it applies."""
    found = trusted_cas_requests(variables)
    if settings := variables.mapping("containerd_config"):
        found.append(ContainerdConfig(settings, []))
    if settings := variables.mapping("docker_daemon"):
        found.append(DockerDaemon(settings, [], {}))
    if registries := read_registries(variables, "registries"):
        found.append(Registries(registries))
    found += pause_image_requests(variables.only("pause_image"))
    if flags := variables.mapping("kubelet_flags"):
        found.append(KubeletArgs(flags, []))
    found += from_inventory(variables.mapping("microk8s_flags"))
    found += pod_network_requests(variables)
    for request in found:
        request.optional = True
    return found


class NothingWanted(Request):
    only_reads = True

    def edit(self, plan: Plan) -> None:
        fix = "Set nodemend_registries, or another variable of docs/variables.md, in the inventory."
        raise NotApplicable("no-wanted-state", "The inventory has no wanted state for this node.", fix)
