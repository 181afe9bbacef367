"""Nodes whose pods cannot reach the API server or each other.

The kubelet, the pods, the CNI plugins and the firewalls are real. The API server is a stand-in that only listens, and
kube-proxy is a stand-in that writes its two NAT rules.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from shlex import quote
from typing import Any

from . import microk8s
from .host import Result
from .network import wait_for
from .node import Node
from .spec import Spec

POD_RANGE = "10.244.0.0/24"
POD_RANGE_V6 = "fd00:10:244::/64"
NODE_ADDRESS_V6 = "2001:db8:1::10"
API_PORT = 6443
API_SERVICE = "10.96.0.1"
DNS_SERVICE = "10.96.0.10"
SERVER_SERVICE = "10.96.0.80"  # free for a test to point at a pod
PODS = {"client": 8080, "server": 8081}  # each serves HTTP on its port
SETTINGS = ("/etc/sysctl.conf", "/etc/sysctl.d", "/etc/modules-load.d", "/etc/systemd/system", "/etc/default/kubelet")

_UNIT = """\
[Unit]
Before=kubelet.service
After=firewalld.service ufw.service

[Service]
{}

[Install]
WantedBy=multi-user.target
"""
_KUBE_PROXY = f"""\
#!/bin/sh -e
address=$(ip -o -4 address show dev eth0 | grep -o 'inet [0-9.]*' | cut -c6-)
if iptables -t nat -N KUBE-SERVICES; then iptables -t nat -A PREROUTING -j KUBE-SERVICES; fi
iptables -t nat -F KUBE-SERVICES
iptables -t nat -A KUBE-SERVICES -d {API_SERVICE} -p tcp --dport 443 \\
    -m comment --comment 'default/kubernetes:https cluster IP' -j DNAT --to-destination $address:{API_PORT}
iptables -t nat -A KUBE-SERVICES -d {DNS_SERVICE} -p udp --dport 53 \\
    -m comment --comment 'kube-system/kube-dns:dns cluster IP' -j DNAT --to-destination $address:53
"""
_WATCH_PORT = """\
#!/usr/bin/python3 -u
import socket, sys, time
while True:
    with socket.socket() as connection:
        connection.settimeout(0.05)
        print("closed" if connection.connect_ex((sys.argv[1], int(sys.argv[2]))) else "open")
    time.sleep(0.03)
"""
# What systemd-sysctl does at boot, kept to settings that belong to the node's own network namespace.
APPLY_SYSCTLS = "/lib/systemd/systemd-sysctl --prefix=/net/ipv4/ip_forward --prefix=/net/bridge"
# The unit and the set-up that each fault needs.
_FAULTS = {
    "firewalld": ("firewalld", ""),
    "ufw": ("ufw", "sed -i s/^ENABLED=no/ENABLED=yes/ /etc/ufw/ufw.conf"),
    "forward-chain": ("drop-forwarded", ""),
    "ip-forward": ("", "echo 'net.ipv4.ip_forward = 0' >>/etc/sysctl.conf"),
    "br-netfilter": ("", "echo 'net.bridge.bridge-nf-call-iptables = 0' >/usr/lib/sysctl.d/00-system.conf"),
    "cluster-dns": ("", "sed -i /^clusterD/d /var/lib/kubelet/config.yaml"),
}


def spec(
    *faults: str, dual_stack: bool = False, files: Mapping[str, str] | None = None, setup: str = "", **more: Any
) -> Spec:
    """A node with these faults, named as `skip` names them. Call `start_pods` once it is up."""
    ipam = {
        "type": "host-local",
        "ranges": [[{"subnet": each}] for each in (POD_RANGE, POD_RANGE_V6)[: 1 + dual_stack]],
        "routes": [{"dst": each} for each in ("0.0.0.0/0", "::/0")[: 1 + dual_stack]],
    }
    plugin = {"type": "bridge", "isGateway": True} if "br-netfilter" in faults else {"type": "ptp"}
    cni = {"cniVersion": "0.4.0", "name": "lab", "plugins": [{**plugin, "ipam": ipam}]}
    dns = f"printf 'clusterDNS: [{DNS_SERVICE}]\\nclusterDomain: cluster.local\\n' >>/var/lib/kubelet/config.yaml"
    units = [_FAULTS[fault][0] for fault in faults if _FAULTS[fault][0]]
    return Spec(
        "containerd-1.6",
        kubelet="1.34",
        pause=True,
        files={
            "/etc/cni/net.d/10-lab.conflist": json.dumps(cni),
            **_stand_ins(dual_stack),
            **(files or {}),
        },
        setup="\n".join([dns, *(_FAULTS[fault][1] for fault in faults), setup]),
        units=[*units, "api-server", "kube-proxy", "containerd", "kubelet"],
        **more,
    )


def microk8s_spec() -> Spec:
    """The MicroK8s stand-in as it is found on CentOS 8: firewalld on, the userspace proxy left behind, and no DNS."""
    proxy = {f"{microk8s.ARGS}/kube-proxy": "--cluster-cidr=10.244.0.0/16\n--proxy-mode=userspace\n"}
    snap = microk8s.spec("1.35", files=_stand_ins(dual_stack=False) | proxy)
    units = ["firewalld", "api-server", "kube-proxy", *(snap.units or ())]
    return replace(snap, runtime="containerd-1.6", units=units)  # the one image that has firewalld


def _stand_ins(dual_stack: bool) -> dict[str, str]:
    address = f"ExecStartPre=-ip address add {NODE_ADDRESS_V6}/64 dev eth0 nodad\n" if dual_stack else ""
    services = {
        "api-server": f"{address}ExecStart=busybox httpd -f -p {API_PORT} -h /srv",
        "kube-proxy": "Type=oneshot\nRemainAfterExit=yes\nExecStart=/usr/local/sbin/kube-proxy-rules",
        "drop-forwarded": "Type=oneshot\nRemainAfterExit=yes\nExecStart=iptables -P FORWARD DROP",
    }
    units = {f"/etc/systemd/system/{name}.service": _UNIT.format(text) for name, text in services.items()}
    return {**units, "/usr/local/sbin/kube-proxy-rules": _KUBE_PROXY}


def start_pods(node: Node) -> None:
    if node.exists(microk8s.ARGS):
        node.cri_ready(wait=20)
        node.load_image(microk8s.PAUSE)
    for name, port in PODS.items():
        node.add_pod(name, command=["sh", "-c", f"trap exit TERM; httpd -f -p {port} & wait"])
    wait_for_pods(node)


def wait_for_pods(node: Node) -> None:
    """Also after a reboot. The CNI plugins turn forwarding on, so the node's sysctl files are applied last."""
    wait_for(
        lambda: all(_pid(node, name) for name in PODS),
        f"the pods on {node.name}",
        90,
        why=lambda: node.journal("kubelet")[-3000:],
    )
    # firewalld counts as started before it has flushed iptables. The real kube-proxy also puts its rules back.
    if node.active("firewalld"):
        wait_for(lambda: node.run("firewall-cmd --state", check=False).ok, f"firewalld on {node.name}")
    node.restart("kube-proxy")
    node.run(APPLY_SYSCTLS)


def _pid(node: Node, pod: str) -> str:
    return node.run(f"pgrep -xf 'httpd -f -p {PODS[pod]}'", check=False).stdout.strip()


def pod_address(node: Node, pod: str, version: int = 4) -> str:
    shown = node.run(f"nsenter -n -t {_pid(node, pod)} ip -o -{version} address show dev eth0 scope global").stdout
    return str(re.findall(r"inet6? ([^/]+)", shown)[0])


def connects(node: Node, address: str, port: int, pod: str | None = "client") -> bool:
    """Whether a pod, or with None the node itself, gets an HTTP answer from there."""
    inside = f"nsenter -n -t {_pid(node, pod)} " if pod else ""
    url = f"http://{f'[{address}]' if ':' in address else address}:{port}/"
    return node.run(f"{inside}curl --silent --noproxy '*' --connect-timeout 1 --max-time 5 {url}", check=False).ok


def listen(node: Node, *ports: int) -> None:
    """Stand-ins for etcd and other programs of the host, on every address."""
    node.run("\n".join(f"systemd-run busybox httpd -f -p {port} -h /srv" for port in ports))
    wait_for(lambda: all(connects(node, "127.0.0.1", port, pod=None) for port in ports), f"listeners on {node.name}")


def open_ports(node: Node, ports: Iterable[int], version: int = 4) -> set[int]:
    """Those of the host's ports that a pod can connect to."""
    address = node.address if version == 4 else NODE_ADDRESS_V6
    script = f"for port in {' '.join(map(str, ports))}; do (timeout 2 bash -c '</dev/tcp/{address}/'$port"
    return set(map(int, in_pod(node, f"{script} && echo $port) & done; wait").stdout.split()))


def in_pod(node: Node, command: str) -> Result:
    return node.run(f"nsenter -n -t {_pid(node, 'client')} bash -c {quote(command)}", check=False)


def watch_port(node: Node, port: int) -> Callable[[], list[str]]:
    """Keep trying a port of the host from a pod. The returned function gives the outcomes since its last call."""
    node.write("/usr/local/sbin/watch-port", _WATCH_PORT, 0o755)
    log = f"/run/port-{port}.log"
    watcher = f"nsenter -n -t {_pid(node, 'client')} watch-port {node.address} {port}"
    node.run(f"systemd-run --property=StandardOutput=append:{log} {watcher}")
    return lambda: node.run(f"cat {log}; truncate --size=0 {log}").stdout.split()


def paths(node: Node, version: int = 4) -> dict[str, bool]:
    """Which of a pod's ways out are open."""
    return {
        "api": connects(node, node.address if version == 4 else NODE_ADDRESS_V6, API_PORT),
        "pod": connects(node, pod_address(node, "server", version), PODS["server"]),
    }
