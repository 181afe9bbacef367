"""The inventory's whole wanted state, as the changes of each feature."""

from __future__ import annotations

from .._core.fields import Fields
from .._planning.requests import Change
from .ca_trust.options import trusted_cas_requests
from .containerd_config import ContainerdConfig
from .docker_daemon import DockerDaemon
from .kubelet_args.change import KubeletArgs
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
    """Return a change for each variable that is set, in the order in which they edit."""
    changes = trusted_cas_requests(variables)

    containerd_settings = variables.mapping("containerd_config")
    if containerd_settings:
        changes.append(ContainerdConfig(containerd_settings, []))

    docker_settings = variables.mapping("docker_daemon")
    if docker_settings:
        changes.append(DockerDaemon(docker_settings, [], {}))

    registries = read_registries(variables, "registries")
    if registries:
        changes.append(Registries(registries))

    changes += pause_image_requests(variables.only("pause_image"))

    kubelet_flags = variables.mapping("kubelet_flags")
    if kubelet_flags:
        changes.append(KubeletArgs(kubelet_flags))

    changes += from_inventory(variables.mapping("microk8s_flags"))
    changes += pod_network_requests(variables)
    return changes
