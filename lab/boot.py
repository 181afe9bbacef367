"""From a Spec to a running node."""

from __future__ import annotations

from shlex import join, quote

from . import conda, host_sysctls, kubelet, network, shortcuts
from .host import LabError
from .images import image
from .node import Node
from .spec import IMAGES, Files, Spec

STATE_FOLDERS = ("/var/lib/containerd", "/var/lib/docker", "/var/lib/kubelet")
# What Docker's own containerd package ships.
CONTAINERD_UNDER_DOCKER = {"/etc/containerd/config.toml": 'disabled_plugins = ["cri"]\n'}
# Each node gets a cgroup tree of its own. Podman's `--systemd=always` would show every node the
# host's whole tree, and their units would share cgroups.
_FOR_SYSTEMD = (
    "--privileged",
    "--cgroupns=private",
    "--systemd=false",
    "--stop-signal=SIGRTMIN+3",
    "--tmpfs=/run:rw,exec,mode=755",
    "--tmpfs=/run/lock",
    "--tmpfs=/tmp:rw,exec",
    "--tmpfs=/var/log/journal",
)


def describe(name: str, address: str, spec: Spec) -> Node:
    host_vars = dict(spec.host_vars)
    if spec.old_python:
        host_vars["ansible_python_interpreter"] = f"{conda.environment('python-3.6')}/bin/python3.6"
    via = "docker" if spec.is_docker else "cri"
    return Node(name, address, via, spec.socket, host_vars)


def boot(node: Node, spec: Spec) -> None:
    hostname = node.name.replace("_", "-")
    options = [f"--hostname={hostname}", *_FOR_SYSTEMD]
    options += [f"--volume={volume}" for volume in _volumes(spec)]
    network.launch(
        node.container, node.address, *options, image(IMAGES[spec.runtime]), "/sbin/init"
    )
    node.wait_for_boot()
    if spec.kubelet:
        host_sysctls.cover(node)
    _write_files(node, _files(spec))
    if spec.setup:
        node.run(spec.setup)
    _start_units(node, spec)
    _start_workload(node, spec)


def _volumes(spec: Spec) -> list[str]:
    volumes = [*STATE_FOLDERS, *spec.volumes]
    volumes.append(f"{network.FOLDER}/ssh/key.pub:/opt/lab/ssh/key.pub:ro")
    if spec.shortcuts:
        volumes.append(shortcuts.NODE_VOLUME)
    if spec.kubelet:
        programs = conda.environment(f"kubernetes-{spec.kubelet}") / "bin"
        volumes += [f"{path}:/usr/bin/{path.name}:ro" for path in programs.glob("kube*")]
    for name in spec.programs:
        volumes.append(f"{conda.environment(name)}/bin:/opt/lab/{name}:ro")
    if spec.old_python:
        prefix = conda.environment("python-3.6")
        volumes.append(f"{prefix}:{prefix}:ro")
    return volumes


def _files(spec: Spec) -> Files:
    files: dict[str, str | bytes | None] = {}
    if spec.shortcuts:
        files.update(shortcuts.NODE_FILES)
    if spec.is_docker:
        files.update(CONTAINERD_UNDER_DOCKER)
    if spec.kubelet:
        files.update(kubelet.files(spec))
    files.update(spec.files)
    return files


def _write_files(node: Node, files: Files) -> None:
    for path, content in files.items():
        if content is None:
            node.run(f"rm -rf {quote(path)}")
        elif content[:2] in ("#!", b"#!"):
            node.write(path, content, mode=0o755)
        else:
            node.write(path, content)


def _usual_units(spec: Spec) -> list[str]:
    units = ["containerd"]
    if spec.is_docker:
        units.append("docker")
    if spec.kubelet:
        units.append("kubelet")
    return units


def _start_units(node: Node, spec: Spec) -> None:
    units = _usual_units(spec) if spec.units is None else spec.units
    if not units:
        node.run("systemctl daemon-reload")
        return
    node.run(f"systemctl enable {join(units)}")
    for unit in units:
        started = node.run(f"systemctl start {quote(unit)}", check=False).ok
        if not started and spec.units is None:
            message = f"{unit} did not start on {node.name}. If that is meant, give `units`."
            raise LabError(f"{message}\n{node.journal(unit)}")
        if unit == "containerd" and not spec.is_docker:
            node.cri_ready(wait=2)


def _start_workload(node: Node, spec: Spec) -> None:
    wants_pod = spec.workload and spec.kubelet
    if spec.pause or wants_pod:
        node.load_pause_image()
    if wants_pod:
        node.add_pod()
        node.wait_for_pod()
    elif spec.workload:
        node.start_container()
