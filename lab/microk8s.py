"""A stand-in for the MicroK8s snap: its layout and units, around a real containerd and kubelet."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from . import kubelet
from .node import Node
from .spec import Files, Spec

DATA = "/var/snap/microk8s/current"
ARGS = f"{DATA}/args"
TEMPLATE = f"{ARGS}/containerd-template.toml"
GENERATED = f"{ARGS}/containerd.toml"
CONTAINERD = "snap.microk8s.daemon-containerd"
KUBELET = "snap.microk8s.daemon-kubelet"
KUBELITE = "snap.microk8s.daemon-kubelite"
PAUSE = "preloaded.test/pause:1"
REVISION = "1234"

_SNAP = f"/snap/microk8s/{REVISION}"
_DATA = f"/var/snap/microk8s/{REVISION}"
_COMMON = "/var/snap/microk8s/common"
_PROGRAMS = Path(__file__).with_name("distributions")


class Release(NamedTuple):
    runtime: str
    kubelet: str
    daemons: tuple[str, ...]
    kill_mode: str


# These are the nearest programs to be had. The real releases have containerd 1.2, 1.5 and 2.1,
# and their own kubelets.
RELEASES = {
    "1.18": Release("containerd-1.4", "1.18", ("containerd", "kubelet"), "control-group"),
    "1.22": Release("containerd-1.6", "1.18", ("containerd", "kubelet", "kubelite"), "process"),
    "1.35": Release("containerd-2.1", "1.34", ("containerd", "kubelite"), "process"),
}

_CRI = """\
[{cri}]
  sandbox_image = "{pause}"
  [{cri}.containerd]
    snapshotter = "${{SNAPSHOTTER}}"
    [{cri}.containerd.runtimes.runc]
      runtime_type = "${{RUNTIME_TYPE}}"
  [{cri}.cni]
    conf_dir = "${{SNAP_DATA}}/args/cni-network"
    bin_dir = "/opt/cni/bin"
  # Where images come from.
  [{cri}.registry]
"""
_INLINE_MIRRORS = """\
    [{cri}.registry.mirrors]
      [{cri}.registry.mirrors."docker.io"]
        endpoint = ["https://registry-1.docker.io"]
      [{cri}.registry.mirrors."localhost:32000"]
        endpoint = ["http://localhost:32000"]
"""
_CONFIG_PATH = '    config_path = "${SNAP_DATA}/args/certs.d"\n'
_LONG_NAME = 'plugins."io.containerd.grpc.v1.cri"'
_TEMPLATES = {
    "1.18": (_CRI + _INLINE_MIRRORS).format(cri="plugins.cri", pause=PAUSE).rstrip("\n"),
    "1.22": "version = 2\n\n" + (_CRI + _INLINE_MIRRORS).format(cri=_LONG_NAME, pause=PAUSE),
    "1.35": "version = 2\n\n" + _CRI.format(cri=_LONG_NAME, pause=PAUSE) + _CONFIG_PATH,
}
_SHIPPED_HOSTS = {
    "docker.io": "https://registry-1.docker.io",
    "localhost:32000": "http://localhost:32000",
}
_CONTAINERD_FLAGS = """\
--config ${SNAP_DATA}/args/containerd.toml
--root ${SNAP_COMMON}/var/lib/containerd
--state ${SNAP_COMMON}/run/containerd
--address ${SNAP_COMMON}/run/containerd.sock
"""
_CONTAINERD_ENV = """\
# Proxy settings go here.
PATH=$PATH:${KATA_PATH:-}
ulimit -c 0 || true
"""
_KUBELET_FLAGS = """\
--config=${SNAP_DATA}/args/kubelet-config.yaml
--root-dir=${SNAP_COMMON}/var/lib/kubelet
--container-runtime-endpoint=${SNAP_COMMON}/run/containerd.sock
--node-labels="microk8s.io/cluster=true"
--resolv-conf=/etc/resolv.conf
"""
_LIBRARY = """\
remove_args() {{
  for flag in "${{@:2}}"; do sed -i "/^--$flag=/d" "$SNAP_DATA/args/$1"; done
}}

sanitise_args_kubelet() {{
  local args=(
    "{retired}"
  )
  remove_args "kubelet" "${{args[@]}}"
}}
"""
_UNIT = f"""\
[Service]
Environment=SNAP={_SNAP} SNAP_DATA={_DATA} SNAP_COMMON={_COMMON} HOME=/root \
AWS_EC2_METADATA_DISABLED=true
WorkingDirectory={_DATA}
ExecStart={_SNAP}/launch {{daemon}}
KillMode={{kill_mode}}
Delegate=yes
Restart=on-failure
RestartSec=1

[Install]
WantedBy=multi-user.target
"""
_SETUP = f"""\
ln -s {REVISION} /snap/microk8s/current
ln -s {REVISION} {DATA}
mkdir -p {_SNAP}/bin {DATA}/var/lock
ln -s /usr/bin/containerd {_SNAP}/bin/containerd
groupadd microk8s
chgrp -R microk8s {ARGS}/
chmod -R ug=rwX,o= {ARGS}/
"""


def spec(
    release: str = "1.35",
    *,
    files: Files | None = None,
    setup: str = "",
    started: bool = True,
    host_vars: Mapping[str, object] | None = None,
) -> Spec:
    """Describe a node. `files` may have paths through `current`."""
    programs = RELEASES[release]
    layout = {
        **_kubelet_files(programs),
        **_containerd_files(release),
        **_launcher_files(release),
        **(files or {}),
    }
    units = [_unit_name(daemon) for daemon in programs.daemons]
    return Spec(
        programs.runtime,
        # The link `current` is made only after the files are written.
        files={path.replace(DATA, _DATA): content for path, content in layout.items()},
        setup=_SETUP + setup,
        units=units if started else [],
        kubelet=programs.kubelet,
        socket=f"{_COMMON}/run/containerd.sock",
        volumes=(f"{_COMMON}/var/lib/containerd", f"{_COMMON}/var/lib/kubelet"),
        host_vars=host_vars or {},
    )


def _unit_name(daemon: str) -> str:
    return f"snap.microk8s.daemon-{daemon}"


def _kubelet_files(programs: Release) -> Files:
    """Return the snap's files for the kubelet, in place of kubeadm's."""
    kubeadm = kubelet.files(Spec(programs.runtime, kubelet=programs.kubelet))
    files: dict[str, str | None] = {}
    for path in kubeadm:
        if "kubelet" in path and not path.startswith(kubelet.MANIFESTS):
            files[path] = None
    flags = _KUBELET_FLAGS
    if programs.kubelet == "1.18":
        flags += "--container-runtime=remote\n"
    files[f"{ARGS}/kubelet"] = flags
    files[f"{ARGS}/kubelet-config.yaml"] = kubeadm["/var/lib/kubelet/config.yaml"]
    files[f"{ARGS}/kube-proxy"] = "--cluster-cidr=10.1.0.0/16\n"
    files[f"{ARGS}/cni-network/10-lab.conflist"] = json.dumps(kubelet.CNI)
    return files


def _containerd_files(release: str) -> Files:
    files = {
        f"{ARGS}/containerd": _CONTAINERD_FLAGS,
        f"{ARGS}/containerd-env": _CONTAINERD_ENV,
        TEMPLATE: _TEMPLATES[release],
    }
    if release == "1.35":
        for name, url in _SHIPPED_HOSTS.items():
            files[f"{ARGS}/certs.d/{name}/hosts.toml"] = f'server = "{url}"\n\n[host."{url}"]\n'
    return files


def _launcher_files(release: str) -> Files:
    programs = RELEASES[release]
    files = {
        f"{_SNAP}/meta/snap.yaml": f"name: microk8s\nversion: v{release}.0\n",
        f"{_SNAP}/launch": (_PROGRAMS / "microk8s-launch").read_text(),
        f"{_SNAP}/kubelite": (_PROGRAMS / "kubelite.py").read_text(),
    }
    if "kubelite" in programs.daemons:
        retired = "pod-infra-container-image" if release == "1.35" else "log-dir"
        files[f"{DATA}/var/lock/lite.lock"] = ""
        files[f"{_SNAP}/actions/common/utils.sh"] = _LIBRARY.format(retired=retired)
    for daemon in programs.daemons:
        kill_mode = programs.kill_mode if daemon == "containerd" else "control-group"
        unit_text = _UNIT.format(daemon=daemon, kill_mode=kill_mode)
        files[f"/etc/systemd/system/{_unit_name(daemon)}.service"] = unit_text
    return files


def start_workload(node: Node) -> None:
    node.cri_ready(wait=20)
    node.load_image(PAUSE)
    node.add_pod()
    node.wait_for_pod()
