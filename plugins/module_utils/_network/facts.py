"""What bears on pod traffic, mostly as the node's own tools print it.

The controller makes sense of it.
"""

import glob
import re
from typing import TYPE_CHECKING, Dict, List, Sequence

from .. import _systemd as systemd
from .._commands import Completed, in_parallel, run
from .._discovery import processes
from .._files import read_text
from . import api_server, attempts, firewalld_definitions, pods, rulesets, services
from .answers import address_family
from .cluster_targets import Cluster

if TYPE_CHECKING:
    from .._protocol.daemons import ProcessFacts, UnitFacts
    from .._protocol.network import PodNetworkFacts, RulesetFacts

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
_SYSCTLS = (
    "ipv4/ip_forward",
    "ipv6/conf/all/forwarding",
    "ipv6/conf/*/accept_ra",
    "bridge/bridge-nf-call-ip*",
)
_FLAG = re.compile(r"--(cluster-cidr|service-cluster-ip-range|secure-port|proxy-mode)[= ](\S+)")
_GLOBAL_ADDRESS = re.compile(r"^\d+: (?!lo )\S+\s+inet6? ([^/ ]+).* scope global", re.MULTILINE)
_ADDRESS = re.compile(r" inet6? ([^/ ]+)")


def gather(ranges: Sequence[str]) -> "PodNetworkFacts":
    units = systemd.show([f"{name}.service" for name in _UNITS])
    outputs = _run_commands(units)
    saved = rulesets.save_all()
    all_rulesets = [rulesets.cut_down(program, text) for program, text in saved.items()]
    all_rules = "\n".join(saved.values())
    flags = _flags(processes.find({"kube-apiserver", "kube-controller", "kube-proxy"}))
    if "zones" in outputs or _uses_ufw(all_rulesets):
        # Only a firewall makes this worth its time: it reads every process's open files.
        outputs["listeners"] = run(["ss", "-lntup"])
    listings = _firewalld_listings(outputs)
    node_addresses = _node_addresses(outputs["addresses"].stdout)

    proxied = services.in_iptables(all_rules) + services.in_nftables(outputs["nft_chains"].stdout)
    all_services = proxied + services.in_ipvs()
    api_endpoints = services.api_endpoints(all_services)
    endpoint_ports = sorted({endpoint.port for endpoint in api_endpoints})
    running = pods.find(ranges, node_addresses)
    sample = running[: pods.SAMPLE]
    own_addresses = _ADDRESS.findall(outputs["addresses"].stdout)
    routes = outputs["routes4"].stdout + outputs["routes6"].stdout
    cluster = Cluster(running, all_services, own_addresses, routes)

    targets = api_server.node_targets(flags.get("secure-port", ""), node_addresses, endpoint_ports)
    # With IPVS a firewall is opened to service addresses only once their range is known.
    targets += api_server.service_targets(proxied)
    for pod in sample[:2]:
        for address in pod.addresses:
            targets.append({"kind": "pod", "address": address, "port": 0})  # any that is free
    tried = attempts.try_from_pods(running, targets + cluster.targets())

    return {
        "units": units,
        "printed": {name: done.stdout for name, done in outputs.items() if not done.rc},
        "complaints": {name: done.complaint for name, done in outputs.items() if done.rc},
        "rulesets": all_rulesets,
        "legacy_tables": read_text("/proc/net/ip_tables_names").split(),
        "sysctls": _sysctls(),
        "flags": flags,
        "api_endpoint_ports": endpoint_ports,
        "firewalld_services": firewalld_definitions.services(listings),
        "icmp_versions": firewalld_definitions.icmp_versions(listings),
        "node_addresses": node_addresses,
        "pods": [pod.addresses for pod in sample],
        "has_system_pod": any(pod.needs_api for pod in tried.witnesses),
        "has_named_namespaces": bool(glob.glob("/run/netns/*")),
        "attempts": in_parallel(cluster.with_nodes_view, [each for each in tried.attempts if each]),
        "control_plane": sorted({endpoint.address for endpoint in api_endpoints}),
        "has_network_policy": rulesets.has_network_policy(all_rules),
        "has_only_proxied_pods": bool(running) and not tried.witnesses,
    }


def _run_commands(units: Dict[str, "UnitFacts"]) -> Dict[str, Completed]:
    commands = dict(_COMMANDS)
    for name, unit in units.items():
        if unit["state"] == "active":
            commands.update(_COMMANDS_OF_UNIT.get(name, {}))
    outputs = _run_at_once(commands)
    if "firewalld_version" in outputs:
        lacks_policies = re.match(r"0\.[0-8]\.", outputs["firewalld_version"].stdout)
        outputs.update(_run_at_once(_DIRECT_RULES if lacks_policies else _POLICIES))
    return outputs


def _run_at_once(commands: Dict[str, str]) -> Dict[str, Completed]:
    argvs = [command.split() for command in commands.values()]
    outputs = in_parallel(lambda argv: run(argv, _TIMEOUT), argvs)
    return dict(zip(commands, outputs))


def _uses_ufw(all_rulesets: List["RulesetFacts"]) -> bool:
    return any("-j ufw" in "\n".join(ruleset["filter"]) for ruleset in all_rulesets)


def _firewalld_listings(outputs: Dict[str, Completed]) -> str:
    names = [name for name in outputs if name.endswith(("zones", "policies"))]
    return "\n".join(outputs[name].stdout for name in names)


def _node_addresses(listing: str) -> List[str]:
    """Return the first global address of each family."""
    first_of_family = {}
    for address in reversed(_GLOBAL_ADDRESS.findall(listing)):
        first_of_family[address_family(address)] = address
    return list(first_of_family.values())


def _flags(kubernetes_processes: List["ProcessFacts"]) -> Dict[str, str]:
    flags = {}
    for process in kubernetes_processes:
        command = " ".join(process["argv"])
        for name, value in _FLAG.findall(command):
            if name == "secure-port" and "kube-apiserver" not in command:
                continue  # the controller manager has one too
            flags[name] = value
    return flags


def _sysctls() -> Dict[str, str]:
    values = {}
    for pattern in _SYSCTLS:
        for path in glob.glob(f"/proc/sys/net/{pattern}"):
            values[path[len("/proc/sys/") :]] = read_text(path).strip()
    return values
