"""The pod network's options, from a module, from a playbook's variables or from the inventory."""

from __future__ import annotations

import dataclasses
import ipaddress
from collections.abc import Mapping

from ....module_utils import _limits as limits
from ..._core.fields import Fields
from ..._core.findings import BadInput
from ..._planning.requests import Change
from .addresses import Network, why_unfit
from .change import PodNetwork
from .checks import SKIPPABLE
from .ports import LAST_PORT, PROTOCOLS, PortRange, parse_ports
from .state import PodNetworkOptions

OPTIONS = tuple(field.name for field in dataclasses.fields(PodNetworkOptions))


def read_options(fields: Fields, skip_key: str = "skip") -> PodNetworkOptions:
    options = PodNetworkOptions(
        pod_cidr=_read_networks(fields, "pod_cidr"),
        service_cidr=_read_networks(fields, "service_cidr"),
        cluster_dns=_read_addresses(fields, "cluster_dns"),
        skip=tuple(fields.choices(skip_key, SKIPPABLE)),
        pod_host_ports=_read_port_ranges(fields, "pod_host_ports"),
    )
    for pods in options.pod_cidr:
        if any(pods.overlaps(services) for services in options.service_cidr):
            message = f"{fields.label('pod_cidr')} overlaps {fields.label('service_cidr')}."
            raise BadInput(message, "A cluster's two ranges are apart. Check both.")
    return options


def read_variables(variables: Fields) -> PodNetworkOptions:
    """Return the options in a playbook's variables.

    A variable of its own, as from `-e`, wins over the same option within `nodemend_pod_network`.
    """
    separate = read_options(variables, skip_key="pod_network_skip")
    if not _has_nested_options(variables):
        return separate
    nested_fields = variables.nested(variables.mapping("pod_network"), OPTIONS, "pod_network")
    nested = read_options(nested_fields)
    return PodNetworkOptions(
        **{name: getattr(separate, name) or getattr(nested, name) for name in OPTIONS}
    )


def pod_network_requests(variables: Fields) -> list[Change]:
    """Return the change for `apply`, if `nodemend_pod_network` is true or a mapping."""
    if _has_nested_options(variables) or variables.flag("pod_network"):
        return [PodNetwork(read_variables(variables), optional=True)]
    return []


def _has_nested_options(variables: Fields) -> bool:
    value = variables.raw("pod_network")
    if isinstance(value, str):
        return value.lstrip().startswith("{") or ":" in value  # as JSON or YAML
    return isinstance(value, Mapping)


def _read_few_words(fields: Fields, key: str) -> list[str]:
    return fields.words(key, limits.ADDRESSES, "Give the cluster's own only.")


def _read_networks(fields: Fields, key: str) -> tuple[Network, ...]:
    networks = [_parse_network(word, fields.label(key)) for word in _read_few_words(fields, key)]
    return tuple(dict.fromkeys(networks))


def _parse_network(word: str, label: str) -> Network:
    try:
        address = ipaddress.ip_interface(word)
    except ValueError:
        address = None
    if address is None or "/" not in word or "%" in word:
        message = f"{label} has {word[:60]!r}, which is not an address range."
        fix = (
            "Write it like 10.244.0.0/16, "
            "or 10.244.0.0/16,fd00:10:244::/56 for a dual-stack cluster."
        )
        raise BadInput(message, fix)

    reason = why_unfit(address.network)
    if reason:
        message = f"{label} has {word}, which {reason}."
        raise BadInput(message, "Give the range that the cluster was built with.")
    if address.ip != address.network.network_address:
        message = f"{label} has {word}, which is not the start of a range."
        raise BadInput(message, f"Did you mean {address.network}?")
    return address.network


def _read_port_ranges(fields: Fields, key: str) -> tuple[PortRange, ...]:
    words = fields.words(key, limits.PORT_RANGES, "Join them in ranges, as in 8000-8099/tcp.")
    label = fields.label(key)
    ranges = [_parse_port_range(word, label) for word in words]
    return tuple(dict.fromkeys(ranges))


def _parse_port_range(word: str, label: str) -> PortRange:
    ports = parse_ports(word.lower())
    if ports is None or ports.protocol not in PROTOCOLS:
        message = f"{label} has {word[:60]!r}, which is not a port with the protocol tcp or udp."
        raise BadInput(message, "Write it like 9100/tcp, or 8000-8099/udp for a range.")
    if not 1 <= ports.first <= ports.last <= LAST_PORT:
        message = f"{label} has {word}, which is not a range of ports."
        raise BadInput(message, f"Ports go from 1 to {LAST_PORT}, and the lower comes first.")
    return ports


def _read_addresses(fields: Fields, key: str) -> tuple[str, ...]:
    return tuple(_parse_address(word, fields.label(key)) for word in _read_few_words(fields, key))


def _parse_address(word: str, label: str) -> str:
    message = f"{label} has {word[:60]!r}, which is not an address that pods can ask."
    fix = "Give the cluster IP that `kubectl -n kube-system get service kube-dns` shows."
    try:
        address = ipaddress.ip_address(word)
    except ValueError:
        raise BadInput(message, fix) from None
    if "%" in word or address.is_loopback or address.is_unspecified or address.is_multicast:
        raise BadInput(message, fix)
    return str(address)
