"""From a Spec to a running node."""

from __future__ import annotations

from shlex import join, quote

from . import conda, kubelet, network
from .host import LabError
from .images import image
from .node import Node
from .spec import IMAGES, Spec

STATE_FOLDERS = ("/var/lib/containerd", "/var/lib/docker", "/var/lib/kubelet")
# What Docker's own containerd package ships.
CONTAINERD_UNDER_DOCKER = {"/etc/containerd/config.toml": 'disabled_plugins = ["cri"]\n'}
# Podman's own `--systemd=always` would show every node the host's whole cgroup tree, and units would share cgroups.
_FOR_SYSTEMD = (
    *("--systemd=false", "--stop-signal=SIGRTMIN+3"),
    *("--tmpfs=/run:rw,exec,mode=755", "--tmpfs=/run/lock", "--tmpfs=/tmp:rw,exec", "--tmpfs=/var/log/journal"),
)


def describe(name: str, address: str, spec: Spec) -> Node:
    host_vars = dict(spec.host_vars)
    if spec.old_python:
        host_vars["ansible_python_interpreter"] = f"{conda.environment('python-3.6')}/bin/python3.6"
    return Node(name, address, "docker" if spec.is_docker else "cri", spec.socket, host_vars)


def boot(node: Node, spec: Spec) -> None:
    network.launch(
        *(node.container, node.address, f"--hostname={node.name.replace('_', '-')}"),
        *("--privileged", "--cgroupns=private", *_FOR_SYSTEMD),
        *(f"--volume={volume}" for volume in _volumes(spec)),
        *(image(IMAGES[spec.runtime]), "/sbin/init"),
    )
    node.wait_for_boot()
    _write_files(node, spec)
    if spec.setup:
        node.run(spec.setup)
    _start_units(node, spec)
    if spec.pause or (spec.workload and spec.kubelet):
        node.load_pause_image()
    if spec.workload and spec.kubelet:
        node.add_pod()
        node.wait_for_pod()
    elif spec.workload:
        node.start_container()


def _volumes(spec: Spec) -> list[str]:
    volumes = [*STATE_FOLDERS, *spec.volumes, f"{network.FOLDER}/ssh/key.pub:/opt/lab/ssh/key.pub:ro"]
    if spec.kubelet:
        programs = conda.environment(f"kubernetes-{spec.kubelet}") / "bin"
        volumes += [f"{path}:/usr/bin/{path.name}:ro" for path in programs.glob("kube*")]
    if spec.old_python:
        prefix = conda.environment("python-3.6")
        volumes.append(f"{prefix}:{prefix}:ro")
    return volumes


def _write_files(node: Node, spec: Spec) -> None:
    files = {
        **(CONTAINERD_UNDER_DOCKER if spec.is_docker else {}),
        **(kubelet.files(spec) if spec.kubelet else {}),
        **spec.files,
    }
    for path, data in files.items():
        if data is None:
            node.run(f"rm -rf {quote(path)}")
        else:
            node.write(path, data, 0o755 if data[:2] in ("#!", b"#!") else None)


def _start_units(node: Node, spec: Spec) -> None:
    units = spec.units
    if units is None:
        units = ["containerd", *(["docker"] if spec.is_docker else []), *(["kubelet"] if spec.kubelet else [])]
    if not units:
        node.run("systemctl daemon-reload")
        return
    node.run(f"systemctl enable {join(units)}")
    for unit in units:
        if not node.run(f"systemctl start {quote(unit)}", check=False).ok and spec.units is None:
            raise LabError(f"{unit} did not start on {node.name}; if so meant, give `units`.\n{node.journal(unit)}")
        if unit == "containerd" and not spec.is_docker:
            node.cri_ready(wait=2)
