"""A stand-in for k3s and RKE2: their layout and unit, around a real containerd and kubelet."""

from __future__ import annotations

import functools
import io
import zipfile
from collections.abc import Mapping
from importlib import resources
from pathlib import Path

from .node import Node
from .spec import Files, Spec

SOCKET = "/run/k3s/containerd/containerd.sock"
PAUSE = "docker.io/rancher/mirrored-pause:3.6"

_MAIN = Path(__file__).with_name("distributions") / "rancher.py"
_LAUNCHER = """\
#!/bin/sh
PROGRAM={program} PYTHONPATH=/opt/rancher/yaml.zip exec python3 /opt/rancher/main.py "$@"
"""
_UNIT = """\
[Service]
EnvironmentFile=-/etc/default/%N
EnvironmentFile=-/etc/systemd/system/{unit}.service.env
KillMode=process
Delegate=yes
Restart=always
RestartSec=1
ExecStart=/usr/local/bin/{program} \\
    {role} \\
{flags}
[Install]
WantedBy=multi-user.target
"""


def spec(
    unit: str = "k3s",
    runtime: str = "containerd-1.7",
    *,
    flags: tuple[str, ...] = (),
    kubelet: bool = False,
    files: Files | None = None,
    host_vars: Mapping[str, object] | None = None,
) -> Spec:
    """Describe a node. `unit` is k3s, k3s-agent, rke2-server or rke2-agent."""
    program, _, role = unit.partition("-")
    flag_lines = "".join(f"    '{flag}' \\\n" for flag in flags)
    unit_text = _UNIT.format(unit=unit, program=program, role=role or "server", flags=flag_lines)
    layout: Files = {
        "/usr/lib/systemd/system/kubelet.service": None,
        "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf": None,
        "/opt/rancher/main.py": _MAIN.read_text(),
        "/opt/rancher/yaml.zip": _pure_yaml(),
        f"/usr/local/bin/{program}": _LAUNCHER.format(program=program),
        f"/etc/systemd/system/{unit}.service": unit_text,
    }
    return Spec(
        runtime,
        files={**layout, **(files or {})},
        units=[unit],
        kubelet="1.34" if kubelet else None,
        socket=SOCKET,
        volumes=(f"/var/lib/rancher/{program}/agent/containerd",),
        host_vars=host_vars or {},
    )


def start_workload(node: Node) -> None:
    node.cri_ready(wait=20)
    node.load_image(PAUSE)
    node.add_pod()
    node.wait_for_pod()


@functools.cache
def _pure_yaml() -> bytes:
    """Return the controller's PyYAML as a zip file, since most node images have none."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for source in resources.files("yaml").iterdir():
            if source.name.endswith(".py"):
                archive.writestr(f"yaml/{source.name}", source.read_bytes())
    return buffer.getvalue()
