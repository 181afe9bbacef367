"""Connecting from the network namespaces of running pods.

Only sockets are made, and nothing is left behind.
"""

import ctypes
import glob
import ipaddress
import os
import re
import socket
import threading
from typing import TYPE_CHECKING, Dict, List, NamedTuple, Optional, Sequence, Set

from .._commands import in_parallel
from .._files import read_text

if TYPE_CHECKING:
    from .._protocol.network import Attempt, Target

_CLONE_NEWNET = 0x40000000
_TIMEOUT = 2
_SAMPLE = 4  # a network policy may shut in any one pod
_POD_CGROUP = re.compile(r"kubepods|/k8s\.io/")
_CRIO_NAMESPACE = re.compile(r"/[0-9a-f]{8}(-[0-9a-f]+){4}$")
_NEEDS_THE_API = {"coredns", "kube-controller"}
_SIDECARS = {"envoy", "linkerd2-proxy"}  # these accept each connection themselves


class _Namespace(NamedTuple):
    path: str
    is_pod: bool  # false if nothing shows what it is for
    needs_api: bool


class Pod(NamedTuple):
    namespace: str  # a path to it
    addresses: List[str]
    needs_api: bool = False


def find(ranges: Sequence[str], node_addresses: Sequence[str]) -> List[Pod]:
    """Return a few pods, the likeliest to be allowed out first.

    A namespace made by hand counts if it is within `ranges`.
    """
    pods = []
    for namespace in _namespaces():
        addresses = _pod_addresses(namespace.path, node_addresses)
        is_in_range = any(_is_within(address, ranges) for address in addresses)
        if addresses and (namespace.is_pod or is_in_range):
            pods.append(Pod(namespace.path, addresses, namespace.needs_api))
        if len(pods) == _SAMPLE:
            break
    return pods


def attempt(pods: List[Pod], target: "Target") -> Optional["Attempt"]:
    """Connect to the target from each pod. Return None if none of them could try."""
    if target["kind"] == "pod":
        return _attempt_between_pods(pods, target)
    return _attempt_port(pods, target)


def _attempt_port(pods: List[Pod], target: "Target") -> Optional["Attempt"]:
    address = target["address"]
    sources = [pod for pod in pods if _has_family_of(pod, address)]
    if not sources:
        return None
    errors = in_parallel(lambda pod: _connect(pod.namespace, address, target["port"]), sources)
    return {**target, "error": errors[0] if all(errors) else ""}


def _attempt_between_pods(pods: List[Pod], target: "Target") -> Optional["Attempt"]:
    # It takes a listener, since a firewall's rejection can look just like a closed port.
    address = target["address"]
    owners = [pod for pod in pods if address in pod.addresses]
    others = [pod for pod in pods if address not in pod.addresses]
    try:
        with _socket_in(owners[0].namespace, address, socket.SOCK_STREAM) as listener:
            listener.bind((address, 0))
            listener.listen(_SAMPLE)
            return _attempt_port(others, {**target, "port": listener.getsockname()[1]})
    except OSError:
        return None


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
        if not programs[identity] & _SIDECARS:
            needs_api = bool(programs[identity] & _NEEDS_THE_API)
            namespaces.append(_Namespace(path, is_pod=True, needs_api=needs_api))
    for path in sorted(glob.glob("/run/netns/*")):
        identity = _identity(path)
        if identity not in not_pods and identity not in paths:
            is_crios = bool(_CRIO_NAMESPACE.search(path))
            namespaces.append(_Namespace(path, is_pod=is_crios, needs_api=False))
    return sorted(namespaces, key=lambda namespace: not namespace.needs_api)


def _identity(path: str) -> Optional[int]:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


def _is_within(address: str, ranges: Sequence[str]) -> bool:
    return any(ipaddress.ip_address(address) in ipaddress.ip_network(cidr) for cidr in ranges)


def address_family(address: str) -> int:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def _has_family_of(pod: Pod, address: str) -> bool:
    families = [address_family(pod_address) for pod_address in pod.addresses]
    return address_family(address) in families


def _socket_in(namespace: str, address: str, kind: int) -> socket.socket:
    # A socket stays in the namespace where it was made, so only a short-lived thread has to enter.
    sockets = []

    def enter(descriptor: int) -> None:
        if ctypes.CDLL(None).setns(descriptor, _CLONE_NEWNET) == 0:
            sockets.append(socket.socket(address_family(address), kind))

    with open(namespace, "rb") as file:
        thread = threading.Thread(target=enter, args=(file.fileno(),))
        thread.start()
        thread.join()
    if not sockets:
        raise OSError(0, "the pod's network namespace cannot be entered")
    return sockets[0]


def _pod_addresses(namespace: str, node_addresses: Sequence[str]) -> List[str]:
    """Return the addresses from which a pod would talk to the node."""
    addresses = []
    for node_address in node_addresses:
        try:
            # Connecting a datagram socket picks a route, and sends nothing.
            with _socket_in(namespace, node_address, socket.SOCK_DGRAM) as unsent:
                unsent.connect((node_address, 9))
                address = unsent.getsockname()[0]
        except OSError:
            continue
        if not address.startswith("fe80:"):
            addresses.append(address)
    return addresses


def _connect(namespace: str, address: str, port: int) -> str:
    """Return the error, which is empty if the connection was made."""
    try:
        with _socket_in(namespace, address, socket.SOCK_STREAM) as connection:
            connection.settimeout(_TIMEOUT)
            connection.connect((address, port))
    except OSError as error:
        return error.strerror or "timed out"
    return ""
