"""What kubeadm is told."""

from __future__ import annotations

import json
from typing import Any

import yaml

from .. import kubelet
from ..node import Node
from . import machines, programs

PORT = 6443
CONFIG = "/opt/lab/kubeadm.yaml"
_PATCHES = "/opt/lab/kubeadm-patches"
_VERSION = "kubeadm.k8s.io/v1beta4"
_TOKEN = "lablab.0123456789abcdef"
_STATIC_PODS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")


def init(node: Node, name: str) -> None:
    for pod in _STATIC_PODS:
        node.write(f"{_PATCHES}/{pod}.json", json.dumps(_static_pod_patch(pod)))
    settings = {
        "apiVersion": _VERSION,
        "kind": "InitConfiguration",
        "bootstrapTokens": [{"token": _TOKEN}],
        "localAPIEndpoint": {"advertiseAddress": node.address, "bindPort": PORT},
        "nodeRegistration": _registration(node, name),
        "skipPhases": ["preflight", "addon"],
    }
    others = [_cluster(), _kubelet(), _kube_proxy()]
    node.write(
        CONFIG, yaml.safe_dump_all([{**settings, "patches": {"directory": _PATCHES}}, *others])
    )
    node.run(f"kubeadm init --config={CONFIG}", timeout=400)
    # Or kubeadm would print notes on the patches into the add-ons' manifests.
    node.write(CONFIG, yaml.safe_dump_all([settings, *others]))


def join(node: Node, name: str, control_plane: Node) -> None:
    discovery = {
        "apiServerEndpoint": f"{control_plane.address}:{PORT}",
        "token": _TOKEN,
        "unsafeSkipCAVerification": True,
    }
    settings = {
        "apiVersion": _VERSION,
        "kind": "JoinConfiguration",
        "discovery": {"bootstrapToken": discovery},
        "nodeRegistration": _registration(node, name),
        "skipPhases": ["preflight"],
    }
    node.write(CONFIG, yaml.safe_dump(settings))
    node.run(f"kubeadm join --config={CONFIG}", timeout=400)


def _arguments(values: dict[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in values.items()]


def _registration(node: Node, name: str) -> dict[str, Any]:
    return {
        "name": name,
        "criSocket": f"unix://{node.socket}",
        "imagePullPolicy": "Never",
        "kubeletExtraArgs": _arguments({"node-ip": node.address}),
    }


def _static_pod_patch(name: str) -> dict[str, Any]:
    # etcd 3.4 lacks the paths that are probed, and a busy host would fail the others' probes.
    probes = dict.fromkeys(("livenessProbe", "readinessProbe", "startupProbe"))
    container = {"name": name, "volumeMounts": programs.mounts(), **probes}
    return {"spec": {"containers": [container], "volumes": programs.volumes()}}


def _cluster() -> dict[str, Any]:
    alone = {"leader-elect": "false"}
    etcd = {"imageTag": programs.ETCD_TAG, "extraArgs": _arguments({"unsafe-no-fsync": "true"})}
    return {
        "apiVersion": _VERSION,
        "kind": "ClusterConfiguration",
        "kubernetesVersion": programs.KUBERNETES_VERSION,
        "encryptionAlgorithm": "ECDSA-P256",  # RSA keys take seconds to make
        "networking": {"podSubnet": machines.POD_RANGE, "serviceSubnet": machines.SERVICE_RANGE},
        "etcd": {"local": etcd},
        "dns": {"imageTag": programs.COREDNS_TAG},
        "apiServer": {"certSANs": ["127.0.0.1"]},
        "controllerManager": {"extraArgs": _arguments({**alone, "allocate-node-cidrs": "false"})},
        "scheduler": {"extraArgs": _arguments(alone)},
    }


def _kubelet() -> dict[str, Any]:
    config: dict[str, Any] = yaml.safe_load(kubelet.CONFIG)
    del config["authentication"], config["authorization"]
    config["enforceNodeAllocatable"] = ["none"]  # kubeadm would drop an empty list
    config["featureGates"] = {"KubeletInUserNamespace": True}
    return config


def _kube_proxy() -> dict[str, Any]:
    # With these zeros it leaves the host's kernel alone.
    conntrack = {
        "maxPerCore": 0,
        "min": 0,
        "tcpEstablishedTimeout": "0s",
        "tcpCloseWaitTimeout": "0s",
    }
    return {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "oomScoreAdj": 0,
        "conntrack": conntrack,
    }
