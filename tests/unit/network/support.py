"""Nodes for the pod network's planning tests.

The tools' output is cut down from what they print in the lab.
"""

import json

from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.pod_network.audit import (
    audit_pod_network,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.pod_network.change import (
    PodNetwork,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.pod_network.options import (
    read_options,
)

from tests.unit.planning.fake_node import NO_POD_NETWORK, FakeNode, daemon, fields, service
from tests.unit.planning.kubelets import Audit, kubelet, unreplaced

PODS = "10.244.0.0/16"
NODE = "198.51.100.10"
CONTROLLER_MANAGER = "/etc/kubernetes/manifests/kube-controller-manager.yaml"
CNI = "/etc/cni/net.d/10-pods.conflist"
ARGS = "/var/snap/microk8s/current/args"
_LIFETIME = "\\       valid_lft forever preferred_lft forever"
ADDRESSES = f"""\
1: lo    inet 127.0.0.1/8 scope host lo{_LIFETIME}
2: eth0    inet {NODE}/24 brd 198.51.100.255 scope global eth0{_LIFETIME}
2: eth0    inet6 2001:db8:1::10/64 scope global {_LIFETIME}
5: vxlan.calico    inet 10.244.0.1/32 scope global vxlan.calico{_LIFETIME}
"""
ROUTES = """\
default via 198.51.100.1 dev eth0 proto dhcp
10.244.0.2 dev cali1a2b scope link
10.244.1.0/24 via 198.51.100.11 dev eth0 proto bird
blackhole 10.244.0.0/26 proto 80
"""
API = {"kind": "node", "address": NODE, "port": 6443}
SERVICE = {"kind": "service", "address": "10.96.0.1", "port": 443}
OTHER_POD = {"kind": "pod", "address": "10.244.0.2", "port": 40000}
OPEN = [{**target, "error": ""} for target in (API, SERVICE, OTHER_POD)]
CLOSED = [{**target, "error": "No route to host"} for target in (API, SERVICE, OTHER_POD)]
SYSCTLS = {
    "net/ipv4/ip_forward": "1",
    "net/ipv6/conf/all/forwarding": "1",
    "net/bridge/bridge-nf-call-iptables": "1",
}
UFW = (
    ":INPUT DROP [0:0]",
    ":FORWARD DROP [0:0]",
    "-A INPUT -j ufw-before-input",
    "-A FORWARD -j ufw-user-forward",
    "-A ufw-before-input -i lo -j ACCEPT",
    "-A ufw-before-input -m conntrack --ctstate INVALID -j DROP",
    "-A ufw-before-input -j ufw-not-local",
    "-A ufw-before-input -j ufw-user-input",
    "-A ufw-not-local -m addrtype --dst-type LOCAL -j RETURN",
    "-A ufw-not-local -j DROP",
)


def facts(*, printed=None, active=(), enabled=(), **changes):
    units = {}
    for name in (*active, *enabled):
        state = "active" if name in active else "inactive"
        units[f"{name}.service"] = service(f"{name}.service", state, can_reload=True)["unit"]
    return {
        **NO_POD_NETWORK,
        "units": units,
        "printed": {"addresses": ADDRESSES, "routes4": ROUTES, **(printed or {})},
        "sysctls": SYSCTLS,
        "node_addresses": [NODE],
        "pods": [["10.244.0.2"]],
        "attempts": OPEN,
        **changes,
    }


def ruleset(*lines, program="iptables-nft", **more):
    return {
        "program": program,
        "is_nft": "nft" in program,
        "filter": list(lines),
        "services": [],
        "owners": [],
        **more,
    }


def zones(public="", trusted="", **others):
    """`firewall-cmd --list-all-zones`, with one more line for each zone."""
    lines = {"public": public, "trusted": trusted, **others}
    listing = ""
    for name, line in lines.items():
        target = "ACCEPT" if name == "trusted" else "default"
        listing += f"{name} (active)\n  target: {target}\n  {line}\n  services: ssh\n\n"
    return listing


def firewalld(running=None, permanent=None, printed=None, **changes):
    running = running or zones()
    listed = {"zones": running, "permanent_zones": permanent or running, "default_zone": "public\n"}
    listed |= {"firewalld_version": "1.3.3\n", "policies": "", "permanent_policies": ""}
    return facts(
        printed=listed | (printed or {}), active=["firewalld"], **{"attempts": CLOSED, **changes}
    )


def cni(kind, **more):
    return {CNI: json.dumps({"name": "pods", "plugins": [{"type": kind, **more}]})}


def node(found=None, files=None, daemons=None, flags=("--cluster-dns=10.96.0.10",)):
    """A kubeadm control-plane node with Calico, healthy unless told otherwise."""
    usual = {CONTROLLER_MANAGER: f"    - --cluster-cidr={PODS}\n", **cni("calico")}
    if daemons is None:
        daemons = [daemon("containerd", "1.7.24"), kubelet("1.34.0", *flags)]
    texts = {path: text for path, text in (usual | (files or {})).items() if text is not None}
    return FakeNode(
        *daemons, files=texts, answers={"pod_network": lambda question: found or facts()}
    )


def filtered(*lines, files=None, **changes):
    return node(facts(rulesets=[ruleset(*lines)], **{"attempts": CLOSED, **changes}), files)


def microk8s(found=None, files=None, version="1.21.4"):
    kubelite = daemon("microk8s-kubelet", None, live={"health_port": 10248})
    own = {
        CONTROLLER_MANAGER: None,
        "/snap/microk8s/current/meta/snap.yaml": f"version: v{version}\n",
        "/var/snap/microk8s/current/var/lock/lite.lock": "",
        f"{ARGS}/containerd": "--address ${SNAP_COMMON}/run/containerd.sock\n",
        f"{ARGS}/kubelet": "--container-runtime=remote\n--cluster-dns=10.152.183.10\n"
        "--container-runtime-endpoint=${SNAP_COMMON}/run/containerd.sock\n",
        f"{ARGS}/kube-proxy": f"--cluster-cidr={PODS}\n",
        f"{ARGS}/kube-apiserver": "--service-cluster-ip-range=10.152.183.0/24\n",
    }
    return node(found, own | (files or {}), [daemon("microk8s", "1.4.4"), unreplaced(kubelite)])


def mend(target, settings=None, **options):
    return target.run(PodNetwork(read_options(fields(options))), **(settings or {}))


def audit(target, **options):
    request = Audit(lambda plan: audit_pod_network(plan, read_options(fields(options))))
    return target.run(request)["findings"]


def said(result, severity=None):
    findings = [each for each in result["findings"] if severity in (None, each["severity"])]
    return "\n".join(
        " ".join(each[key] for key in ("message", "evidence", "fix")) for each in findings
    )


def undos(target):
    return [" ".join(step["undo"]) for step in target.work["steps"] if step["type"] == "command"]
