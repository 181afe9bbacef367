"""The daemons that we recognise, and the usual places of each."""

from typing import TYPE_CHECKING, Dict, List, NamedTuple, Optional, Tuple

if TYPE_CHECKING:
    from .._protocol.daemons import Api, DaemonKind


class Kind(NamedTuple):
    name: "DaemonKind"
    units: Tuple[str, ...]
    process: Optional[str] = None  # its command name, if it can run under any unit
    binaries: Tuple[str, ...] = ()
    api: Optional["Api"] = None
    socket: Optional[str] = None
    paths: Tuple[str, ...] = ()  # files and whole directories that are worth reading ahead


MICROK8S_SNAPS = ("/snap/microk8s/current", "/var/lib/snapd/snap/microk8s/current")
MICROK8S_DATA = "/var/snap/microk8s/current"
MICROK8S_COMMON = "/var/snap/microk8s/common"
MICROK8S_LIBRARY = "actions/common/utils.sh"
_LOGIN_FILES = (
    "/config.json",
    "/.docker/config.json",
    "/root/.docker/config.json",
    "/.dockercfg",
    "/root/.dockercfg",
)


def _kubelet_logins(root: str, working_directory: Optional[str] = None) -> List[str]:
    """Return the files in which a kubelet looks for logins."""
    paths = [f"{root}/config.json", f"{root}/.dockercfg"]
    if working_directory:
        paths += [f"{working_directory}/config.json", f"{working_directory}/.dockercfg"]
    return [*paths, *_LOGIN_FILES]


def _microk8s_snap_files() -> List[str]:
    paths = []
    for snap in MICROK8S_SNAPS:
        paths += [f"{snap}/meta/snap.yaml", f"{snap}/{MICROK8S_LIBRARY}"]
    return paths


def _rancher(name: "DaemonKind", units: Tuple[str, ...]) -> Kind:
    return Kind(
        name,
        units=units,
        binaries=(name,),
        api="cri",
        socket="/run/k3s/containerd/containerd.sock",
        paths=(
            # Not all of /etc/rancher, which holds the cluster administrator's key.
            f"/etc/rancher/{name}/config.yaml",
            f"/etc/rancher/{name}/config.yaml.d",
            f"/etc/rancher/{name}/registries.yaml",
            f"/etc/rancher/{name}/registry-tls",
            f"/var/lib/rancher/{name}/agent/etc/containerd",
            *_kubelet_logins("/var/lib/kubelet", f"/var/lib/rancher/{name}/server"),
        ),
    )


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
        paths=(
            "/var/snap/docker/current/config",
            "/var/snap/docker/current/etc/docker",
            *_LOGIN_FILES,
        ),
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
            *_microk8s_snap_files(),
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
    Kind(
        "microk8s-kubelet",
        units=("snap.microk8s.daemon-kubelite.service", "snap.microk8s.daemon-kubelet.service"),
    ),
    Kind(
        "cri-dockerd",
        units=("cri-docker.service", "cri-dockerd.service"),
        process="cri-dockerd",
        binaries=("cri-dockerd",),
        socket="/run/cri-dockerd.sock",
    ),
)


def _kinds_by_unit() -> Dict[str, Kind]:
    kinds = {}
    for kind in KINDS:
        for unit in kind.units:
            kinds[unit] = kind
    return kinds


KIND_OF_UNIT = _kinds_by_unit()
KIND_OF_PROCESS = {kind.process: kind for kind in KINDS if kind.process}
