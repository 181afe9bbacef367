"""What pods should reach besides the API server: cluster DNS, and pods on other nodes."""

import contextlib
import ipaddress
import re
import socket
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING, Dict, List, Optional, Sequence

from .._commands import in_parallel
from . import attempts
from .answers import address_family, look_up
from .pods import Pod, Resolver, resolver_of
from .services import API_SERVER, Endpoint, Service

if TYPE_CHECKING:
    from .._protocol.network import Attempt, Destination, Target

_DNS_SERVICE = re.compile(r"kube-system/(kube-dns|coredns|rke2-coredns\S*)$")
_GATEWAY_ROUTE = re.compile(r"(?m)^([0-9a-f.:]+(?:/\d+)?) .*\bvia ")
_MOST_FAR_PODS = 6  # of each kind
# The usual prefix lengths, by address family.
_NODE_SHARE = {socket.AF_INET: 24, socket.AF_INET6: 64}
_POD_RANGE = {socket.AF_INET: 16, socket.AF_INET6: 48}


class Cluster:
    """The cluster as this node sees it."""

    def __init__(
        self, pods: Sequence[Pod], services: Sequence[Service], own: Sequence[str], routes: str
    ) -> None:
        """`own` are the node's addresses, and `routes` is what `ip route` prints."""
        self._services = services
        self._own = own
        self._pod_addresses = [address for pod in pods for address in pod.addresses]
        self._shares = {_block(address, _NODE_SHARE) for address in self._pod_addresses}
        self._routed = [ipaddress.ip_network(text) for text in _GATEWAY_ROUTE.findall(routes)]
        self._resolver = _usual_resolver(pods)
        self._dns_services = [service for service in services if self._is_dns(service)]
        servers = {server for service in self._dns_services for server in service.endpoints}
        self._dns_servers = [server for server in sorted(servers) if not self._is_unserved(server)]

    def _is_dns(self, service: Service) -> bool:
        if (service.protocol, service.port) != ("udp", 53):
            return False
        return service.address == self._resolver.address or bool(_DNS_SERVICE.match(service.name))

    def _is_unserved(self, server: Endpoint) -> bool:
        """Return whether an endpoint is on the node's own network, where nothing serves it."""
        if server.address not in self._own:
            return False
        return bool(attempts.error_of(lambda: look_up(self._query("far_dns", server))))

    def targets(self) -> List["Target"]:
        if not self._pod_addresses:
            return []
        far_servers = [server for server in self._dns_servers if self._is_far(server.address)]
        targets = self._dns_targets()
        targets += [self._query("far_dns", server) for server in far_servers[:_MOST_FAR_PODS]]
        for address in self._other_far_pods(far_servers):
            targets.append({"kind": "far_pod", "address": address, "port": 0})
        return targets

    def _dns_targets(self) -> List["Target"]:
        addresses = {service.address for service in self._dns_services if self._dns_servers}
        if self._resolver.address:
            addresses.add(self._resolver.address)
        servers = [server.address for server in self._dns_servers]
        return [
            {**self._query("dns", Endpoint(address, 53)), "servers": servers}
            for address in sorted(addresses)
        ]

    def _query(self, kind: "Destination", server: Endpoint) -> "Target":
        name = f"kubernetes.default.svc.{self._resolver.domain}"
        return {
            "kind": kind,
            "address": server.address,
            "port": server.port,
            "query": name,
            "must_resolve": kind == "dns" and bool(self._resolver.address),
        }

    def _is_far(self, address: str) -> bool:
        if address in self._own or address in self._pod_addresses:
            return False
        if _block(address, _NODE_SHARE) not in self._shares:
            return True
        # Calico deals in smaller shares. With no route to another node, it was a pod of this one.
        parsed = ipaddress.ip_address(address)
        smallest = _NODE_SHARE[address_family(address)]
        return any(parsed in route and route.prefixlen > smallest for route in self._routed)

    def _other_far_pods(self, far_servers: Sequence[Endpoint]) -> List[str]:
        """Return an endpoint in each of a few other nodes' shares that have no DNS server."""
        # An endpoint may be any host at all, so only those near this node's pods are taken.
        ranges = {_block(address, _POD_RANGE) for address in self._pod_addresses}
        taken = {_block(server.address, _NODE_SHARE) for server in far_servers}
        addresses: List[str] = []
        for service in self._services:
            for address, _port in [] if service.name == API_SERVER else service.endpoints:
                share = _block(address, _NODE_SHARE)
                if share in taken or _block(address, _POD_RANGE) not in ranges:
                    continue
                if self._is_far(address):
                    taken.add(share)
                    addresses.append(address)
                if len(addresses) == _MOST_FAR_PODS:
                    return addresses
        return addresses

    def with_nodes_view(self, attempt: "Attempt") -> "Attempt":
        """Add whether the node gets the answer that pods did not. No pod's policy applies to it."""
        if not attempt["error"] or "query" not in attempt:
            return attempt
        servers = [Endpoint(attempt["address"], attempt["port"])]
        if any(service.address == attempt["address"] for service in self._dns_services):
            servers = self._dns_servers[:_MOST_FAR_PODS]
        answers_node = partial(self._answers_node, attempt["kind"])
        return {**attempt, "answers_node": any(in_parallel(answers_node, servers))}

    def _answers_node(self, kind: "Destination", server: Endpoint) -> bool:
        query = self._query(kind, server)
        source = self._address_facing_pods(server.address)
        return not attempts.error_of(lambda: look_up(query, source))

    def _address_facing_pods(self, like: str) -> Optional[str]:
        """Return the node's address on its pods' network, to which a reply takes their way."""
        family = address_family(like)
        for address in self._pod_addresses:
            with contextlib.suppress(OSError), socket.socket(family, socket.SOCK_DGRAM) as unsent:
                if address_family(address) == family:
                    unsent.connect((address, 9))
                    return str(unsent.getsockname()[0])
        return None


def _usual_resolver(pods: Sequence[Pod]) -> Resolver:
    """Return what most pods are given, since any one may have settings of its own."""
    counts = Counter(resolver for resolver in map(resolver_of, pods) if resolver)
    return counts.most_common(1)[0][0] if counts else Resolver("", "cluster.local")


def _block(address: str, prefix_lengths: Dict[socket.AddressFamily, int]) -> bytes:
    family = address_family(address)
    return socket.inet_pton(family, address)[: prefix_lengths[family] // 8]
