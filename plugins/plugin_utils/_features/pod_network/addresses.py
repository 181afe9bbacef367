"""Ranges of IP addresses."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_SHORTEST_PREFIX = {4: 8, 6: 32}
_RESERVED = (
    "0.0.0.0/8",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "224.0.0.0/3",
    "::/8",
    "fe80::/10",
    "ff00::/8",
)


def as_network(text: str) -> Network | None:
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None


def networks_among(texts: Iterable[str]) -> list[Network]:
    """Return the texts that are ranges, as ranges."""
    networks = []
    for text in texts:
        network = as_network(text)
        if network is not None:
            networks.append(network)
    return networks


def covers(wide: Network, narrow: Network) -> bool:
    return narrow.network_address in wide and narrow.broadcast_address in wide


def widest(networks: Iterable[Network], default: Network) -> Network:
    return min(networks, key=lambda network: network.prefixlen, default=default)


def list_networks(networks: Iterable[Network]) -> str:
    return ", ".join(str(network) for network in networks)


def why_unfit(network: Network) -> str | None:
    """Return why no cluster can have this range, if that is so."""
    shortest_prefix = _SHORTEST_PREFIX[network.version]
    if network.prefixlen < shortest_prefix:
        return f"is wider than /{shortest_prefix}"
    for reserved in networks_among(_RESERVED):
        if reserved.overlaps(network):
            return f"overlaps the reserved range {reserved}"
    return None
