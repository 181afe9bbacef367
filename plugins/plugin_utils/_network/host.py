"""A node's interfaces, routes and packet filters, read from what `module_utils/_network/facts.py` returns."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Literal

from ...module_utils._files import Json
from .iptables import Network, Ruleset

Destination = Literal["node", "service", "pod"]

_POD_INTERFACE = re.compile(
    r"cali|tunl\d|vxlan(-v6)?\.calico|w(ireguard|g-v6)\.cali|flannel|cni\d|cbr\d|kube-|weave|cilium_|lxc[0-9a-f_]{6}"
    r"|veth|antrea-|ovn-k8s|nodelocaldns"
)


def question(ranges: Sequence[Network] = ()) -> Json:
    return {"type": "pod_network", "ranges": [str(each) for each in ranges]}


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
        self.pods = [ipaddress.ip_address(address) for pod in facts.get("pods", ()) for address in pod]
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
            if each["kind"] == destination and version in (None, ipaddress.ip_address(each["address"]).version)
        ]
        # One pod's network policy may shut the others out.
        return None if not errors else not (all(errors) if destination == "pod" else any(errors))

    def service_address(self, pattern: str) -> str | None:
        """A service's address, from kube-proxy's rules."""
        rules = (rule for ruleset in self.rulesets for rule in ruleset.services if re.search(pattern, rule))
        return next((found[1] for rule in rules if (found := re.search(r" -d ([0-9a-f.:]+)/", rule))), None)

    @cached_property
    def links(self) -> dict[str, str]:
        return dict(re.findall(r"^\d+: ([^:@\s]+)\S* (.*)", self.printed.get("links", ""), re.MULTILINE))

    @cached_property
    def routes(self) -> list[dict[str, str]]:
        """Each has `to`, and may have `via`, `dev` and `proto`."""
        lines = (self.printed.get("routes4", "") + self.printed.get("routes6", "")).splitlines()
        details = re.compile(r"\b(via|dev|proto) (?:inet6? )?(\S+)")
        return [{"to": line.split()[0], **dict(details.findall(line))} for line in lines if line.strip()]

    def own_networks(self, pod_bridges: Collection[str]) -> list[tuple[str, Network]]:
        """Its attached networks and its gateways, by interface, other than those that carry pod traffic."""
        addresses = re.findall(r"^\d+: (\S+)\s+inet6? (\S+)", self.printed.get("addresses", ""), re.MULTILINE)
        gateways = [(route.get("dev", ""), route["via"]) for route in self.routes if "via" in route]
        return [
            (interface, ipaddress.ip_network(address, strict=False))
            for interface, address in addresses + gateways
            if not _POD_INTERFACE.match(interface) and interface not in pod_bridges
        ]

    def pod_interfaces(self, pod_bridges: Collection[str]) -> list[str]:
        """Where the packets of this node's pods come in, as its packet filters see it."""
        routed = [
            route["dev"]
            for route in self.routes
            if "via" not in route and "dev" in route and any(_covers(route["to"], str(pod)) for pod in self.pods)
        ]
        return list(dict.fromkeys(routed or [name for name in pod_bridges if name in self.links]))

    @property
    def uplink(self) -> str:
        defaults = [route.get("dev", "") for route in self.routes if route["to"] == "default"]
        return next(iter(defaults + [name for name, _network in self.own_networks(()) if name != "lo"]), "")


def _covers(destination: str, address: str) -> bool:
    try:
        return ipaddress.ip_address(address) in ipaddress.ip_network(destination, strict=False)
    except ValueError:
        return False
