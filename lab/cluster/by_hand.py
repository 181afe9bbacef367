"""A cluster to try things on by hand."""

from __future__ import annotations

import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from shlex import quote

from .. import conda, control, network, registry
from ..core import Lab
from ..host import say
from .forming import form
from .machines import specs


def keep_up() -> None:
    """Start a cluster, say how to use it, and remove it on Ctrl-C or SIGTERM."""
    say("starting a cluster of three nodes")
    started = time.monotonic()
    with Lab() as lab:
        cluster = form(lab.start(specs()))
        with cluster.relay() as relay, suppress(KeyboardInterrupt):
            inventory = control.write_inventory(
                network.FOLDER / "inventory.json", lab.nodes.values()
            )
            kubeconfig = cluster.admin_kubeconfig(network.FOLDER / "kubeconfig", relay)
            settings = _write_settings(inventory, kubeconfig)
            lines = [
                *(f"{name} is the Node {cluster.name_of(name)}" for name in cluster.nodes),
                f"Inventory: {inventory}",
                f"Kubeconfig: {kubeconfig}",
                f"The registries' CA: {registry.CA}",
                f"For ansible-playbook and kubectl: . {settings}",
                f"To log in: ssh -F {control.SSH}/config {cluster.control_plane.name}",
                f"Ready after {time.monotonic() - started:.0f} s. To end it: kill {os.getpid()}",
            ]
            print("\n".join(lines), flush=True)
            signal.pause()


def _write_settings(inventory: Path, kubeconfig: Path) -> Path:
    """Write a file for a shell to source."""
    folder = network.FOLDER / "bin"
    folder.mkdir()
    (folder / "kubectl").symlink_to(conda.environment("kubernetes-1.34") / "bin/kubectl")
    wanted = control.environment() | control.COLLECTION
    settings = {
        name: value
        for name, value in wanted.items()
        if name.startswith("ANSIBLE_") or os.environ.get(name) != value
    }
    settings |= {
        "PATH": f"{folder}:{wanted['PATH']}",
        "LC_ALL": wanted["LC_ALL"],
        "ANSIBLE_INVENTORY": str(inventory),
        "KUBECONFIG": str(kubeconfig),
        "KUBECACHEDIR": str(network.FOLDER / "kubectl-cache"),
    }
    path = network.FOLDER / "env.sh"
    path.write_text("".join(f"export {name}={quote(value)}\n" for name, value in settings.items()))
    return path
