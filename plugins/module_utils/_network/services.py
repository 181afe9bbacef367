"""The cluster's services and their endpoints, from the rules that kube-proxy keeps on this node."""

import ipaddress
import re
from typing import Dict, Iterator, List, NamedTuple, Sequence

from .._commands import run
from .socket_tables import rows

API_SERVER = "default/kubernetes"
USUAL_API_PORTS = (6443, 16443)

_CLUSTER_IP = re.compile(
    r'-d (\S+)/\d+ -p (\w+) .*--comment "([^":\s]+)\S* cluster IP".* --dport (\d+) '
)
_DESTINATION = re.compile(r"-j DNAT .*--to-destination \[?([0-9a-f.:]+?)\]?:(\d+)(?: |$)")
_NEXT_CHAIN = re.compile(r"-j (KUBE-(?:SVC|SVL|SEP)-\S+)")
_NFT_SERVICE = re.compile(r"(\S+) \. (tcp|udp) \. (\d+)[^:,]* : goto service-\w+-([^\s,]+)")
_NFT_ENDPOINT = re.compile(r"chain endpoint-\w+-(\S+)__([0-9a-f.]+)/(\d+) ")
_IPVS_ROW = re.compile(r"(?m)^(TCP|UDP|SCTP|FWM|  ->) +(?:\[?([0-9A-Fa-f:]+?)\]?:([0-9A-F]{4}) )?")


class Endpoint(NamedTuple):
    address: str
    port: int


class Service(NamedTuple):
    name: str  # as in default/kubernetes; empty if it is not known
    address: str
    protocol: str
    port: int
    endpoints: List[Endpoint]


def in_iptables(saved: str) -> List[Service]:
    # In a large cluster only a service's first rule has a comment, so the jumps are followed.
    chains: Dict[str, List[str]] = {}
    for rule in saved.splitlines():
        if rule.startswith("-A KUBE-S"):
            chains.setdefault(rule.split(None, 2)[1], []).append(rule)

    def endpoints_behind(rule: str) -> Iterator[Endpoint]:
        for address, port in _DESTINATION.findall(rule):
            yield Endpoint(address, int(port))
        for chain in _NEXT_CHAIN.findall(rule):
            for inner in chains.get(chain, []):
                yield from endpoints_behind(inner)

    services = []
    for rule in chains.get("KUBE-SERVICES", []):
        for address, protocol, name, port in _CLUSTER_IP.findall(rule):
            endpoints = sorted(set(endpoints_behind(rule)))
            if endpoints:
                services.append(Service(name, address, protocol, int(port), endpoints))
    return services


def in_nftables(chain_listing: str) -> List[Service]:
    services = []
    for family, chains in re.findall(r"(?ms)^table (ip6?) kube-proxy \{(.*?)^\}", chain_listing):
        endpoints: Dict[str, List[Endpoint]] = {}
        for port_name, address, port in _NFT_ENDPOINT.findall(chains):
            if family == "ip6":
                address = address.replace(".", ":")  # a chain's name cannot have colons
            endpoints.setdefault(port_name, []).append(Endpoint(address, int(port)))
        listing = run(["nft", "list", "map", family, "kube-proxy", "service-ips"]).stdout
        for address, protocol, port, port_name in _NFT_SERVICE.findall(listing):
            if port_name in endpoints:
                name = "/".join(port_name.split("/")[:2])
                services.append(Service(name, address, protocol, int(port), endpoints[port_name]))
    return services


def in_ipvs() -> List[Service]:
    services = []
    endpoints: List[Endpoint] = []
    for kind, digits, port in _IPVS_ROW.findall("".join(rows("/proc/net/ip_vs"))):
        if kind != "  ->":
            endpoints = []
        if not digits:
            continue
        address = str(ipaddress.ip_address(digits if ":" in digits else int(digits, 16)))
        if kind == "  ->":
            endpoints.append(Endpoint(address, int(port, 16)))
        else:
            services.append(Service("", address, kind.lower(), int(port, 16), endpoints))
    return [_named(service) for service in services if service.endpoints]


def _named(service: Service) -> Service:
    """IPVS keeps no names. The API server's service has the first address of its range."""
    is_first = service.address.endswith((".1", "::1")) and service.port == 443
    if is_first and all(endpoint.port in USUAL_API_PORTS for endpoint in service.endpoints):
        return service._replace(name=API_SERVER)
    return service


def api_endpoints(services: Sequence[Service]) -> List[Endpoint]:
    endpoints = set()
    for service in services:
        if service.name == API_SERVER:
            endpoints.update(service.endpoints)
    return sorted(endpoints)
