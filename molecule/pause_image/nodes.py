"""Nodes whose pods are stuck on a private pause image."""

import re

from lab import Spec, cri_dockerd, each, registry, wait_for

SCHEMA_2 = """\
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  restrict_oom_score_adj = true
  sandbox_image = "{}/k8s/pause:3.10"
[plugins."io.containerd.grpc.v1.cri".registry]
  config_path = "/etc/containerd/certs.d"
"""
SCHEMA_3 = """\
version = 3
[plugins."io.containerd.cri.v1.runtime"]
  restrict_oom_score_adj = true
[plugins."io.containerd.cri.v1.images".pinned_images]
  sandbox = "{}/k8s/pause:3.10"
[plugins."io.containerd.cri.v1.images".registry]
  config_path = "/etc/containerd/certs.d"
"""
PLAIN_HTTP = 'server = "http://harbor.test:81"\n[host."http://harbor.test:81"]\n'
BY_HAND = """\
[Unit]
Description=Kubernetes Kubelet
After=docker.service
Requires=docker.service

[Service]
WorkingDirectory=/var/lib/kubelet
Environment=AWS_EC2_METADATA_DISABLED=true
ExecStart=/usr/bin/kubelet \\
  --config=/var/lib/kubelet/config.yaml \\
  --pod-infra-container-image=harbor.test:81/k8s/pause:3.10 \\
  --network-plugin=cni \\
  --v=2
Restart=on-failure
RestartSec=1

[Install]
WantedBy=multi-user.target
"""


def wanted(image, user, **more):
    values = {"pause_image": image, "username": user, "password": registry.USERS[user], **more}
    return {f"nodemend_{name}": value for name, value in values.items()}


def containerd(version, host, host_vars):
    config = (SCHEMA_2 if version == "1.6" else SCHEMA_3).format(host)
    files = {
        "/etc/containerd/config.toml": config,
        "/etc/containerd/certs.d/harbor.test:81/hosts.toml": PLAIN_HTTP,
    }
    return Spec(f"containerd-{version}", kubelet="1.34", files=files, host_vars=host_vars)


NODES = {
    "basic16": containerd("1.6", "basic.test", wanted("basic.test/k8s/pause:3.9", "alice")),
    "bearer16": containerd(
        "1.6", "harbor.test:81", wanted("harbor.test:81/k8s/pause:3.9", "robot$nodes")
    ),
    "basic21": containerd("2.1", "basic.test", wanted("basic.test", "robot$nodes")),
    "bearer21": containerd(
        "2.1", "harbor.test", wanted("harbor.test/k8s/pause:3.9", "alice", ca=str(registry.CA))
    ),
    "dockershim": Spec(
        "docker-20.10",
        kubelet="1.18",
        files={
            "/usr/lib/systemd/system/kubelet.service": None,
            "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf": None,
            "/etc/systemd/system/kubelet.service": BY_HAND,
            "/etc/docker/daemon.json": '{"insecure-registries": ["harbor.test:81"]}\n',
        },
        host_vars=wanted("harbor.test:81/k8s/pause:3.9", "robot$nodes"),
    ),
    "shim": cri_dockerd.spec(wanted("harbor.test:81/k8s/pause:3.9", "alice", transport="http")),
}
DENIED = "pause:3.10.*(401 Unauthorized|pull access denied|unauthorized)"
FAULTS = {
    "bearer21": "pause:3.10.*unknown authority",
    "shim": "failed pulling image .*k8s.gcr.io/pause:3.2",
}


def prepare(lab, nodes):
    def get_stuck(node):
        if node.name.startswith("basic"):
            node.write("/etc/containerd/certs.d/basic.test/ca.crt", registry.CA.read_bytes())
        node.add_pod()
        wait_for(
            lambda: re.search(FAULTS.get(node.name, DENIED), node.journal("kubelet")),
            f"the pod on {node.name} to fail on its pause image",
            30,
            why=lambda: node.journal("kubelet")[-1500:] + node.journal("cri-docker")[-1500:],
        )
        assert not node.pod_running()
        return {unit: node.pid(unit) for unit in ("kubelet", "docker")}

    return each(nodes, get_stuck)
