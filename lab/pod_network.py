"""Nodes whose pods cannot reach the API server or each other.

The kubelet, the pods, the CNI plugins and the firewalls are real. The rest are stand-ins: the API
server is a web server, cluster DNS is a script in the network of the pod `server`, and kube-proxy
is a script that writes its NAT rules.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from shlex import quote
from typing import Any, NamedTuple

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
SETTINGS = (
    "/etc/sysctl.conf",
    "/etc/sysctl.d",
    "/etc/modules-load.d",
    "/etc/systemd/system",
    "/etc/default/kubelet",
)

_UNIT = """\
[Unit]
Before=kubelet.service
After=firewalld.service ufw.service

[Service]
{}

[Install]
WantedBy=multi-user.target
"""
_ENDPOINTS = "/etc/kube-proxy-endpoints"
_KUBE_PROXY = f"""\
#!/bin/sh -e
nat() {{ iptables -t nat "$@"; }}
chain() {{ nat -N $1 2>/dev/null || nat -F $1; }}
service() {{
    name=$1 address=$2 protocol=$3 port=$4
    shift 4
    [ $# != 0 ] || return 0
    chain KUBE-SVC-$port
    nat -A KUBE-SERVICES -d $address -p $protocol -m comment --comment "$name cluster IP" \\
        -m $protocol --dport $port -j KUBE-SVC-$port
    while [ $# != 0 ]; do
        chain KUBE-SEP-$port-$#
        nat -A KUBE-SEP-$port-$# -p $protocol -j DNAT --to-destination $1
        nat -A KUBE-SVC-$port -m statistic --mode random \\
            --probability $(awk "BEGIN {{print 1/$#}}") -j KUBE-SEP-$port-$#
        shift
    done
}}
address() {{ "$@" ip -o -4 address show dev eth0 | grep -o 'inet [0-9.]*' | cut -c6-; }}
api=$(address):{API_PORT}
if server=$(pgrep -xf 'httpd -f -p {PODS["server"]}'); then
    dns=$(address nsenter -n -t $server):53
fi
[ ! -e {_ENDPOINTS} ] || . {_ENDPOINTS}
if nat -N KUBE-SERVICES; then nat -A PREROUTING -j KUBE-SERVICES; fi
nat -F KUBE-SERVICES
service default/kubernetes:https {API_SERVICE} tcp 443 $api
service kube-system/kube-dns:dns {DNS_SERVICE} udp 53 $dns
service default/web:http 10.96.0.81 tcp 80 $web
"""
_DNS_SERVER = f"""\
#!/usr/bin/python3 -S
import os, socket
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("", 53))
if os.fork():
    os._exit(0)
record = bytes.fromhex("c00c 0001 0001 0000001e 0004") + socket.inet_aton("{API_SERVICE}")
while True:
    query, client = server.recvfrom(512)
    header = query[:2] + bytes.fromhex("8580 0001 0001 0000 0000")
    server.sendto(header + query[12 : query.index(0, 12) + 5] + record, client)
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
_IMPOSTOR = f"""\
#!/usr/bin/python3
import contextlib, ctypes, os, socket, sys
pid, manner = sys.argv[1:]
home, pod = (open(f"/proc/{{process}}/ns/net") for process in ("self", pid))
ctypes.CDLL(None).setns(pod.fileno(), 0)
listener = socket.create_server(("127.0.0.1", 15001))
ctypes.CDLL(None).setns(home.fileno(), 0)
if os.fork():
    sys.exit()
held = []
while True:
    client = listener.accept()[0]
    if manner == "silent":
        held.append(client)
        continue
    with contextlib.suppress(OSError), client:
        if manner == "answers":
            client.sendall(b"HTTP/1.0 503 No upstream\\r\\n\\r\\n")
        if manner == "relays":
            with socket.create_connection(("127.0.0.1", {API_PORT}), 1) as server:
                server.sendall(client.recv(4096))
                client.sendall(server.recv(4096))
"""
# What systemd-sysctl does at boot, kept to the settings of the node's own network namespace.
APPLY_SYSCTLS = "/lib/systemd/systemd-sysctl --prefix=/net/ipv4/ip_forward --prefix=/net/bridge"
_CLUSTER_DNS = f"""\
echo 'clusterDNS: [{DNS_SERVICE}]' >>/var/lib/kubelet/config.yaml
echo 'clusterDomain: cluster.local' >>/var/lib/kubelet/config.yaml
"""


class _Fault(NamedTuple):
    units: tuple[str, ...] = ()
    setup: str = ""


_FAULTS = {
    "firewalld": _Fault(units=("firewalld",)),
    "ufw": _Fault(units=("ufw",), setup="sed -i s/^ENABLED=no/ENABLED=yes/ /etc/ufw/ufw.conf"),
    "forward-chain": _Fault(units=("drop-forwarded",)),
    "ip-forward": _Fault(setup="echo 'net.ipv4.ip_forward = 0' >>/etc/sysctl.conf"),
    "br-netfilter": _Fault(
        setup="echo 'net.bridge.bridge-nf-call-iptables = 0' >/usr/lib/sysctl.d/00-system.conf"
    ),
    "cluster-dns": _Fault(setup="sed -i /^clusterD/d /var/lib/kubelet/config.yaml"),
}


def spec(
    *faults: str,
    dual_stack: bool = False,
    pod_range: str = POD_RANGE,
    files: Mapping[str, str] | None = None,
    setup: str = "",
    runtime: str = "containerd-1.6",
    **options: Any,
) -> Spec:
    """Describe a node with these faults, named as in `skip`. Call `start_pods` once it is up."""
    units: list[str] = []
    commands = [_CLUSTER_DNS]
    for fault in faults:
        units += _FAULTS[fault].units
        commands.append(_FAULTS[fault].setup)
    cni = _cni_config(pod_range, dual_stack, bridge="br-netfilter" in faults)
    return Spec(
        runtime,
        kubelet="1.34",
        pause=True,
        files={"/etc/cni/net.d/10-lab.conflist": cni, **_stand_ins(dual_stack), **(files or {})},
        setup="\n".join([*commands, setup]),
        units=[*units, "api-server", "kube-proxy", "containerd", "kubelet"],
        **options,
    )


def microk8s_spec() -> Spec:
    """Describe MicroK8s as it is found on CentOS 8: firewalld on, the userspace proxy, no DNS."""
    files = _stand_ins(dual_stack=False)
    files[f"{microk8s.ARGS}/kube-proxy"] = "--cluster-cidr=10.244.0.0/16\n--proxy-mode=userspace\n"
    snap = microk8s.spec("1.35", files=files)
    units = ["firewalld", "api-server", "kube-proxy", *(snap.units or ())]
    return replace(snap, runtime="containerd-1.6", units=units)  # its image has firewalld 1.3


def _cni_config(pod_range: str, dual_stack: bool, bridge: bool) -> str:
    ranges = [[{"subnet": pod_range}]]
    routes = [{"dst": "0.0.0.0/0"}]
    if dual_stack:
        ranges.append([{"subnet": POD_RANGE_V6}])
        routes.append({"dst": "::/0"})
    plugin: dict[str, object] = {"type": "bridge", "isGateway": True} if bridge else {"type": "ptp"}
    plugin["ipam"] = {"type": "host-local", "ranges": ranges, "routes": routes}
    return json.dumps({"cniVersion": "0.4.0", "name": "lab", "plugins": [plugin]})


def _stand_ins(dual_stack: bool) -> dict[str, str]:
    api_server = f"ExecStart=busybox httpd -f -p {API_PORT} -h /srv"
    if dual_stack:
        add_address = f"ExecStartPre=-ip address add {NODE_ADDRESS_V6}/64 dev eth0 nodad"
        api_server = f"{add_address}\n{api_server}"
    one_shot = "Type=oneshot\nRemainAfterExit=yes"
    services = {
        "api-server": api_server,
        "kube-proxy": f"{one_shot}\nExecStart=/usr/local/sbin/kube-proxy-rules",
        "drop-forwarded": f"{one_shot}\nExecStart=iptables -P FORWARD DROP",
    }
    files = {
        "/usr/local/sbin/kube-proxy-rules": _KUBE_PROXY,
        "/usr/local/sbin/cluster-dns": _DNS_SERVER,
    }
    for name, settings in services.items():
        files[f"/etc/systemd/system/{name}.service"] = _UNIT.format(settings)
    return files


def start_pods(node: Node) -> None:
    if node.exists(microk8s.ARGS):
        node.cri_ready(wait=20)
        node.load_image(microk8s.PAUSE)
    for name, port in PODS.items():
        node.add_pod(name, command=["sh", "-c", f"trap exit TERM; httpd -f -p {port} & wait"])
    wait_for_pods(node)


def wait_for_pods(node: Node) -> None:
    """Wait for the pods, at first or after a reboot, then finish what a real boot would do."""
    wait_for(
        lambda: all(_pid(node, name) for name in PODS),
        f"the pods on {node.name}",
        90,
        why=lambda: node.journal("kubelet")[-3000:],
    )
    # firewalld counts as started before it has flushed iptables.
    if node.active("firewalld"):
        wait_for(
            lambda: node.run("firewall-cmd --state", check=False).ok, f"firewalld on {node.name}"
        )
    node.run(f"systemd-run --service-type=forking {_enter(node, 'server')} cluster-dns")
    node.restart("kube-proxy")  # the real one also puts its rules back
    # The CNI plugins turn forwarding on, so the node's sysctl files are applied last.
    node.run(APPLY_SYSCTLS)


def set_endpoints(node: Node, **services: Iterable[str]) -> None:
    """Point the services `api`, `dns` and `web` at other endpoints, each as ADDRESS:PORT."""
    lines = [f"{name}={quote(' '.join(endpoints))}\n" for name, endpoints in services.items()]
    node.write(_ENDPOINTS, "".join(lines))
    node.restart("kube-proxy")


def _pid(node: Node, pod: str) -> str:
    return node.run(f"pgrep -xf 'httpd -f -p {PODS[pod]}'", check=False).stdout.strip()


def _enter(node: Node, pod: str) -> str:
    """Return the words that run a command in the pod's network."""
    return f"nsenter -n -t {_pid(node, pod)}"


def _host_address(node: Node, version: int) -> str:
    return node.address if version == 4 else NODE_ADDRESS_V6


def pod_address(node: Node, pod: str, version: int = 4) -> str:
    command = f"{_enter(node, pod)} ip -o -{version} address show dev eth0 scope global"
    addresses: list[str] = re.findall(r"inet6? ([^/]+)", node.run(command).stdout)
    return addresses[0]


def connects(node: Node, address: str, port: int, pod: str | None = "client") -> bool:
    """Return whether a pod, or with None the node itself, gets an HTTP answer from there."""
    if ":" in address:
        address = f"[{address}]"
    command = f"curl -s --noproxy '*' --connect-timeout 1 --max-time 5 http://{address}:{port}/"
    if pod:
        command = f"{_enter(node, pod)} {command}"
    return node.run(command, check=False).ok


def listen(node: Node, *ports: int) -> None:
    """Start stand-ins for etcd and other programs of the host, on every address."""
    for port in ports:
        node.run(f"systemd-run busybox httpd -f -p {port} -h /srv")
    for port in ports:
        answers = partial(connects, node, "127.0.0.1", port, pod=None)
        wait_for(answers, f"port {port} on {node.name}")


def open_ports(node: Node, ports: Iterable[int], version: int = 4) -> set[int]:
    """Return those of the host's ports that a pod can connect to."""
    address = _host_address(node, version)
    script = ""
    for port in ports:
        script += f"(timeout 2 bash -c '</dev/tcp/{address}/{port}' && echo {port}) &\n"
    return {int(port) for port in in_pod(node, script + "wait").stdout.split()}


def in_pod(node: Node, command: str) -> Result:
    return node.run(f"{_enter(node, 'client')} bash -c {quote(command)}", check=False)


def resolves(node: Node) -> bool:
    """Return whether a pod gets the API server's address from cluster DNS."""
    query = f"timeout 2 busybox nslookup -type=a kubernetes.default.svc.cluster.local {DNS_SERVICE}"
    return f"Address: {API_SERVICE}\n" in in_pod(node, query).stdout


def intercept(node: Node, pod: str, manner: str) -> None:
    """Send a pod's TCP to a listener in its own namespace, as a service mesh does.

    The listener is `silent`, `closes`, `answers` by itself, or `relays` from outside the pod.
    """
    node.write("/usr/local/sbin/impostor", _IMPOSTOR, 0o755)
    node.run(f"systemd-run --service-type=forking impostor {_pid(node, pod)} {manner}")
    redirect = "iptables -t nat -A OUTPUT -p tcp -j REDIRECT --to-ports 15001"
    node.run(f"{_enter(node, pod)} {redirect}")


def watch_port(node: Node, port: int) -> Callable[[], list[str]]:
    """Keep trying a port of the host from a pod.

    The returned function gives the outcomes since its last call.
    """
    node.write("/usr/local/sbin/watch-port", _WATCH_PORT, 0o755)
    log = f"/run/port-{port}.log"
    watcher = f"{_enter(node, 'client')} watch-port {node.address} {port}"
    node.run(f"systemd-run --property=StandardOutput=append:{log} {watcher}")

    def take_outcomes() -> list[str]:
        return node.run(f"cat {log}; truncate --size=0 {log}").stdout.split()

    return take_outcomes


def paths(node: Node, version: int = 4) -> dict[str, bool]:
    """Return which of a pod's ways out are open."""
    return {
        "api": connects(node, _host_address(node, version), API_PORT),
        "pod": connects(node, pod_address(node, "server", version), PODS["server"]),
    }
