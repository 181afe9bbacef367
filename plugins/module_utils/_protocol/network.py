"""What the node reports about pod traffic."""

from typing import Dict, List, Literal, TypedDict

from .daemons import UnitFacts

Destination = Literal[
    "node",  # the API server's port on this node
    "service",  # the API server's service address
    "pod",  # another pod on this node
    "dns",  # the DNS service's address, or the name server that pods are given
    "far_dns",  # a DNS server on another node
    "far_pod",  # any other pod on another node
]


class _Target(TypedDict):
    kind: Destination
    address: str
    port: int


class Target(_Target, total=False):
    """Something that a pod should get an answer from."""

    query: str  # the name to ask a DNS server for
    must_resolve: bool  # the name is known to exist, so a failure to look it up is no answer
    servers: List[str]  # for `dns`: the DNS servers that kube-proxy knows


class _Attempt(Target):
    error: str  # empty if some pod got an answer


class Attempt(_Attempt, total=False):
    answers_node: bool  # for a query that failed: the node's own query got an answer


class RulesetFacts(TypedDict):
    program: str  # such as iptables-nft
    is_nft: bool
    filter: List[str]  # the lines of the filter table, without the cluster's own chains
    services: List[str]  # kube-proxy's rules for the API server and for DNS
    owners: List[str]  # "KUBE-SERVICES" and "cali-", if it has such chains


class _PodNetworkFacts(TypedDict):
    units: Dict[str, UnitFacts]  # firewalls and network managers
    # Both by the names that `_network/facts.py` gives its commands.
    printed: Dict[str, str]  # the output of those that succeeded
    complaints: Dict[str, str]  # the errors of those that failed
    rulesets: List[RulesetFacts]
    legacy_tables: List[str]
    sysctls: Dict[str, str]  # by path below /proc/sys
    flags: Dict[str, str]  # a few of those that Kubernetes's own processes run with
    api_endpoint_ports: List[int]  # where kube-proxy sends the API server's traffic
    firewalld_services: Dict[str, List[str]]  # the ports of each, as in 22/tcp, and its protocols
    icmp_versions: Dict[str, List[int]]  # the IP versions that have each of firewalld's ICMP types
    node_addresses: List[str]  # the first of each family
    pods: List[List[str]]  # the addresses of a few pods
    has_system_pod: bool  # one of them needs the API, so no policy should keep it out
    has_named_namespaces: bool
    attempts: List[Attempt]


class PodNetworkFacts(_PodNetworkFacts, total=False):
    control_plane: List[str]  # the API servers' addresses, by kube-proxy's rules
    has_network_policy: bool  # iptables shows that one applies to a pod of this node
    has_only_proxied_pods: bool  # each pod's connections end in a proxy of its own


class PodNetworkCheck(TypedDict):
    type: Literal["pod_network"]
    ranges: List[str]
    node_addresses: List[str]
    targets: List[Target]
    patience: int  # seconds for which to keep trying
    fix: str
    observed: bool
