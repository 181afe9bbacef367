"""Where pods should be able to reach the API server."""

import re
from typing import TYPE_CHECKING, List, Sequence

from .._commands import run
from .services import API_SERVER, USUAL_API_PORTS, Service
from .socket_tables import decode_address

if TYPE_CHECKING:
    from .._protocol.network import Target

# A line of /proc/net/tcp, with its address and port in hexadecimal. The state 0A is LISTEN.
_LISTENER = re.compile(r"^ *\d+: (\w+):(\w+) \S+ 0A ", re.MULTILINE)


def service_targets(services: Sequence[Service]) -> List["Target"]:
    addresses = sorted({service.address for service in services if service.name == API_SERVER})
    return [{"kind": "service", "address": address, "port": 443} for address in addresses]


def node_targets(
    secure_port: str, node_addresses: List[str], proxied_ports: Sequence[int] = ()
) -> List["Target"]:
    """Return where the API server listens on this node, other than on loopback."""
    api_ports = proxied_ports or USUAL_API_PORTS
    if secure_port.isdigit():
        api_ports = [int(secure_port)]
    # These tables are too long to read whole.
    sockets = run(["grep", "-h", " 0A ", "/proc/net/tcp", "/proc/net/tcp6"]).stdout
    listeners = set()
    for address_digits, port_digits in _LISTENER.findall(sockets):
        port = int(port_digits, 16)
        if port in api_ports:
            for address in _outside_addresses(decode_address(address_digits), node_addresses):
                listeners.add((address, port))
    return [
        {"kind": "node", "address": address, "port": port} for address, port in sorted(listeners)
    ]


def _outside_addresses(bound_to: str, node_addresses: List[str]) -> List[str]:
    """Return the addresses at which a pod could reach a socket."""
    if bound_to == "::":
        return node_addresses
    if bound_to == "0.0.0.0":
        return [address for address in node_addresses if ":" not in address]
    if bound_to.startswith("127.") or bound_to == "::1":
        return []
    return [bound_to]
