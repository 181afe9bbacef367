"""What bears on pod traffic, mostly as the node's own tools print it. The controller makes sense of it."""

import glob
import re
import socket
import struct
from typing import Dict, List, Optional, Sequence, Set, Tuple

from .. import _systemd as systemd
from .._commands import Completed, in_parallel, run, which
from .._discovery import processes
from .._files import Json, read_text
from . import firewalld_definitions, pods

_UNITS = ("firewalld", "NetworkManager", "netfilter-persistent", "iptables", "ip6tables")
_COMMANDS = {
    "addresses": "ip -o address",
    "links": "ip -o -d link",
    "routes4": "ip -o -4 route",
    "routes6": "ip -o -6 route",
    "nft_chains": "nft list chains",
}
_COMMANDS_OF_UNIT = {
    "firewalld.service": {
        "zones": "firewall-cmd --list-all-zones",
        "permanent_zones": "firewall-cmd --permanent --list-all-zones",
        "default_zone": "firewall-cmd --get-default-zone",
        "firewalld_version": "firewall-cmd --version",
    },
    "NetworkManager.service": {"devices": "nmcli -t -f DEVICE,STATE device"},
}
_POLICIES = {
    "policies": "firewall-cmd --list-all-policies",
    "permanent_policies": "firewall-cmd --permanent --list-all-policies",
}
_DIRECT_RULES = {
    "direct_rules": "firewall-cmd --direct --get-all-rules",
    "permanent_direct_rules": "firewall-cmd --permanent --direct --get-all-rules",
}
_TIMEOUT = 90  # firewalld answers one caller at a time, and slowly on a busy node
_SYSCTLS = ("ipv4/ip_forward", "ipv6/conf/all/forwarding", "ipv6/conf/*/accept_ra", "bridge/bridge-nf-call-ip*")
_FLAG = re.compile(r"--(cluster-cidr|service-cluster-ip-range|secure-port|proxy-mode)[= ](\S+)")
_API_PORTS = (6443, 16443)
# These grow with the cluster, and hold its own policy, which is none of our business.
_CLUSTER_CHAIN = re.compile(r"(:|-A )(cali-|KUBE-(?!FORWARD))")
_SERVICE = re.compile(r"default/kubernetes:https|kube-system/(kube-dns|rke2-coredns\S*):(dns|udp-53)\b")
_API_SERVICE = re.compile(r"-d (\S+)/\d+ .*default/kubernetes:https")
_API_ENDPOINT = re.compile(r"default/kubernetes:https.* --to-destination \S+:(\d+)")


def gather(ranges: Sequence[str]) -> Json:
    units = systemd.show([f"{name}.service" for name in _UNITS])
    commands = dict(_COMMANDS)
    for name, unit in units.items():
        commands.update(_COMMANDS_OF_UNIT.get(name, {}) if unit["state"] == "active" else {})
    printed = _run_all(commands)
    if "firewalld_version" in printed:
        is_old = re.match(r"0\.[0-8]\.", printed["firewalld_version"].stdout)
        printed.update(_run_all(_DIRECT_RULES if is_old else _POLICIES))
    rulesets = list(filter(None, in_parallel(_ruleset, _iptables_programs())))
    kubernetes = processes.find({"kube-apiserver", "kube-controller", "kube-proxy"})
    flags = _flags(kubernetes)
    if "zones" in printed or any("-j ufw" in line for ruleset in rulesets for line in ruleset["filter"]):
        printed["listeners"] = run(["ss", "-lntup"])  # it reads every process's open files
    listings = "\n".join(done.stdout for name, done in printed.items() if name.endswith(("zones", "policies")))
    service_rules = "\n".join(rule for ruleset in rulesets for rule in ruleset["services"])
    endpoint_ports = sorted({int(port) for port in _API_ENDPOINT.findall(service_rules)})

    addresses = re.findall(r"^\d+: (?!lo )\S+\s+inet6? ([^/ ]+).* scope global", printed["addresses"].stdout, re.M)
    node_addresses = list({":" in address: address for address in reversed(addresses)}.values())
    found = pods.find(ranges, node_addresses)
    services = set(_API_SERVICE.findall(service_rules))
    targets = _api_ports(flags.get("secure-port", ""), node_addresses, endpoint_ports)
    targets += [{"kind": "service", "address": address, "port": 443} for address in sorted(services)]
    targets += [{"kind": "pod", "address": address} for pod in found[:2] for address in pod["addresses"]]
    return {
        "units": units,
        "printed": {name: done.stdout for name, done in printed.items() if not done.rc},
        "complaints": {name: done.complaint for name, done in printed.items() if done.rc},
        "rulesets": rulesets,
        "legacy_tables": read_text("/proc/net/ip_tables_names").split(),
        "sysctls": _sysctls(),
        "flags": flags,
        "api_endpoint_ports": endpoint_ports,
        "firewalld_services": firewalld_definitions.services(listings),
        "icmp_versions": firewalld_definitions.icmp_versions(listings),
        "node_addresses": node_addresses,
        "pods": [pod["addresses"] for pod in found],
        "has_system_pod": any(pod["kind"] == "system" for pod in found),
        "has_named_namespaces": bool(glob.glob("/run/netns/*")),
        "attempts": list(filter(None, in_parallel(lambda target: pods.attempt(found, target), targets))),
    }


def _run_all(commands: Dict[str, str]) -> Dict[str, Completed]:
    return dict(zip(commands, in_parallel(lambda command: run(command.split(), _TIMEOUT), list(commands.values()))))


def _flags(kubernetes: List[Json]) -> Dict[str, str]:
    flags = {}
    for process in kubernetes:
        command = " ".join(process["argv"])
        for name, value in _FLAG.findall(command):
            if name != "secure-port" or "kube-apiserver" in command:  # the controller manager has one too
                flags[name] = value
    return flags


def _sysctls() -> Dict[str, str]:
    paths = (path for pattern in _SYSCTLS for path in glob.glob(f"/proc/sys/net/{pattern}"))
    return {path[len("/proc/sys/") :]: read_text(path).strip() for path in paths}


def _iptables_programs() -> List[str]:
    return [
        program
        for name in ("iptables", "ip6tables")
        for program in [each for each in (f"{name}-nft", f"{name}-legacy") if which(each)] or [name]
    ]


def _ruleset(program: str) -> Optional[Json]:
    """With no table named, the legacy program lists those in use, and so loads no kernel module."""
    saved = run([f"{program}-save"]).stdout
    if not saved.strip():
        return None
    table = re.search(r"^\*filter$.*?^COMMIT$", saved, re.M | re.S)
    return {
        "program": program,
        "is_nft": "nft" in program or ("legacy" not in program and "nf_tables" in run([program, "-V"]).stdout),
        "filter": [line for line in (table.group() if table else "").splitlines() if not _CLUSTER_CHAIN.match(line)],
        "services": [line for line in saved.splitlines() if _SERVICE.search(line) and "no endpoints" not in line],
        "owners": [owner for owner in ("KUBE-SERVICES", "cali-") if f"\n:{owner}" in saved],
    }


def _api_ports(secure_port: str, node_addresses: List[str], endpoint_ports: Sequence[int] = ()) -> List[Json]:
    """Where the API server listens on this node, other than on loopback."""
    ports = (int(secure_port),) if secure_port.isdigit() else endpoint_ports or _API_PORTS
    sockets = run(["grep", "-h", " 0A ", "/proc/net/tcp", "/proc/net/tcp6"]).stdout  # too long to read whole
    found: Set[Tuple[str, int]] = set()
    for digits, port in re.findall(r"^ *\d+: (\w+):(\w+) \S+ 0A ", sockets, re.M):
        words = [struct.pack("=I", int(word, 16)) for word in re.findall(".{8}", digits)]
        bound = socket.inet_ntop(socket.AF_INET if len(words) == 1 else socket.AF_INET6, b"".join(words))
        bound = re.sub(r"^::ffff:(?=\d+\.)", "", bound)
        wildcards = {"::": node_addresses, "0.0.0.0": [each for each in node_addresses if ":" not in each]}
        if int(port, 16) in ports and not re.match(r"127\.|::1$", bound):
            found.update((address, int(port, 16)) for address in wildcards.get(bound, [bound]))
    return [{"kind": "node", "address": address, "port": port} for address, port in sorted(found)]
