"""The cluster's own programs. Their images are empty, and their pods mount them from the node.

Importing real images would cost each run half a gigabyte of hashing and copying.
"""

from __future__ import annotations

import hashlib
import json
from typing import Any

from .. import content, network
from ..node import Node

ENVIRONMENT = "control-plane"
KUBERNETES_VERSION = "v1.34.3"
ETCD_TAG = "3.4.16-0"
COREDNS_TAG = "v1.8.4"

_PARTS = ("apiserver", "controller-manager", "scheduler", "proxy")
_IMAGES = (
    *(f"registry.k8s.io/kube-{part}:{KUBERNETES_VERSION}" for part in _PARTS),
    f"registry.k8s.io/etcd:{ETCD_TAG}",
    f"registry.k8s.io/coredns/coredns:{COREDNS_TAG}",
)
# The node's path by the container's. All but the first are for the loader and for iptables.
_MOUNTS = {
    "/usr/local/bin": f"/opt/lab/{ENVIRONMENT}",
    "/lib": "/usr/lib",
    "/usr/lib": "/usr/lib",
    "/usr/sbin": "/usr/sbin",
    "/etc/alternatives": "/etc/alternatives",
    "/etc/protocols": "/etc/protocols",
    **({"/lib64": "/usr/lib64"} if content.ARCHITECTURE == "amd64" else {}),
}


def load_images(node: Node) -> None:
    layer = content.tar({"marker": b"empty"})
    config = {
        "architecture": content.ARCHITECTURE,
        "os": "linux",
        # Only CoreDNS's pod names no command. Rarer garbage collection saves CPU time.
        "config": {"Env": ["PATH=/usr/local/bin:/usr/sbin", "GOGC=300"], "Entrypoint": ["coredns"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": _IMAGES, "Layers": ["layer.tar"]}]
    files = {
        "manifest.json": json.dumps(manifest).encode(),
        "config.json": json.dumps(config).encode(),
        "layer.tar": layer,
    }
    node.run("ctr --namespace k8s.io images import -", stdin=content.tar(files))
    network.wait_for(lambda: node.images() >= set(_IMAGES), f"CRI on {node.name} to list images")


def volumes() -> list[dict[str, Any]]:
    return [
        {"name": f"lab-{index}", "hostPath": {"path": path}}
        for index, path in enumerate(_MOUNTS.values())
    ]


def mounts() -> list[dict[str, Any]]:
    return [
        {"name": f"lab-{index}", "mountPath": path, "readOnly": True}
        for index, path in enumerate(_MOUNTS)
    ]
