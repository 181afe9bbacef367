"""The running pods, and working in their network namespaces.

Only sockets are made there, and nothing is left behind.
"""

import ctypes
import glob
import ipaddress
import os
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence, Set, TypeVar

from .._files import read_text
from .answers import address_family

Result = TypeVar("Result")

SAMPLE = 4  # a network policy may shut in any one pod
_CLONE_NEWNET = 0x40000000
_LONGEST_RESOLV_CONF = 8192
_CLUSTER_DOMAIN = re.compile(
    r"(?m)^search\s+\S+\s+svc\.((?:[a-z0-9-]{1,63}\.){0,8}[a-z0-9-]{1,63})\b"
)
_POD_CGROUP = re.compile(r"kubepods|/k8s\.io/")
_CRIO_NAMESPACE = re.compile(r"/[0-9a-f]{8}(-[0-9a-f]+){4}$")
_NEEDS_THE_API = {"coredns", "kube-controller"}
_SIDECARS = {"envoy", "linkerd2-proxy"}  # these accept each connection themselves


class CannotEnter(Exception):
    """The namespace has gone, or is closed to us."""


class _Namespace(NamedTuple):
    path: str
    is_pod: bool  # false if nothing shows what it is for
    needs_api: bool = False
    has_sidecar: bool = False


class Pod(NamedTuple):
    namespace: str  # a path to it
    addresses: List[str]
    needs_api: bool = False
    has_sidecar: bool = False


class Resolver(NamedTuple):
    address: str
    domain: str  # the cluster's


def find(ranges: Sequence[str], node_addresses: Sequence[str]) -> List[Pod]:
    """Return the pods, the likeliest to be allowed out first.

    A namespace made by hand counts if it is within `ranges`.
    """
    pods = []
    for namespace in _namespaces():
        try:
            addresses = run_in(namespace.path, partial(_source_addresses, node_addresses))
        except CannotEnter:
            continue
        is_in_range = any(_is_within(address, ranges) for address in addresses)
        if addresses and (namespace.is_pod or is_in_range):
            pods.append(Pod(namespace.path, addresses, namespace.needs_api, namespace.has_sidecar))
    return pods


def run_in(namespace: str, action: Callable[[], Result]) -> Result:
    """Call the action in a short-lived thread that has entered a network namespace."""

    def enter_and_act() -> Result:
        try:
            with open(namespace, "rb") as file:
                has_entered = ctypes.CDLL(None).setns(file.fileno(), _CLONE_NEWNET) == 0
        except OSError:
            has_entered = False
        if not has_entered:
            raise CannotEnter
        return action()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(enter_and_act).result()


def resolver_of(pod: Pod) -> Optional[Resolver]:
    """Return the cluster DNS that the kubelet gave a pod, if it gave one."""
    process = re.match(r"/proc/\d+", pod.namespace)
    if not process:
        return None
    # The pod may have put anything there, such as a link or a pipe.
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    try:
        with open(os.open(f"{process.group()}/root/etc/resolv.conf", flags), "rb") as file:
            text = os.read(file.fileno(), _LONGEST_RESOLV_CONF).decode(errors="replace")
    except OSError:
        return None
    return parse_resolver(text)


def parse_resolver(text: str) -> Optional[Resolver]:
    try:
        server = ipaddress.ip_address(re.findall(r"(?m)^nameserver\s+(\S+)", text)[0])
    except (IndexError, ValueError):
        return None
    domain = _CLUSTER_DOMAIN.search(text)
    if not domain or server.is_loopback:
        return None
    return Resolver(str(server), domain.group(1))


def _namespaces() -> List[_Namespace]:
    """Return each network namespace but the node's, with those that need the API first."""
    not_pods = (None, _identity("/proc/self/ns/net"))
    paths: Dict[Optional[int], str] = {}
    programs: Dict[Optional[int], Set[str]] = {}
    for process in glob.glob("/proc/[0-9]*"):
        identity = _identity(f"{process}/ns/net")
        if identity in not_pods:
            continue
        program = read_text(f"{process}/comm").strip()
        if program == "pause" or (program and _POD_CGROUP.search(read_text(f"{process}/cgroup"))):
            paths.setdefault(identity, f"{process}/ns/net")
            programs.setdefault(identity, set()).add(program)

    namespaces = []
    for identity, path in paths.items():
        needs_api = bool(programs[identity] & _NEEDS_THE_API)
        has_sidecar = bool(programs[identity] & _SIDECARS)
        namespaces.append(_Namespace(path, True, needs_api, has_sidecar))
    for path in sorted(glob.glob("/run/netns/*")):
        identity = _identity(path)
        if identity not in not_pods and identity not in paths:
            is_crios = bool(_CRIO_NAMESPACE.search(path))
            namespaces.append(_Namespace(path, is_pod=is_crios))
    return sorted(namespaces, key=lambda each: (each.has_sidecar, not each.needs_api))


def _identity(path: str) -> Optional[int]:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


def _is_within(address: str, ranges: Sequence[str]) -> bool:
    return any(ipaddress.ip_address(address) in ipaddress.ip_network(cidr) for cidr in ranges)


def _source_addresses(node_addresses: Sequence[str]) -> List[str]:
    """Return the addresses from which this thread's namespace would talk to the node."""
    addresses = []
    for node_address in node_addresses:
        try:
            # Connecting a datagram socket picks a route, and sends nothing.
            with socket.socket(address_family(node_address), socket.SOCK_DGRAM) as unsent:
                unsent.connect((node_address, 9))
                address = unsent.getsockname()[0]
        except OSError:
            continue
        if not address.startswith("fe80:"):
            addresses.append(address)
    return addresses
