"""What the node reports about pod traffic."""

from typing import Dict, List, Literal, TypedDict

from .daemons import UnitFacts

Destination = Literal["node", "service", "pod"]


class Target(TypedDict):
    """Something that a pod should be able to connect to."""

    kind: Destination
    address: str
    port: int


class Attempt(Target):
    error: str  # empty if some pod got through


class RulesetFacts(TypedDict):
    program: str  # such as iptables-nft
    is_nft: bool
    filter: List[str]  # the lines of the filter table, without the cluster's own chains
    services: List[str]  # kube-proxy's rules for the API server and for DNS
    owners: List[str]  # "KUBE-SERVICES" and "cali-", if it has such chains


class PodNetworkFacts(TypedDict):
    units: Dict[str, UnitFacts]  # firewalls and network managers
    # Both by the names that `_network/facts.py` gives its commands.
    printed: Dict[str, str]  # the output of those that succeeded
    complaints: Dict[str, str]  # the errors of those that failed
    rulesets: List[RulesetFacts]
    legacy_tables: List[str]
    sysctls: Dict[str, str]  # by path below /proc/sys
    flags: Dict[str, str]  # a few of those that Kubernetes's own processes run with
    api_endpoint_ports: List[int]  # where kube-proxy sends the API server's traffic
    firewalld_services: Dict[str, List[str]]  # the ports of each, as in 22/tcp
    icmp_versions: Dict[str, List[int]]  # the IP versions that have each of firewalld's ICMP types
    node_addresses: List[str]  # the first of each family
    pods: List[List[str]]  # the addresses of a few pods
    has_system_pod: bool  # one of them needs the API, so no policy should keep it out
    has_named_namespaces: bool
    attempts: List[Attempt]


class PodNetworkCheck(TypedDict):
    type: Literal["pod_network"]
    ranges: List[str]
    node_addresses: List[str]
    targets: List[Target]
    patience: int  # seconds for which to keep trying
    fix: str
    observed: bool
