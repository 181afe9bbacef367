"""A stand-in for cri-dockerd: the dockershim that it was forked from, run alone by kubelet 1.18."""

from __future__ import annotations

from collections.abc import Mapping

from .spec import Spec

SOCKET = "unix:///run/cri-dockerd.sock"
PAUSE = "registry.k8s.io/pause:3.10"  # the default of the cri-dockerd that it stands for
UNIT_PATH = "/usr/lib/systemd/system/cri-docker.service"
_PROGRAM = "/usr/local/bin/cri-dockerd"
# Kubelet 1.18 would otherwise spend seconds looking for a cloud's metadata service.
UNIT = f"""\
[Unit]
Description=A stand-in for cri-dockerd
After=docker.service

[Service]
Environment=AWS_EC2_METADATA_DISABLED=true
ExecStart={_PROGRAM} --experimental-dockershim --network-plugin=cni --port=10350 \\
  --container-runtime-endpoint {SOCKET}
Restart=always
RestartSec=1

[Install]
WantedBy=multi-user.target
"""
KUBELET_FLAGS = f"""\
AWS_EC2_METADATA_DISABLED=true
KUBELET_KUBEADM_ARGS="--container-runtime=remote --container-runtime-endpoint={SOCKET}"
"""


def spec(host_vars: Mapping[str, object]) -> Spec:
    return Spec(
        "docker-20.10",
        kubelet="1.18",
        files={UNIT_PATH: UNIT, "/var/lib/kubelet/kubeadm-flags.env": KUBELET_FLAGS},
        setup=f"touch {_PROGRAM}; mount --bind /usr/bin/kubelet {_PROGRAM}",
        units=["containerd", "docker", "cri-docker", "kubelet"],
        host_vars=host_vars,
    )
