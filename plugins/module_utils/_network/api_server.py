"""Where pods should be able to reach the API server."""

import re
import socket
import struct
from typing import TYPE_CHECKING, List, Sequence

from .._commands import run

if TYPE_CHECKING:
    from .._protocol.network import Target

_USUAL_PORTS = (6443, 16443)
_SERVICE_ADDRESS = re.compile(r"-d (\S+)/\d+ .*default/kubernetes:https")
_ENDPOINT_PORT = re.compile(r"default/kubernetes:https.* --to-destination \S+:(\d+)")
# A line of /proc/net/tcp, with its address and port in hexadecimal. The state 0A is LISTEN.
_LISTENER = re.compile(r"^ *\d+: (\w+):(\w+) \S+ 0A ", re.MULTILINE)


def endpoint_ports(service_rules: str) -> List[int]:
    """Return the ports to which kube-proxy's rules send the API server's traffic."""
    return sorted({int(port) for port in _ENDPOINT_PORT.findall(service_rules)})


def service_targets(service_rules: str) -> List["Target"]:
    addresses = sorted(set(_SERVICE_ADDRESS.findall(service_rules)))
    return [{"kind": "service", "address": address, "port": 443} for address in addresses]


def node_targets(
    secure_port: str, node_addresses: List[str], proxied_ports: Sequence[int] = ()
) -> List["Target"]:
    """Return where the API server listens on this node, other than on loopback."""
    api_ports = proxied_ports or _USUAL_PORTS
    if secure_port.isdigit():
        api_ports = [int(secure_port)]
    # These tables are too long to read whole.
    sockets = run(["grep", "-h", " 0A ", "/proc/net/tcp", "/proc/net/tcp6"]).stdout
    listeners = set()
    for address_digits, port_digits in _LISTENER.findall(sockets):
        port = int(port_digits, 16)
        if port in api_ports:
            for address in _outside_addresses(_decode_address(address_digits), node_addresses):
                listeners.add((address, port))
    return [
        {"kind": "node", "address": address, "port": port} for address, port in sorted(listeners)
    ]


def _decode_address(digits: str) -> str:
    """Decode an address as /proc prints it: in 32-bit words, in the machine's own byte order."""
    words = [struct.pack("=I", int(word, 16)) for word in re.findall(".{8}", digits)]
    family = socket.AF_INET if len(words) == 1 else socket.AF_INET6
    address = socket.inet_ntop(family, b"".join(words))
    return re.sub(r"^::ffff:(?=\d+\.)", "", address)


def _outside_addresses(bound_to: str, node_addresses: List[str]) -> List[str]:
    """Return the addresses at which a pod could reach a socket."""
    if bound_to == "::":
        return node_addresses
    if bound_to == "0.0.0.0":
        return [address for address in node_addresses if ":" not in address]
    if bound_to.startswith("127.") or bound_to == "::1":
        return []
    return [bound_to]
