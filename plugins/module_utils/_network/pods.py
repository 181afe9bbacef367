"""Connecting from the network namespaces of running pods. Only sockets are made, and nothing is left behind."""

import ctypes
import glob
import ipaddress
import os
import re
import socket
import threading
import time
from typing import Dict, List, Optional, Sequence, Set

from .._commands import in_parallel
from .._files import Json, read_text
from .._transaction.failure import Failure

_CLONE_NEWNET = 0x40000000
_TIMEOUT = 2
_SAMPLE = 4  # a network policy may shut in any one pod
_POD_CGROUP = re.compile(r"kubepods|/k8s\.io/")
_CRIO_NAMESPACE = re.compile(r"/[0-9a-f]{8}(-[0-9a-f]+){4}$")
_NEEDS_THE_API = {"coredns", "kube-controller"}
_ANSWERS_FOR_ANYONE = {"envoy", "linkerd2-proxy"}  # a sidecar accepts each connection itself


def find(ranges: Sequence[str], node_addresses: Sequence[str]) -> List[Json]:
    """A few pods, the likeliest to be allowed out first. A namespace made by hand counts if it is within `ranges`."""
    networks = [ipaddress.ip_network(each) for each in ranges]
    pods = []
    for path, kind in _namespaces().items():
        addresses = list(filter(None, (_source(path, address) for address in node_addresses)))
        in_range = any(ipaddress.ip_address(address) in network for address in addresses for network in networks)
        if addresses and (kind != "unknown" or in_range):
            pods.append({"path": path, "kind": kind, "addresses": addresses})
        if len(pods) == _SAMPLE:
            break
    return pods


def attempt(pods: List[Json], target: Json) -> Optional[Json]:
    """The target with an `error`, which is empty if some pod got through. None if no pod has its address family."""
    if "port" not in target:
        return _attempt_pod(pods, target)
    able = [pod for pod in pods if _family(target["address"]) in map(_family, pod["addresses"])]
    errors = in_parallel(lambda pod: _connect(pod["path"], target["address"], target["port"]), able)
    return {**target, "error": errors[0] if all(errors) else ""} if able else None


def prove(check: Json) -> None:
    """Pods are looked for afresh each time, since they come and go."""
    deadline = time.monotonic() + check["patience"]
    while True:
        errors = _errors(find(check["ranges"], check["node_addresses"]), check["targets"])
        if not errors:
            return
        if time.monotonic() > deadline:
            raise Failure("pod-network", "Pods cannot reach the API server.", "; ".join(errors), fix=check["fix"])
        time.sleep(0.5)


def _errors(pods: List[Json], targets: List[Json]) -> List[str]:
    untried = {"error": "no pod is left to try from"}
    errors = in_parallel(lambda target: (attempt(pods, target) or untried)["error"], targets)
    return [f"{target['address']} port {target['port']}: {error}" for target, error in zip(targets, errors) if error]


def _attempt_pod(pods: List[Json], target: Json) -> Optional[Json]:
    """It takes a listener, since a firewall's rejection can look just like a closed port."""
    others = [pod for pod in pods if target["address"] not in pod["addresses"]]
    path = next(pod["path"] for pod in pods if pod not in others)
    try:
        with _socket_in(path, target["address"], socket.SOCK_STREAM) as listener:
            listener.bind((target["address"], 0))
            listener.listen(_SAMPLE)
            return attempt(others, {**target, "port": listener.getsockname()[1]})
    except OSError:
        return None


def _namespaces() -> Dict[str, str]:
    """A path to each network namespace but the node's, and its kind: `system` for a pod that needs the API."""
    paths: Dict[Optional[int], str] = {}
    programs: Dict[Optional[int], Set[str]] = {}
    not_pods = (None, _identity("/proc/self/ns/net"))
    for process in glob.glob("/proc/[0-9]*"):
        identity = _identity(f"{process}/ns/net")
        name = "" if identity in not_pods else read_text(f"{process}/comm").strip()
        if name == "pause" or (name and _POD_CGROUP.search(read_text(f"{process}/cgroup"))):
            paths.setdefault(identity, f"{process}/ns/net")
            programs.setdefault(identity, set()).add(name)
    usable = {paths[identity]: names for identity, names in programs.items() if not names & _ANSWERS_FOR_ANYONE}
    kinds = {path: "system" if names & _NEEDS_THE_API else "pod" for path, names in usable.items()}
    for path in sorted(glob.glob("/run/netns/*")):
        if _identity(path) not in (*not_pods, *paths):
            kinds[path] = "pod" if _CRIO_NAMESPACE.search(path) else "unknown"
    return dict(sorted(kinds.items(), key=lambda item: item[1] != "system"))


def _identity(path: str) -> Optional[int]:
    try:
        return os.stat(path).st_ino
    except OSError:
        return None


def _family(address: str) -> int:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


def _socket_in(path: str, address: str, kind: int) -> socket.socket:
    """A socket stays in the namespace where it was made, so only a short-lived thread has to enter it."""
    made = []

    def enter(descriptor: int) -> None:
        if ctypes.CDLL(None).setns(descriptor, _CLONE_NEWNET) == 0:
            made.append(socket.socket(_family(address), kind))

    with open(path, "rb") as namespace:
        thread = threading.Thread(target=enter, args=(namespace.fileno(),))
        thread.start()
        thread.join()
    if not made:
        raise OSError(0, "the pod's network namespace cannot be entered")
    return made[0]


def _source(path: str, destination: str) -> Optional[str]:
    """The pod's address. Connecting a datagram socket picks a route, and sends nothing."""
    try:
        with _socket_in(path, destination, socket.SOCK_DGRAM) as unsent:
            unsent.connect((destination, 9))
            address: str = unsent.getsockname()[0]
    except OSError:
        return None
    return None if address.startswith("fe80:") else address


def _connect(path: str, address: str, port: int) -> str:
    try:
        with _socket_in(path, address, socket.SOCK_STREAM) as connection:
            connection.settimeout(_TIMEOUT)
            connection.connect((address, port))
    except OSError as error:
        return error.strerror or "timed out"
    return ""
