"""Nodes as they are before kubeadm runs, and the pod network between them."""

from __future__ import annotations

import json
from collections.abc import Iterable

from .. import kubelet, registry
from ..node import Node
from ..spec import Files, Spec
from . import programs

# The inventory name of the control plane node. All others are workers.
CONTROL_PLANE = "control"
POD_RANGE = "10.244.0.0/16"
SERVICE_RANGE = "10.96.0.0/12"
# The one registry that the nodes can pull from at first, and an image on it.
_REGISTRY = registry.MANY[-1]
IMAGE = f"{_REGISTRY}/app:1"

_SCHEMA_2 = """\
version = 2
[plugins."io.containerd.grpc.v1.cri".registry]
  config_path = "/etc/containerd/certs.d"
"""
_SCHEMA_3 = """\
version = 3
[plugins."io.containerd.cri.v1.images".registry]
  config_path = "/etc/containerd/certs.d"
"""
_UNITS = "/usr/lib/systemd/system"
_KUBECONFIGS = (
    "--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf "
    "--kubeconfig=/etc/kubernetes/kubelet.conf"
)
_BEFORE_KUBEADM = {
    "/var/lib/kubelet/config.yaml": None,
    "/var/lib/kubelet/kubeadm-flags.env": None,
    f"{_UNITS}/kubelet.service.d/10-kubeadm.conf": kubelet.DROP_IN.replace(
        "[Service]\n", f'[Service]\nEnvironment="KUBELET_KUBECONFIG_ARGS={_KUBECONFIGS}"\n'
    ),
}
_NETWORK_PROGRAM = "/opt/lab/connect-pods"
_NETWORK_UNIT = f"""\
[Unit]
Before=kubelet.service

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart={_NETWORK_PROGRAM}

[Install]
WantedBy=multi-user.target
"""


def spec(runtime: str, files: Files | None = None) -> Spec:
    containerd = {
        "/etc/containerd/config.toml": _SCHEMA_3 if runtime == "containerd-2.1" else _SCHEMA_2,
        f"/etc/containerd/certs.d/{_REGISTRY}/hosts.toml": f'[host."http://{_REGISTRY}"]\n',
    }
    return Spec(
        runtime,
        kubelet="1.34",
        files={**_BEFORE_KUBEADM, **containerd, **(files or {})},
        setup="mkdir -p /lib/modules",  # kube-proxy mounts it
        units=["containerd"],
        pause=True,
        programs=[programs.ENVIRONMENT],
    )


def specs() -> dict[str, Spec]:
    return {
        CONTROL_PLANE: spec("containerd-1.7"),
        "worker16": spec("containerd-1.6"),
        "worker21": spec("containerd-2.1"),
    }


def number(node: Node) -> str:
    return node.address.rpartition(".")[2]


def pod_range(node: Node) -> str:
    return f"10.244.{number(node)}.0/24"


def connect(node: Node, nodes: Iterable[Node]) -> None:
    """Do the work of a network add-on, now and at every boot."""
    cni = json.dumps(kubelet.CNI, indent=2).replace("10.244.0.0/24", pod_range(node))
    node.write("/etc/cni/net.d/10-lab.conflist", cni)
    lines = [
        "#!/bin/sh -e",
        "mount --make-rshared /",
        "sysctl -q net.ipv4.ip_forward=1",
        f"iptables -w -t nat -A POSTROUTING -s {pod_range(node)} ! -d {POD_RANGE} -j MASQUERADE",
        # With no default route, a packet for a service would fail before kube-proxy's rules saw it.
        f"ip route add {SERVICE_RANGE} dev eth0",
    ]
    for other in nodes:
        if other is not node:
            lines.append(f"ip route add {pod_range(other)} via {other.address}")
    node.write(_NETWORK_PROGRAM, "\n".join(lines), mode=0o755)
    node.write(f"{_UNITS}/lab-pods.service", _NETWORK_UNIT)
    node.run("systemctl enable lab-pods kubelet; systemctl start lab-pods")
