"""A node with the CRI-O stand-in of inside/crio.py, laid out as CRI-O's packages are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .cri import CriError
from .host import REPOSITORY
from .node import Node, Pull
from .spec import Files, Spec

SOCKET = "/run/crio/crio.sock"
# A copy of Python under CRI-O's name, so that the process and its program are both called crio.
_INTERPRETER = "/usr/libexec/stand-in/crio"
_PACKAGED_CONFIG = '[crio.image]\nsignature_policy = "/etc/crio/policy.json"\n'
_UNIT = """\
[Unit]
Description=A stand-in for CRI-O

[Service]
Type=notify
EnvironmentFile=-/etc/default/crio
ExecStart=/usr/bin/crio $CRIO_CONFIG_OPTIONS
ExecReload=/bin/kill -s HUP $MAINPID

[Install]
WantedBy=multi-user.target
"""


def spec(
    files: Files | None = None,
    setup: str = "",
    units: Sequence[str] = ("crio",),
    **options: Any,
) -> Spec:
    layout = {
        "/usr/bin/crio": f"#!{_INTERPRETER}\n" + (REPOSITORY / "lab/inside/crio.py").read_text(),
        "/usr/lib/systemd/system/crio.service": _UNIT,
        "/etc/crio/crio.conf.d/10-crio.conf": _PACKAGED_CONFIG,
    }
    setup = f"install -D /usr/bin/python3 {_INTERPRETER}\n{setup}"
    return Spec(
        "containerd-1.6",
        files={**layout, **(files or {})},
        setup=setup,
        units=units,
        socket=SOCKET,
        **options,
    )


def start_sandbox(node: Node) -> Pull:
    """Have the stand-in fetch its pause image, with the logins that CRI-O would use for it."""
    try:
        node.cri.call("RuntimeService/RunPodSandbox")
    except CriError as error:
        return Pull(False, str(error))
    return Pull(True)
