"""The daemons that we recognise, and the usual places of each."""

from typing import NamedTuple, Optional, Tuple


class Kind(NamedTuple):
    name: str
    units: Tuple[str, ...]
    process: Optional[str] = None  # its command name, if it can run under any unit
    binaries: Tuple[str, ...] = ()
    api: Optional[str] = None  # how it is asked to pull: "cri" or "docker"
    socket: Optional[str] = None
    paths: Tuple[str, ...] = ()  # files and whole directories that are worth reading ahead


MICROK8S_SNAPS = ("/snap/microk8s/current", "/var/lib/snapd/snap/microk8s/current")
MICROK8S_DATA = "/var/snap/microk8s/current"
MICROK8S_COMMON = "/var/snap/microk8s/common"
MICROK8S_LIBRARY = "actions/common/utils.sh"
_LOGIN_FILES = ("/config.json", "/.docker/config.json", "/root/.docker/config.json", "/.dockercfg", "/root/.dockercfg")


def _kubelet_logins(*directories: str) -> Tuple[str, ...]:
    """A kubelet looks in its root and its working directory."""
    return (*(f"{each}/{name}" for each in directories for name in ("config.json", ".dockercfg")), *_LOGIN_FILES)


def _rancher(name: str, units: Tuple[str, ...]) -> Kind:
    # Not all of /etc/rancher, which holds the cluster administrator's key.
    settings = ("config.yaml", "config.yaml.d", "registries.yaml", "registry-tls")
    paths = (
        *(f"/etc/rancher/{name}/{each}" for each in settings),
        f"/var/lib/rancher/{name}/agent/etc/containerd",
        *_kubelet_logins("/var/lib/kubelet", f"/var/lib/rancher/{name}/server"),
    )
    return Kind(name, units, None, (name,), "cri", "/run/k3s/containerd/containerd.sock", paths)


KINDS = (
    Kind(
        "containerd",
        units=("containerd.service",),
        process="containerd",
        binaries=("containerd",),
        api="cri",
        socket="/run/containerd/containerd.sock",
        paths=("/etc/containerd", "/etc/docker/certs.d", "/opt/containerd/image-verifier/bin"),
    ),
    Kind(
        "docker",
        units=("docker.service",),
        process="dockerd",
        binaries=("dockerd",),
        api="docker",
        socket="/run/docker.sock",
        paths=("/etc/docker", *_LOGIN_FILES),
    ),
    Kind(
        "docker",
        units=("snap.docker.dockerd.service",),
        binaries=("/snap/docker/current/bin/dockerd",),
        api="docker",
        socket="/run/docker.sock",
        paths=("/var/snap/docker/current/config", "/var/snap/docker/current/etc/docker", *_LOGIN_FILES),
    ),
    Kind(
        "crio",
        units=("crio.service",),
        process="crio",
        binaries=("crio",),
        api="cri",
        socket="/run/crio/crio.sock",
        paths=(
            "/etc/crio",
            "/etc/containers",
            "/etc/docker/certs.d",
            "/root/.config/containers",
            "/run/containers/0/auth.json",
            *_LOGIN_FILES,
        ),
    ),
    Kind(
        "microk8s",
        units=("snap.microk8s.daemon-containerd.service",),
        binaries=tuple(f"{snap}/bin/containerd" for snap in MICROK8S_SNAPS),
        api="cri",
        socket=f"{MICROK8S_COMMON}/run/containerd.sock",
        paths=(
            f"{MICROK8S_DATA}/args",
            f"{MICROK8S_DATA}/var/lock",
            *(f"{snap}/{name}" for snap in MICROK8S_SNAPS for name in ("meta/snap.yaml", MICROK8S_LIBRARY)),
            *_kubelet_logins(f"{MICROK8S_COMMON}/var/lib/kubelet", MICROK8S_DATA),
        ),
    ),
    _rancher("k3s", ("k3s.service", "k3s-agent.service")),
    _rancher("rke2", ("rke2-server.service", "rke2-agent.service")),
    Kind("k0s", units=("k0sworker.service", "k0scontroller.service")),
    Kind(
        "kubelet",
        units=("kubelet.service",),
        process="kubelet",
        binaries=("kubelet",),
        paths=("/var/lib/kubelet/config.yaml", *_kubelet_logins("/var/lib/kubelet")),
    ),
    Kind("microk8s-kubelet", units=("snap.microk8s.daemon-kubelite.service", "snap.microk8s.daemon-kubelet.service")),
    Kind(
        "cri-dockerd",
        units=("cri-docker.service", "cri-dockerd.service"),
        process="cri-dockerd",
        binaries=("cri-dockerd",),
        socket="/run/cri-dockerd.sock",
    ),
)
