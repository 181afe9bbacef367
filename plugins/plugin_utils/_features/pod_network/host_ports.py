"""The ports of the host that pods need, and the listeners that stay closed to them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from ..._core.findings import Refusal
from ..._runtimes.interface.cluster_network import port_flag
from .addresses import Network
from .distributions import datastore_ports, datastore_programs
from .fault import Fault
from .host import Listener
from .ports import EVERY_PORT, LAST_PORT, PortRange, list_ports, merged, one_port, shared, without
from .state import NetworkState

_DNS = (one_port(53, "tcp"), one_port(53, "udp"))
_USUAL_KUBELET_PORT = 10250


class HostPorts:
    def __init__(self, state: NetworkState) -> None:
        self._state = state
        self._host = state.host
        self.asked = list(state.options.pod_host_ports)

    @cached_property
    def api(self) -> list[PortRange]:
        numbers = [
            *self._host.tried_api_ports,
            *self._host.api_endpoint_ports,
            *self._configured_api_ports(),
        ]
        if not numbers:
            numbers = [self._state.cluster.usual_api_port]
        return merged(one_port(number) for number in numbers)

    @property
    def has_api_server(self) -> bool:
        return bool(self._configured_api_ports())

    def _configured_api_ports(self) -> list[int]:
        """Return where this node's API server is told to listen, whether or not it is up."""
        state = self._state
        settings = [
            self._host.flags.get("secure-port"),
            port_flag(state.plan.before, state.cluster.api_server_file, "secure-port"),
        ]
        settings += [distribution.configured_api_port() for distribution in state.distributions]
        return _port_numbers_among(settings)

    @property
    def kubelet(self) -> PortRange:
        return one_port(self._kubelet_port)

    @cached_property
    def _kubelet_port(self) -> int:
        try:
            kubelet = self._state.kubelet
            if kubelet is None:
                return _USUAL_KUBELET_PORT
            settings = [self._state.kubelet_flags.get("port"), kubelet.config.get("port")]
        except Refusal:
            return _USUAL_KUBELET_PORT  # a kubelet file that cannot be read is a finding of its own
        numbers = _port_numbers_among(settings)
        return numbers[0] if numbers else _USUAL_KUBELET_PORT

    @property
    def needed(self) -> list[PortRange]:
        """Return what the cluster needs, and what the operator asked for."""
        return merged([*self.api, self.kubelet, *_DNS, *self.asked])

    @cached_property
    def datastore(self) -> list[PortRange]:
        ports = [one_port(number) for number in datastore_ports()]
        programs = datastore_programs()
        ports += [
            listener.port for listener in self._host.listeners if listener.program in programs
        ]
        return merged(ports)

    def service_networks(self, version: int) -> list[Network]:
        """Return the service ranges whose traffic is filtered as input."""
        # Only with IPVS do service addresses belong to the host.
        if not self._host.uses_ipvs:
            return []
        return [network for network in self._state.service_networks if network.version == version]

    @property
    def service_ports(self) -> list[PortRange]:
        """Return the ports to open on service addresses: all that do not lead to the datastore."""
        # A program that listens on every address of the host answers on service addresses too.
        listeners = self._host.listeners
        on_every_address = [listener.port for listener in listeners if listener.is_on_every_address]
        return without(EVERY_PORT, shared(self.datastore, on_every_address))

    def closed_listeners(self, reachable: Sequence[PortRange]) -> list[Listener]:
        """Return the listeners that pods cannot reach and may want, so not the datastore."""
        left_out = merged([*reachable, *self.datastore])
        return [listener for listener in self._host.listeners if without([listener.port], left_out)]


def check_service_range_is_known(state: NetworkState) -> Iterator[Fault]:
    if state.host.uses_ipvs and not state.service_networks:
        message = (
            "kube-proxy uses IPVS and the service range is not known, "
            "so the firewall may block services."
        )
        advice = "Give it with `-e nodemend_service_cidr=...` (`service_cidr`)."
        yield Fault(message=message, evidence="kube-ipvs0", advice=advice)


def denied_ports_fault(ports: Sequence[PortRange], rule: str) -> Fault:
    return Fault(
        message=f"A firewall rule keeps pods from {list_ports(ports)} on the host.",
        evidence=rule,
        advice="That rule was someone's choice, so it stands. Change it if pods need the port.",
    )


def _port_numbers_among(settings: Iterable[object]) -> list[int]:
    numbers = []
    for setting in settings:
        text = str(setting)
        if re.fullmatch("[0-9]{1,5}", text) and 0 < int(text) <= LAST_PORT:
            numbers.append(int(text))
    return numbers
