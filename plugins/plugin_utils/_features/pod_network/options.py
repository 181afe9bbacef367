"""The pod network's options, from a module, from a playbook's variables or from the inventory."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from dataclasses import fields as dataclass_fields

from ..._core.fields import Fields
from ..._core.findings import BadInput
from ..._planning.requests import Change
from .causes import NAMES
from .change import PodNetwork
from .iptables import Network
from .ports import LAST_PORT, PROTOCOLS, PortRange, parse_ports
from .ranges import unfit
from .survey import Wanted

OPTIONS = tuple(field.name for field in dataclass_fields(Wanted))
_MAX_VALUES = 16
_MAX_PORT_RANGES = 64


def read_options(options: Fields, skip: str = "skip") -> Wanted:
    wanted = Wanted(
        _networks(options, "pod_cidr"),
        _networks(options, "service_cidr"),
        _addresses(options, "cluster_dns"),
        tuple(options.choices(skip, NAMES)),
        _port_ranges(options, "pod_host_ports"),
    )
    for pods in wanted.pod_cidr:
        if any(pods.overlaps(services) for services in wanted.service_cidr):
            message = f"{options.label('pod_cidr')} overlaps {options.label('service_cidr')}."
            raise BadInput(message, "A cluster's two ranges are apart. Check both.")
    return wanted


def read_variables(variables: Fields) -> Wanted:
    """A variable of its own, as from `-e`, wins over the same option within `nodemend_pod_network`."""
    named = read_options(variables, skip="pod_network_skip")
    if not _is_mapping(variables):
        return named
    listed = read_options(
        variables.nested(variables.mapping("pod_network"), OPTIONS, "pod_network")
    )
    return Wanted(**{name: getattr(named, name) or getattr(listed, name) for name in OPTIONS})


def pod_network_requests(variables: Fields) -> list[Change]:
    """For `apply`: nothing unless `nodemend_pod_network` is true or a mapping."""
    is_wanted = _is_mapping(variables) or variables.flag("pod_network")
    return [PodNetwork(read_variables(variables), optional=True)] if is_wanted else []


def _is_mapping(variables: Fields) -> bool:
    value = variables.raw("pod_network")
    return isinstance(value, Mapping) or (isinstance(value, str) and value.lstrip().startswith("{"))


def _words(options: Fields, key: str) -> list[str]:
    words = options.words(key)
    if len(words) > _MAX_VALUES:
        raise BadInput(
            f"{options.label(key)} has more than {_MAX_VALUES} values.",
            "Give the cluster's own only.",
        )
    return words


def _networks(options: Fields, key: str) -> tuple[Network, ...]:
    return tuple(dict.fromkeys(_network(word, options.label(key)) for word in _words(options, key)))


def _network(word: str, label: str) -> Network:
    example = (
        "Write it like 10.244.0.0/16, or 10.244.0.0/16,fd00:10:244::/56 for a dual-stack cluster."
    )
    try:
        address = ipaddress.ip_interface(word)
    except ValueError:
        address = None
    if address is None or "/" not in word or "%" in word:
        raise BadInput(f"{label} has {word[:60]!r}, which is not an address range.", example)
    if reason := unfit(address.network):
        raise BadInput(
            f"{label} has {word}, which {reason}.",
            "Give the range that the cluster was built with.",
        )
    if address.ip != address.network.network_address:
        raise BadInput(
            f"{label} has {word}, which is not the start of a range.",
            f"Did you mean {address.network}?",
        )
    return address.network


def _port_ranges(options: Fields, key: str) -> tuple[PortRange, ...]:
    words, label = options.words(key), options.label(key)
    if len(words) > _MAX_PORT_RANGES:
        raise BadInput(
            f"{label} has more than {_MAX_PORT_RANGES} values.",
            "Join them in ranges, as in 8000-8099/tcp.",
        )
    return tuple(dict.fromkeys(_port_range(word, label) for word in words))


def _port_range(word: str, label: str) -> PortRange:
    ports = parse_ports(word.lower())
    if ports is None or ports.protocol not in PROTOCOLS:
        message = f"{label} has {word[:60]!r}, which is not a port with the protocol tcp or udp."
        raise BadInput(message, "Write it like 9100/tcp, or 8000-8099/udp for a range.")
    if not 1 <= ports.first <= ports.last <= LAST_PORT:
        message = f"{label} has {word}, which is not a range of ports."
        raise BadInput(message, f"Ports go from 1 to {LAST_PORT}, and the lower comes first.")
    return ports


def _addresses(options: Fields, key: str) -> tuple[str, ...]:
    return tuple(_address(word, options.label(key)) for word in _words(options, key))


def _address(word: str, label: str) -> str:
    try:
        address = ipaddress.ip_address(word)
    except ValueError:
        address = None
    if (
        address is None
        or "%" in word
        or address.is_loopback
        or address.is_unspecified
        or address.is_multicast
    ):
        fix = "Give the cluster IP that `kubectl -n kube-system get service kube-dns` shows."
        raise BadInput(
            f"{label} has {word[:60]!r}, which is not an address that pods can ask.", fix
        )
    return str(address)
