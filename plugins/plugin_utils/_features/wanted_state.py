"""The inventory's whole wanted state, as the changes of each feature."""

from __future__ import annotations

from .._core.fields import Fields
from .._planning.requests import Change
from .ca_trust.options import trusted_cas_requests
from .containerd_config import ContainerdConfig
from .docker_daemon import DockerDaemon
from .kubelet_args import KubeletArgs
from .microk8s_args import from_inventory
from .pause_image.options import pause_image_requests
from .pod_network.options import pod_network_requests
from .registries.change import Registries
from .registries.options import read_registries


def wanted_requests(variables: Fields) -> list[Change]:
    """Return the changes of `apply`. Each takes effect only on the nodes where it applies."""
    changes = read_wanted_state(variables)
    for change in changes:
        change.optional = True
    return changes


def read_wanted_state(variables: Fields) -> list[Change]:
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
    return found
