"""The ports of the host that pods need, and the listeners that stay closed to them."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from ..._core.findings import Refusal
from . import ranges
from .host import Listener
from .iptables import Network
from .ports import EVERY_PORT, LAST_PORT, PortRange, listing, merged, one_port, shared, without
from .survey import Fault, Survey

_DNS = (one_port(53, "tcp"), one_port(53, "udp"))
# etcd's client and peer ports, then those of MicroK8s's etcd and dqlite.
_DATASTORE_PORTS = (2379, 2380, 12379, 19001)
_DATASTORE_PROGRAMS = ("etcd", "k8s-dqlite")


class HostPorts:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self.asked = list(survey.wanted.pod_host_ports)

    @cached_property
    def api(self) -> list[PortRange]:
        survey = self._survey
        numbers = [attempt["port"] for attempt in survey.host.attempts if attempt["kind"] == "node"]
        numbers += survey.host.api_endpoint_ports
        numbers += _numbers(ranges.configured_api_ports(survey.plan, survey.host))
        usual = 16443 if survey.is_microk8s else 6443
        return merged(map(one_port, numbers or [usual]))

    @cached_property
    def _kubelet(self) -> PortRange:
        survey = self._survey
        numbers: list[int] = []
        with contextlib.suppress(
            Refusal
        ):  # a kubelet file that cannot be read is a finding of its own
            if survey.kubelet:
                numbers = _numbers(
                    [survey.kubelet_flags.get("port"), survey.kubelet.config.get("port")]
                )
        return one_port(numbers[0] if numbers else 10250)

    @property
    def needed(self) -> list[PortRange]:
        """What the cluster needs, and what the operator asked for."""
        return merged([*self.api, self._kubelet, *_DNS, *self.asked])

    @cached_property
    def datastore(self) -> list[PortRange]:
        ports = [one_port(number) for number in _DATASTORE_PORTS]
        for listener in self._survey.host.listeners:
            if listener.program in _DATASTORE_PROGRAMS:
                ports.append(listener.port)
        return merged(ports)

    def service_networks(self, version: int) -> list[Network]:
        """With IPVS, service addresses belong to the host, so traffic to them is filtered as input."""
        if not self._survey.host.uses_ipvs:
            return []
        return [network for network in self._survey.service_networks if network.version == version]

    @property
    def service_ports(self) -> list[PortRange]:
        """A program that listens on every address of the host answers on service addresses too."""
        everywhere = [
            listener.port
            for listener in self._survey.host.listeners
            if listener.is_on_every_address
        ]
        return without(EVERY_PORT, shared(self.datastore, everywhere))

    def closed_listeners(self, reachable: Sequence[PortRange]) -> list[Listener]:
        """Those that pods may want. The cluster's datastore is not offered."""
        not_offered = merged([*reachable, *self.datastore])
        return [
            listener
            for listener in self._survey.host.listeners
            if without([listener.port], not_offered)
        ]

    def unknown_service_range(self) -> Iterator[Fault]:
        if self._survey.host.uses_ipvs and not self._survey.service_networks:
            message = "kube-proxy uses IPVS and the service range is not known, so the firewall may block services."
            yield Fault(
                message,
                "kube-ipvs0",
                "Give it with `-e nodemend_service_cidr=...` (`service_cidr`).",
            )


def denied_ports(ports: Sequence[PortRange], rule: str) -> Fault:
    message = f"A firewall rule keeps pods from {listing(ports)} on the host."
    return Fault(
        message,
        rule,
        "That rule was someone's choice, so it stands. Change it if pods need the port.",
    )


def _numbers(values: Iterable[object]) -> list[int]:
    texts = (str(value) for value in values)
    return [
        int(text)
        for text in texts
        if re.fullmatch("[0-9]{1,5}", text) and 0 < int(text) <= LAST_PORT
    ]
