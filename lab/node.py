"""A running node, and ways to look at it that do not use the collection."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from shlex import quote
from typing import Any

import testinfra

from . import content, host, kubelet, network
from .cri import Cri, CriError
from .host import LabError, Result

ENVIRONMENT = (
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME=/root",
    "LANG=C.UTF-8",
)
PRELOADED_APP = "preloaded.test/app:1"
DOCKERSHIM_PAUSE = "k8s.gcr.io/pause:3.2"


@dataclass(frozen=True)
class Pull:
    ok: bool
    error: str = ""

    def __bool__(self) -> bool:
        return self.ok


@dataclass
class Node:
    name: str
    address: str
    # "cri" or "docker": the runtime that image and container methods ask, unless given `via`.
    via: str
    socket: str
    host_vars: dict[str, object]
    init_pid: int = 0
    namespace: str = ""

    @property
    def container(self) -> str:
        return f"{network.NAME}-{self.name}"

    @property
    def host(self) -> Any:
        """This node as a testinfra host."""
        return testinfra.get_host(f"podman://{self.container}")

    def run(
        self, command: str, *, check: bool = True, stdin: bytes = b"", timeout: float = 120
    ) -> Result:
        """Run a shell command as root."""
        self.require_alive()
        # nsenter takes milliseconds where `podman exec` takes tenths of a second.
        enter = ["nsenter", f"--target={self.init_pid}", "--all", "env", "-i", *ENVIRONMENT]
        return host.run([*enter, "bash", "-ec", command], stdin=stdin, check=check, timeout=timeout)

    def read(self, path: str) -> str:
        return self.run(f"cat {quote(path)}").stdout

    def read_bytes(self, path: str) -> bytes:
        return self.read(path).encode(errors="surrogateescape")

    def write(self, path: str, data: str | bytes, mode: int | None = None) -> None:
        command = f"mkdir -p {quote(os.path.dirname(path))}; cat >{quote(path)}"
        if mode is not None:
            command += f"; chmod {mode:o} {quote(path)}"
        if isinstance(data, str):
            data = data.encode()
        self.run(command, stdin=data)

    def exists(self, path: str) -> bool:
        return self.run(f"test -e {quote(path)}", check=False).ok

    def fingerprint(
        self, paths: Iterable[str] = ("/etc/containerd", "/etc/docker")
    ) -> dict[str, str]:
        """Return the type, mode, owner, link target and SHA-256 of everything in these trees."""
        roots = [paths] if isinstance(paths, str) else paths
        facts = {}
        for root in roots:
            for line in self._find(root, r"-printf '%y %m %U:%G %l\n%p\0'"):
                description, path = line.split("\n", 1)
                facts[path] = description.strip()
            for line in self._find(root, "-type f -exec sha256sum --zero {} +"):
                checksum, path = line.split("  ", 1)
                facts[path] += f" {checksum}"
        return facts

    def _find(self, root: str, action: str) -> list[str]:
        """Return the NUL-ended records that `find` prints. A missing tree has none."""
        root = quote(root)
        command = f"if [ -e {root} ] || [ -L {root} ]; then find {root} {action}; fi"
        return self.run(command).stdout.split("\0")[:-1]

    def pid(self, unit: str) -> int:
        """Return the unit's main process, or 0 if it has none."""
        return int(self.run(f"systemctl show --value -p MainPID {quote(unit)}").stdout)

    def active(self, unit: str) -> bool:
        return self.run(f"systemctl is-active {quote(unit)}", check=False).ok

    def restart(self, unit: str, *, check: bool = True) -> Result:
        self.run(f"systemctl daemon-reload; systemctl reset-failed {quote(unit)}", check=False)
        return self.run(f"systemctl restart {quote(unit)}", check=check)

    def journal(self, unit: str | None = None) -> str:
        command = "journalctl --no-pager --all"
        if unit:
            command += f" --unit={quote(unit)}"
        return self.run(command).stdout

    def reboot(self, *, power_cut: bool = False) -> None:
        seconds_to_stop = 0 if power_cut else 30
        host.podman("stop", f"--time={seconds_to_stop}", self.container)
        host.podman("start", self.container)
        self.wait_for_boot()

    def wait_for_boot(self) -> None:
        self.init_pid = int(
            host.podman("inspect", "--format={{.State.Pid}}", self.container).stdout
        )
        self.namespace = os.readlink(f"/proc/{self.init_pid}/ns/pid")
        network.wait_for(self._has_booted, f"{self.name} to boot")

    def _has_booted(self) -> bool:
        state = self.run("systemctl is-system-running --wait", check=False).stdout.strip()
        return state in ("running", "degraded")

    def require_alive(self) -> None:
        # Once the node is gone its process id may belong to the host.
        link = f"/proc/{self.init_pid}/ns/pid"
        if not os.path.exists(link) or os.readlink(link) != self.namespace:
            raise LabError(f"The node {self.name} is no longer running.")

    @property
    def cri(self) -> Cri:
        # Links are resolved in the node: under /proc, an absolute one would lead to the host.
        socket = self.run(f"realpath -m {quote(self.socket)}").stdout.strip()
        return Cri(f"/proc/{self.init_pid}/root{socket}")

    def _asks_docker(self, via: str | None) -> bool:
        return (via or self.via) == "docker"

    def cri_ready(self, wait: float = 0) -> bool:
        try:
            return network.wait_for(self.cri.ready, "CRI", wait)
        except LabError:
            return False

    def pull(self, image: str, *, via: str | None = None) -> Pull:
        if self._asks_docker(via):
            result = self.run(f"docker pull {quote(image)}", check=False)
            return Pull(result.ok, result.stderr.strip())
        # A daemon that has just started answers before its CRI plugin does.
        self.cri_ready(wait=2)
        try:
            self.cri.pull(image)
        except CriError as error:
            return Pull(False, str(error))
        return Pull(True)

    def remove_image(self, image: str, *, via: str | None = None) -> None:
        """Remove the image if it is there."""
        if not self._asks_docker(via):
            self.cri.remove_image(image)
        elif self.run(f"docker image inspect {quote(image)}", check=False).ok:
            self.run(f"docker rmi --force {quote(image)}")

    def images(self, *, via: str | None = None) -> set[str]:
        if self._asks_docker(via):
            return set(self.run("docker images --format '{{.Repository}}:{{.Tag}}'").stdout.split())
        return self.cri.images()

    def load_image(self, name: str, *, via: str | None = None) -> None:
        """Put a runnable image into the store under any full name, without a registry."""
        if self._asks_docker(via):
            self.run("docker load", stdin=content.archive(name))
            return
        command = f"ctr --address {quote(self.socket)} --namespace k8s.io images import -"
        self.run(command, stdin=content.archive(name))
        network.wait_for(lambda: name in self.cri.images(), f"CRI on {self.name} to list {name}")

    def load_pause_image(self) -> None:
        if self.via == "docker":
            self.load_image(DOCKERSHIM_PAUSE)
            return
        dump = self.run("containerd config dump").stdout
        for name in re.findall(r"""^\s*sandbox(?:_image)? = ["'](.+)["']""", dump, re.MULTILINE):
            self.load_image(name)

    def running_containers(self, *, via: str | None = None) -> dict[str, str]:
        """Return a mark for each running container, by name. The mark differs after any stop."""
        if not self._asks_docker(via):
            return self.cri.running_containers()
        template = "{{.Name}} {{.Id}}@{{.State.StartedAt}}"
        listing = self.run(f"docker ps -q | xargs -r docker inspect --format '{template}'").stdout
        containers = {}
        for line in listing.splitlines():
            name, mark = line.split()
            containers[name.lstrip("/")] = mark
        return containers

    def start_container(self, name: str = "workload") -> None:
        """Run a container in Docker, with no restart policy."""
        self.load_image(PRELOADED_APP, via="docker")
        self.run(f"docker run --detach --network none --name {quote(name)} {PRELOADED_APP}")

    def add_pod(
        self,
        name: str = "workload",
        image: str = PRELOADED_APP,
        command: list[str] | None = None,
        policy: str = "IfNotPresent",
    ) -> None:
        """Give the kubelet a static pod, whose one container has the pod's name."""
        if image == PRELOADED_APP:
            self.load_image(image)
        self.write(f"{kubelet.MANIFESTS}/.new", kubelet.pod_manifest(name, image, command, policy))
        self.run(f"mv {kubelet.MANIFESTS}/.new {kubelet.MANIFESTS}/{quote(name)}.yaml")

    def remove_pod(self, name: str = "workload") -> None:
        self.run(f"rm {kubelet.MANIFESTS}/{quote(name)}.yaml")
        network.wait_for(lambda: not self.pod_running(name), f"the pod {name} to stop")

    def pod_running(self, name: str = "workload") -> bool:
        for container in self.running_containers():
            if container == name or container.startswith(f"k8s_{name}_"):  # dockershim's naming
                return True
        return False

    def wait_for_pod(self, name: str = "workload", timeout: float = 90) -> None:
        network.wait_for(
            lambda: self.pod_running(name),
            f"the pod {name} to run on {self.name}",
            timeout,
            why=lambda: self.journal("kubelet")[-4000:],
        )
