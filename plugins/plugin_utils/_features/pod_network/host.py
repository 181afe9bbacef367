"""A node's interfaces, routes and packet filters, read from the facts that the node sends."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from ....module_utils._protocol.network import Destination, PodNetworkFacts
from ....module_utils._protocol.questions import PodNetworkQuestion
from .addresses import Address, Network, as_network, covers, networks_among
from .iptables import Ruleset
from .ports import PortRange, one_port

_POD_INTERFACE = re.compile(
    r"cali|tunl\d|vxlan(-v6)?\.calico|w(ireguard|g-v6)\.cali|flannel|cni\d|cbr\d|kube-|weave"
    r"|cilium_|lxc[0-9a-f_]{6}|veth|antrea-|ovn-k8s|nodelocaldns"
)
_POLICIES_OUTSIDE_IPTABLES = re.compile(r"cilium_|antrea-|ovn-k8s|ovn0|bpfin\.cali")
# In the output of `ip -o` and `ss`:
_LINK = re.compile(r"(?m)^\d+: ([^:@\s]+)\S* (.*)")
_VIRTUAL_LINK = re.compile(r"\\ +(veth|vxlan|geneve|gretap|tun|dummy) ")
_ADDRESS = re.compile(r"(?m)^\d+: (\S+)\s+inet6? (\S+)(?: peer (\S+))?")
_ROUTE_DETAIL = re.compile(r"\b(via|dev|proto) (?:inet6? )?(\S+)")
_LISTENER = re.compile(r"(?m)^(tcp|udp) +\S+ +\d+ +\d+ +(\S+):(\d+) (.*)")
_LOOPBACK = re.compile(r"(::ffff:)?127\.|::1$")

_NO_FACTS: PodNetworkFacts = {
    "units": {},
    "printed": {},
    "complaints": {},
    "rulesets": [],
    "legacy_tables": [],
    "sysctls": {},
    "flags": {},
    "api_endpoint_ports": [],
    "firewalld_services": {},
    "icmp_versions": {},
    "node_addresses": [],
    "pods": [],
    "has_system_pod": False,
    "has_named_namespaces": False,
    "attempts": [],
    "control_plane": [],
    "has_network_policy": False,
    "has_only_proxied_pods": False,
}


def network_question(ranges: Sequence[Network] = ()) -> PodNetworkQuestion:
    return {"type": "pod_network", "ranges": [str(network) for network in ranges]}


def bridge_sysctl(version: int) -> str:
    """Return the setting that sends bridged traffic through the packet filter."""
    program = "ip6tables" if version == 6 else "iptables"
    return f"net/bridge/bridge-nf-call-{program}"


@dataclass(frozen=True, order=True)
class Listener:
    port: PortRange
    program: str
    is_on_every_address: bool

    def __str__(self) -> str:
        return f"{self.port} ({self.program})" if self.program else str(self.port)


@dataclass(frozen=True)
class IpRoute:
    """Whatever `ip route` does not tell is empty."""

    destination: str
    gateway: str
    interface: str
    protocol: str

    @property
    def prefix_length(self) -> int:
        network = as_network(self.destination)
        return network.prefixlen if network else 0

    def leads_to(self, address: Address) -> bool:
        network = as_network(self.destination)
        return network is not None and address in network


class Host:
    """`PodNetworkFacts` says what the fields hold. While an image is built, all are empty."""

    def __init__(self, observed: PodNetworkFacts | None) -> None:
        self.is_live = observed is not None
        facts = _NO_FACTS.copy()
        if observed:
            facts.update(observed)
        self._units = facts["units"]
        self.printed = facts["printed"]
        self.complaints = facts["complaints"]
        self.sysctls = facts["sysctls"]
        self.flags = facts["flags"]
        self.legacy_tables = facts["legacy_tables"]
        self.node_addresses = facts["node_addresses"]
        self.attempts = facts["attempts"]
        self.has_named_namespaces = facts["has_named_namespaces"]
        self.has_system_pod = facts["has_system_pod"]
        self.has_only_proxied_pods = facts["has_only_proxied_pods"]
        self._has_network_policy = facts["has_network_policy"]
        self.control_plane = facts["control_plane"]
        self.api_endpoint_ports = facts["api_endpoint_ports"]
        self.firewalld_services = facts["firewalld_services"]
        self._icmp_versions = facts["icmp_versions"]
        self.rulesets = [Ruleset(**ruleset) for ruleset in facts["rulesets"]]
        self.pods: list[Address] = []
        for addresses in facts["pods"]:
            self.pods += [ipaddress.ip_address(address) for address in addresses]

    def is_active(self, service: str) -> bool:
        unit = self._units.get(f"{service}.service")
        return unit is not None and unit["state"] == "active"

    def is_enabled(self, service: str) -> bool:
        unit = self._units.get(f"{service}.service")
        return unit is not None and unit["enabled"]

    def gets_through(self, destination: Destination, version: int | None = None) -> bool | None:
        """Return whether a pod was seen to get an answer, or None if that could not be tried."""
        successes = []
        for attempt in self.attempts:
            if attempt["kind"] != destination:
                continue
            if version is None or version == ipaddress.ip_address(attempt["address"]).version:
                successes.append(not attempt["error"])
        if not successes:
            return None
        if destination == "pod":
            return any(successes)  # one pod's network policy may shut the others out
        return all(successes)

    def is_cut_off(self, destination: Destination) -> bool:
        """Return whether a pod tried, and got no answer."""
        return self.gets_through(destination) is False

    def reaches_api(self, version: int) -> bool:
        """Return whether pods reach the API server on this node or, with none, its service."""
        outcome = self.gets_through("node", version)
        if outcome is None:
            outcome = self.gets_through("node")
        if outcome is None:
            outcome = self.gets_through("service")
        return bool(outcome)

    @property
    def misses_remote_api(self) -> bool:
        return self.gets_through("node") is None and self.is_cut_off("service")

    @property
    def misses_other_nodes(self) -> bool:
        """Return whether a pod on another node answers this node, and not its pods."""
        if self.may_be_shut_in_by_policy:
            return False
        return any(each["kind"] == "far_dns" and each.get("answers_node") for each in self.attempts)

    @property
    def may_be_shut_in_by_policy(self) -> bool:
        """Return whether network policies may be why every pod that tried got no answer."""
        has_unseen_policies = any(_POLICIES_OUTSIDE_IPTABLES.match(name) for name in self.links)
        return not self.has_system_pod and (self._has_network_policy or has_unseen_policies)

    def is_answered_through(self, interface: str) -> bool:
        """Return whether a pod on another node has answered by way of this interface."""
        for attempt in self.attempts:
            route = self.route_to(ipaddress.ip_address(attempt["address"]))
            is_far = attempt["kind"] in ("far_dns", "far_pod")
            if is_far and not attempt["error"] and route and route.interface == interface:
                return True
        return False

    @property
    def tried_api_ports(self) -> list[int]:
        """Return the ports of this node on which pods tried the API server."""
        return [attempt["port"] for attempt in self.attempts if attempt["kind"] == "node"]

    @property
    def has_ipv6(self) -> bool:
        return not self.is_live or " inet6 " in self.printed.get("addresses", "")

    def pods_lack(self, version: int) -> bool:
        """Return whether pods are seen to have no address of this IP version."""
        node_versions = {ipaddress.ip_address(address).version for address in self.node_addresses}
        # A pod's address shows only in the versions that the node has too.
        if not self.pods or version not in node_versions:
            return False
        return all(pod.version != version for pod in self.pods)

    @property
    def service_rules(self) -> list[str]:
        """Return kube-proxy's rules for the API server and for DNS."""
        rules: list[str] = []
        for ruleset in self.rulesets:
            rules += ruleset.services
        return rules

    def service_address(self, pattern: str) -> str | None:
        """Return the address in the first of kube-proxy's rules that matches."""
        for rule in self.service_rules:
            destination = re.search(r" -d ([0-9a-f.:]+)/", rule)
            if destination and re.search(pattern, rule):
                return destination[1]
        return None

    def has_icmp_type(self, name: str, version: int) -> bool:
        """Return whether an IP version has one of firewalld's ICMP types, or may have it."""
        return name not in self._icmp_versions or version in self._icmp_versions[name]

    @property
    def uses_ipvs(self) -> bool:
        return "kube-ipvs0" in self.links

    @cached_property
    def listeners(self) -> list[Listener]:
        """Return the programs that listen on an address other than loopback."""
        listeners = set()
        for protocol, local, port, details in _LISTENER.findall(self.printed.get("listeners", "")):
            address = local.partition("%")[0].strip("[]")
            if _LOOPBACK.match(address):
                continue
            program = re.search(r'"([\w.+-]+)', details)
            listener = Listener(
                port=one_port(int(port), protocol),
                program=program[1] if program else "",
                is_on_every_address=address in ("*", "0.0.0.0", "::"),
            )
            listeners.add(listener)
        return sorted(listeners)

    @cached_property
    def links(self) -> dict[str, str]:
        """Return the details of each interface, by its name."""
        return dict(_LINK.findall(self.printed.get("links", "")))

    @cached_property
    def routes(self) -> list[IpRoute]:
        listing = self.printed.get("routes4", "") + self.printed.get("routes6", "")
        routes = []
        for line in listing.splitlines():
            if not line.strip():
                continue
            details = dict(_ROUTE_DETAIL.findall(line))
            route = IpRoute(
                destination=line.split()[0],
                gateway=details.get("via", ""),
                interface=details.get("dev", ""),
                protocol=details.get("proto", ""),
            )
            routes.append(route)
        return routes

    def route_to(self, address: Address) -> IpRoute | None:
        """Return the narrowest route that leads there, other than a default one."""
        routes = [route for route in self.routes if route.leads_to(address)]
        return max(routes, key=lambda route: route.prefix_length, default=None)

    def lacks_route_to(self, pod: Address, pod_networks: Sequence[Network]) -> bool:
        if self.route_to(pod):
            return False
        if not re.search(r"(?m)^default ", self.printed.get(f"routes{pod.version}", "")):
            return True
        # The default route serves, unless the other nodes' shares have routes of their own.
        shares = networks_among(route.destination for route in self.routes if route.gateway)
        ranges = [network for network in pod_networks if pod in network]
        return any(covers(network, share) for network in ranges for share in shares)

    def interface_towards(self, source: Network | None) -> str:
        route = self.route_to(source.network_address) if source else None
        return route.interface if route and route.interface else self.uplink

    def has_address(self, address: str) -> bool:
        listed = _ADDRESS.findall(self.printed.get("addresses", ""))
        return any(own.partition("/")[0] == address for _interface, own, _peer in listed)

    def own_networks(self, pod_bridges: Collection[str]) -> list[tuple[str, Network]]:
        """Return the attached networks and the gateways, each with its interface.

        Interfaces that carry only pod traffic are left out.
        """
        addresses = []
        for interface, address, peer in _ADDRESS.findall(self.printed.get("addresses", "")):
            addresses.append((interface, address))
            if peer:
                addresses.append((interface, peer))
        addresses += [(route.interface, route.gateway) for route in self.routes if route.gateway]

        networks = []
        for interface, address in addresses:
            is_for_pods = _POD_INTERFACE.match(interface) or interface in pod_bridges
            if not is_for_pods or interface in self._interfaces_leading_out:
                networks.append((interface, ipaddress.ip_network(address, strict=False)))
        return networks

    @property
    def _default_route_interfaces(self) -> list[str]:
        return [route.interface for route in self.routes if route.destination == "default"]

    @cached_property
    def _interfaces_leading_out(self) -> set[str]:
        """Return those of default routes, and bridges with a network card. Pods may share them."""
        interfaces = set(self._default_route_interfaces)
        for name, details in self.links.items():
            is_network_card = not (_POD_INTERFACE.match(name) or _VIRTUAL_LINK.search(details))
            if is_network_card:
                interfaces.update(re.findall(r" master (\S+)", details))
        return interfaces

    def pod_interfaces(self, pod_bridges: Collection[str]) -> list[str]:
        """Return where the packets of this node's pods come in, as its packet filters see it."""
        interfaces = []
        for route in self.routes:
            is_direct = route.interface and not route.gateway
            if is_direct and any(route.leads_to(pod) for pod in self.pods):
                interfaces.append(route.interface)
        return list(dict.fromkeys(interfaces or pod_bridges))

    @property
    def uplink(self) -> str:
        """Return the interface by which other hosts come in."""
        if self._default_route_interfaces:
            return self._default_route_interfaces[0]
        for interface, _network in self.own_networks(pod_bridges=()):
            if interface != "lo":
                return interface
        return ""
