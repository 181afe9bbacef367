"""The inventory's whole wanted state, as the changes of each feature."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from .._core.fields import Fields
from .._core.findings import Refusals
from .._planning.requests import Change, Request
from . import cgroup_driver
from .ca_trust.change import CaTrust
from .ca_trust.options import trusted_cas_requests
from .containerd_config import ContainerdConfig
from .docker_daemon import DockerDaemon
from .kubelet_args.change import KubeletArgs
from .kubelet_config.change import KubeletConfig
from .microk8s_args import from_inventory
from .pause_image.change import PauseImage
from .pause_image.options import pause_image_requests
from .pod_network.change import PodNetwork
from .pod_network.options import pod_network_requests
from .preload.change import Preload
from .preload.options import preload_requests
from .registries.change import Registries
from .registries.options import read_exclusive, read_registries
from .repairs import Repairs
from .runtime_proxy.change import RuntimeProxy
from .runtime_proxy.options import runtime_proxy_requests


def wanted_requests(variables: Fields) -> list[Change]:
    """Return the changes of `apply`. Each takes effect only on the nodes where it applies."""
    changes = read_wanted_state(variables)
    for change in changes:
        change.optional = True
    return changes


def read_wanted_state(variables: Fields) -> list[Change]:
    """Return a change for each variable that is set, in the order in which they edit."""
    changes: list[Change] = []
    refusals = Refusals()
    for kind in _KINDS:
        with refusals.gathered():
            changes += kind.read(variables)
    refusals.raise_any()
    return changes


def in_editing_order(requests: list[Request]) -> list[Request]:
    """Return requests from several sources in the order of `apply`, after any that it lacks."""

    def position(request: Request) -> int:
        for index, kind in enumerate(_KINDS):
            if kind.change and isinstance(request, kind.change):
                return index
        return -1

    return sorted(requests, key=position)


def variable_of(change: Change) -> str | None:
    """Return the inventory variable that a change of `apply` comes from."""
    for kind in _KINDS:
        if change.optional and kind.change and isinstance(change, kind.change):
            return f"nodemend_{kind.variable}"
    return None


def _repairs(variables: Fields) -> list[Change]:
    by_unit = variables.settings("repairs")
    return [Repairs(by_unit)] if by_unit else []


def _containerd_config(variables: Fields) -> list[Change]:
    settings = variables.settings("containerd_config")
    return [ContainerdConfig(settings, [])] if settings else []


def _docker_daemon(variables: Fields) -> list[Change]:
    settings = variables.settings("docker_daemon")
    return [DockerDaemon(settings, [], {})] if settings else []


def _registries(variables: Fields) -> list[Change]:
    registries = read_registries(variables, "registries")
    exclusive = read_exclusive(variables, "registries")
    return [Registries(registries, exclusive=exclusive)] if registries or exclusive else []


def _pause_image(variables: Fields) -> list[Change]:
    return pause_image_requests(variables.only("pause_image"))


def _kubelet_flags(variables: Fields) -> list[Change]:
    flags = variables.settings("kubelet_flags")
    return [KubeletArgs(flags)] if flags else []


def _kubelet_config(variables: Fields) -> list[Change]:
    settings = variables.settings("kubelet_config")
    return [KubeletConfig(settings)] if settings else []


def _microk8s_flags(variables: Fields) -> list[Change]:
    return from_inventory(variables.settings("microk8s_flags"))


class _Kind(NamedTuple):
    variable: str
    change: type[Change] | None  # None if its refusals name their file anyway
    read: Callable[[Fields], list[Change]]


_KINDS = (
    _Kind("runtime_proxy", RuntimeProxy, runtime_proxy_requests),  # the others probe through it
    _Kind("repairs", Repairs, _repairs),
    _Kind("trusted_cas", CaTrust, trusted_cas_requests),
    _Kind("containerd_config", ContainerdConfig, _containerd_config),
    _Kind("docker_daemon", DockerDaemon, _docker_daemon),
    _Kind("registries", Registries, _registries),
    _Kind("pause_image", PauseImage, _pause_image),
    _Kind("kubelet_flags", KubeletArgs, _kubelet_flags),
    _Kind("microk8s_flags", None, _microk8s_flags),
    _Kind("kubelet_config", KubeletConfig, _kubelet_config),
    _Kind("cgroup_driver", cgroup_driver.CgroupDriver, cgroup_driver.from_inventory),
    _Kind("preload", Preload, preload_requests),
    _Kind("pod_network", PodNetwork, pod_network_requests),
)
