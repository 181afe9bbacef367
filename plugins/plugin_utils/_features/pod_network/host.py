"""A node's interfaces, routes and packet filters, read from what `module_utils/_network/facts.py` returns."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ....module_utils._files import Json
from .iptables import Network, Ruleset, as_network
from .ports import PortRange, one_port

Destination = Literal["node", "service", "pod"]

_POD_INTERFACE = re.compile(
    r"cali|tunl\d|vxlan(-v6)?\.calico|w(ireguard|g-v6)\.cali|flannel|cni\d|cbr\d|kube-|weave|cilium_|lxc[0-9a-f_]{6}"
    r"|veth|antrea-|ovn-k8s|nodelocaldns"
)
_LISTENER = re.compile(r"(?m)^(tcp|udp) +\S+ +\d+ +\d+ +(\S+):(\d+) (.*)")


def question(ranges: Sequence[Network] = ()) -> Json:
    return {"type": "pod_network", "ranges": [str(each) for each in ranges]}


@dataclass(frozen=True, order=True)
class Listener:
    port: PortRange
    program: str
    is_on_every_address: bool

    def __str__(self) -> str:
        return f"{self.port} ({self.program})" if self.program else str(self.port)


class Host:
    """With no facts, as while an image is built, it knows of nothing."""

    def __init__(self, facts: Json | None) -> None:
        self.is_live = facts is not None
        facts = facts or {}
        self.units: dict[str, Json] = facts.get("units", {})
        self.printed: dict[str, str] = facts.get("printed", {})
        self.complaints: dict[str, str] = facts.get("complaints", {})
        self.sysctls: dict[str, str] = facts.get("sysctls", {})
        self.flags: dict[str, str] = facts.get("flags", {})
        self.legacy_tables: list[str] = facts.get("legacy_tables", [])
        self.node_addresses: list[str] = facts.get("node_addresses", [])
        self.attempts: list[Json] = facts.get("attempts", [])
        self.has_named_namespaces: bool = facts.get("has_named_namespaces", False)
        self.has_system_pod: bool = facts.get("has_system_pod", False)
        self.api_endpoint_ports: list[int] = facts.get("api_endpoint_ports", [])
        self.firewalld_services: dict[str, list[str]] = facts.get("firewalld_services", {})
        self._icmp_versions: dict[str, list[int]] = facts.get("icmp_versions", {})
        self.pods = [
            ipaddress.ip_address(address) for pod in facts.get("pods", ()) for address in pod
        ]
        self.rulesets = [Ruleset(**each) for each in facts.get("rulesets", ())]

    def is_active(self, unit: str) -> bool:
        return bool(self.units.get(f"{unit}.service", {}).get("state") == "active")

    def is_enabled(self, unit: str) -> bool:
        return bool(self.units.get(f"{unit}.service", {}).get("enabled"))

    def gets_through(self, destination: Destination, version: int | None = None) -> bool | None:
        """Whether a pod was seen to connect. None if that could not be tried."""
        errors = [
            each["error"]
            for each in self.attempts
            if each["kind"] == destination
            and version in (None, ipaddress.ip_address(each["address"]).version)
        ]
        # One pod's network policy may shut the others out.
        return None if not errors else not (all(errors) if destination == "pod" else any(errors))

    def reaches_api(self, version: int) -> bool:
        """By the port on this node or, where none listens, by whichever way was tried."""
        seen = (
            self.gets_through("node", version),
            self.gets_through("node"),
            self.gets_through("service"),
        )
        return bool(next((each for each in seen if each is not None), False))

    @property
    def misses_remote_api(self) -> bool:
        return self.gets_through("node") is None and self.gets_through("service") is False

    @property
    def has_ipv6(self) -> bool:
        return not self.is_live or " inet6 " in self.printed.get("addresses", "")

    def pods_lack(self, version: int) -> bool:
        """A pod's address shows only in the families that the node has too."""
        could_show = any(
            ipaddress.ip_address(each).version == version for each in self.node_addresses
        )
        return could_show and bool(self.pods) and all(pod.version != version for pod in self.pods)

    def service_address(self, pattern: str) -> str | None:
        """A service's address, from kube-proxy's rules."""
        rules = (
            rule
            for ruleset in self.rulesets
            for rule in ruleset.services
            if re.search(pattern, rule)
        )
        return next(
            (found[1] for rule in rules if (found := re.search(r" -d ([0-9a-f.:]+)/", rule))), None
        )

    def has_icmp_type(self, name: str | None, version: int) -> bool:
        return name is None or version in self._icmp_versions.get(name, [version])

    @property
    def uses_ipvs(self) -> bool:
        return "kube-ipvs0" in self.links

    @cached_property
    def listeners(self) -> list[Listener]:
        """Other than on loopback."""
        found = set()
        for protocol, address, port, rest in _LISTENER.findall(self.printed.get("listeners", "")):
            host = address.partition("%")[0].strip("[]")
            if not re.match(r"(::ffff:)?127\.|::1$", host):
                program = re.search(r'"([\w.+-]+)', rest)
                is_everywhere = host in ("*", "0.0.0.0", "::")
                found.add(
                    Listener(
                        one_port(int(port), protocol), program[1] if program else "", is_everywhere
                    )
                )
        return sorted(found)

    @cached_property
    def links(self) -> dict[str, str]:
        return dict(
            re.findall(r"^\d+: ([^:@\s]+)\S* (.*)", self.printed.get("links", ""), re.MULTILINE)
        )

    @cached_property
    def routes(self) -> list[dict[str, str]]:
        """Each has `to`, and may have `via`, `dev` and `proto`."""
        lines = (self.printed.get("routes4", "") + self.printed.get("routes6", "")).splitlines()
        details = re.compile(r"\b(via|dev|proto) (?:inet6? )?(\S+)")
        return [
            {"to": line.split()[0], **dict(details.findall(line))} for line in lines if line.strip()
        ]

    def own_networks(self, pod_bridges: Collection[str]) -> list[tuple[str, Network]]:
        """Its attached networks and its gateways, by interface, other than those that carry only pod traffic."""
        lines = re.findall(
            r"(?m)^\d+: (\S+)\s+inet6? (\S+)(?: peer (\S+))?", self.printed.get("addresses", "")
        )
        addresses = [
            (interface, address) for interface, *ends in lines for address in ends if address
        ]
        gateways = [(route.get("dev", ""), route["via"]) for route in self.routes if "via" in route]
        return [
            (interface, ipaddress.ip_network(address, strict=False))
            for interface, address in addresses + gateways
            if interface in self._leading_out
            or not (_POD_INTERFACE.match(interface) or interface in pod_bridges)
        ]

    @cached_property
    def _leading_out(self) -> set[str]:
        """The interfaces of default routes, and the bridges that hold a network card: pods may share those."""
        cards = (
            details
            for name, details in self.links.items()
            if not _POD_INTERFACE.match(name)
            and not re.search(r"\\ +(veth|vxlan|geneve|gretap|tun|dummy) ", details)
        )
        bridges = {bridge for details in cards for bridge in re.findall(r" master (\S+)", details)}
        return bridges | {route.get("dev", "") for route in self.routes if route["to"] == "default"}

    def pod_interfaces(self, pod_bridges: Collection[str]) -> list[str]:
        """Where the packets of this node's pods come in, as its packet filters see it."""
        routed = [
            route["dev"]
            for route in self.routes
            if "via" not in route
            and "dev" in route
            and any(_covers(route["to"], str(pod)) for pod in self.pods)
        ]
        return list(dict.fromkeys(routed or pod_bridges))

    @property
    def uplink(self) -> str:
        defaults = [route.get("dev", "") for route in self.routes if route["to"] == "default"]
        return next(
            iter(defaults + [name for name, _network in self.own_networks(()) if name != "lo"]), ""
        )


def _covers(destination: str, address: str) -> bool:
    network = as_network(destination)
    return network is not None and ipaddress.ip_address(address) in network
