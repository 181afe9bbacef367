"""Finding the cluster's pod and service ranges and its API port, and judging whether a range is safe to trust."""

from __future__ import annotations

import contextlib
import ipaddress
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..._core.findings import Refusal
from ..._formats.yaml import yaml_file
from ..._planning.draft import Draft
from ..._planning.plan import Plan
from ..._runtimes.microk8s.snap import ARGS as MICROK8S_ARGS
from .host import Host
from .iptables import Network, as_network

_CALICO_MANIFEST = f"{MICROK8S_ARGS}/cni-network/cni.yaml"
_CONTROLLER_MANAGER = "/etc/kubernetes/manifests/kube-controller-manager.yaml"
_API_SERVER = "/etc/kubernetes/manifests/kube-apiserver.yaml"
_K3S_CONFIG = "/etc/rancher/k3s/config.yaml"
_FLANNEL = "/run/flannel/subnet.env"
_CNI_DIRECTORIES = (
    f"{MICROK8S_ARGS}/cni-network",
    "/var/lib/rancher/k3s/agent/etc/cni/net.d",
    "/etc/cni/net.d",
)
PATHS = (_CONTROLLER_MANAGER, _API_SERVER, _FLANNEL, *_CNI_DIRECTORIES)

_WIDEST = {4: 8, 6: 32}
_RESERVED = (
    "0.0.0.0/8",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "224.0.0.0/3",
    "::/8",
    "fe80::/10",
    "ff00::/8",
)
_NOT_FOR_PODS = re.compile(r"podman|nerdctl")


@dataclass(frozen=True)
class Ranges:
    networks: tuple[Network, ...] = ()
    source: str = ""
    is_one_nodes_share: bool = False

    def __str__(self) -> str:
        return f"{', '.join(map(str, self.networks))} from {self.source}"

    def misses_pods(self, host: Host) -> bool:
        """Each family that both have must hold a pod."""
        shared = {network.version for network in self.networks} & {pod.version for pod in host.pods}
        held = {pod.version for pod in host.pods for network in self.networks if pod in network}
        return bool(host.pods) and (not held or held != shared)

    def without(self, *versions: int) -> Ranges:
        return replace(
            self, networks=tuple(each for each in self.networks if each.version not in versions)
        )


@dataclass(frozen=True)
class Cni:
    """The network that the runtime gives to pods: the first file by name."""

    path: str = ""
    types: tuple[str, ...] = ()
    bridges: tuple[str, ...] = ()
    subnets: tuple[str, ...] = ()


def unfit(network: Network) -> str | None:
    """Why no pod range can be like this, if that is so."""
    if network.prefixlen < _WIDEST[network.version]:
        return f"is wider than /{_WIDEST[network.version]}"
    reserved = (each for each in map(ipaddress.ip_network, _RESERVED) if each.overlaps(network))
    return next((f"overlaps the reserved range {each}" for each in reserved), None)


def read_cni(files: Draft) -> Cni:
    for path in (path for directory in _CNI_DIRECTORIES for path in files.glob(f"{directory}/*")):
        if not path.endswith((".conf", ".conflist", ".json")) or _NOT_FOR_PODS.search(path):
            continue
        with contextlib.suppress(ValueError, RecursionError, Refusal):
            data = json.loads(files.lenient_text(path) or "")
            types = tuple(_values(data, "type"))
            bridges = tuple(_values(data, "bridge")) or (
                ("cni0",) if {"bridge", "flannel"} & set(types) else ()
            )
            return Cni(path, types, bridges, tuple(_values(data, "subnet")))
    return Cni()


def _values(data: Any, key: str) -> Iterator[str]:
    for name, value in (
        data.items()
        if isinstance(data, dict)
        else enumerate(data)
        if isinstance(data, list)
        else ()
    ):
        yield from [value] if name == key and isinstance(value, str) else _values(value, key)


def pod_ranges(plan: Plan, host: Host, cni: Cni) -> Ranges:
    """The first that the running pods bear out: a network plugin may ignore what the control plane was told."""
    found = (
        each
        for each in _pod_candidates(plan, host, cni)
        if each.networks and not each.misses_pods(host)
    )
    return next(found, Ranges()).without(*filter(host.pods_lack, (4, 6)))


def _pod_candidates(plan: Plan, host: Host, cni: Cni) -> Iterator[Ranges]:
    files = plan.before
    if plan.snapshot.of_kind("microk8s"):
        yield _in_file(
            files, _CALICO_MANIFEST, r"name: CALICO_IPV[46]POOL_CIDR\s+value: (\S+)", every=True
        )
        yield _flag_in_file(files, f"{MICROK8S_ARGS}/kube-proxy", "cluster-cidr")
    yield from _rancher(plan, "cluster-cidr", "10.42.0.0/16")
    yield _flag_in_file(files, _CONTROLLER_MANAGER, "cluster-cidr")
    yield _parsed([host.flags.get("cluster-cidr", "")], "a running --cluster-cidr")
    yield _in_file(files, _FLANNEL, r"FLANNEL_(?:IPV6_)?NETWORK=(\S+)", every=True)
    rules = "\n".join(rule for ruleset in host.rulesets for rule in ruleset.services)
    yield _parsed(re.findall(r"! -s (\S+) .*KUBE-MARK-MASQ", rules), "kube-proxy's rules")
    yield Ranges(_parsed(cni.subnets, "").networks, cni.path, is_one_nodes_share=True)


def service_ranges(plan: Plan, host: Host) -> Ranges:
    flag = "service-cluster-ip-range"
    is_microk8s = plan.snapshot.of_kind("microk8s")
    candidates = [
        _flag_in_file(
            plan.before, f"{MICROK8S_ARGS}/kube-apiserver" if is_microk8s else _API_SERVER, flag
        ),
        *_rancher(plan, "service-cidr", "10.43.0.0/16"),
        _parsed([host.flags.get(flag, "")], f"a running --{flag}"),
    ]
    return next((each for each in candidates if each.networks), Ranges())


def configured_api_ports(plan: Plan, host: Host) -> list[str]:
    """Where this node's API server is told to listen, whether or not it is up."""
    files = plan.before
    found = [host.flags.get("secure-port", "")]
    path = f"{MICROK8S_ARGS}/kube-apiserver" if plan.snapshot.of_kind("microk8s") else _API_SERVER
    found += _flag_values(files, path, "secure-port")[-1:]
    for daemon in plan.snapshot.of_kind("k3s"):
        values = []
        for config in (_K3S_CONFIG, *files.glob(f"{_K3S_CONFIG}.d/*.y*ml")):
            values.append(str(files.load(config, yaml_file).get("https-listen-port", "")))
        for unit_file in (daemon.unit or {}).get("files", []):
            values += _flag_values(files, unit_file, "https-listen-port")
        found += list(filter(None, values))[-1:]
    return found


def _flag_values(files: Draft, path: str, flag: str) -> list[str]:
    text = re.sub(r"(?m)^\s*#.*", "", files.lenient_text(path) or "")
    return re.findall(rf"--{flag}[=\s\\\"']+(\d+)", text)


def _rancher(plan: Plan, key: str, default: str) -> Iterator[Ranges]:
    """An agent is told the ranges by its server, so the default holds only for a server."""
    for daemon in plan.snapshot.of_kind("k3s", "rke2"):
        files, config = plan.before, f"/etc/rancher/{daemon.kind}/config.yaml"
        for path in reversed((daemon.unit or {}).get("files", [])):
            yield _flag_in_file(files, path, key)
        for path in reversed([config, *files.glob(f"{config}.d/*.y*ml")]):
            yield _parsed([str(files.load(path, yaml_file).get(key, ""))], path)
        if "agent" not in daemon.id and not (daemon.is_stopped and not daemon.starts_at_boot):
            yield _parsed([default], f"{daemon.kind}'s default")


def _flag_in_file(files: Draft, path: str, flag: str) -> Ranges:
    return _in_file(files, path, rf"--{flag}[=\s\\\"']+(\S+)")


def _in_file(files: Draft, path: str, pattern: str, every: bool = False) -> Ranges:
    found = re.findall(pattern, re.sub(r"(?m)^\s*#.*", "", files.lenient_text(path) or ""))
    return _parsed(found if every else found[-1:], path)


def _parsed(texts: Sequence[str], source: str) -> Ranges:
    networks = filter(None, map(as_network, re.findall(r"[0-9A-Fa-f.:]+/\d+", " ".join(texts))))
    return Ranges(tuple(dict.fromkeys(networks)), source)
