"""Ansible as an operator runs it: the real command, over SSH, from a plain checkout."""

from __future__ import annotations

import hashlib
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import conda, host, network
from .node import Node

SSH = network.FOLDER / "ssh"
# The `env` for a playbook that has no collections folder beside it.
COLLECTION = {"ANSIBLE_COLLECTIONS_PATH": str(host.REPOSITORY / "collections")}
_TIMED_OUT = 124
# Every name goes through the proxy command, so SSH never opens a network connection.
SSH_CONFIG = f"""\
Host *
  User root
  IdentityFile {SSH}/key
  IdentitiesOnly yes
  StrictHostKeyChecking no
  UserKnownHostsFile /dev/null
  LogLevel ERROR
  KexAlgorithms curve25519-sha256
  ProxyCommand {shlex.join(host.PODMAN)} exec -i {network.NAME}-%h /usr/sbin/sshd -i
"""


@dataclass(frozen=True)
class Run:
    """What one ansible-playbook command did."""

    rc: int
    output: str = field(repr=False)
    seconds: float
    # Each host's task results, in order.
    results: dict[str, list[dict[str, Any]]] = field(repr=False)
    report: dict[str, Any] | None = field(repr=False)
    report_dir: Path

    @property
    def ok(self) -> bool:
        return self.rc == 0

    @property
    def changed(self) -> set[str]:
        """The hosts on which any task reported a change."""
        return {name for name, results in self.results.items() if any(result["changed"] for result in results)}


def create_ssh_files() -> None:
    SSH.mkdir()
    (SSH / "config").write_text(SSH_CONFIG)
    host.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", SSH / "key"])
    (SSH / "key.pub").chmod(0o644)


def write_inventory(path: Path, nodes: Iterable[Node]) -> Path:
    connection = {
        "ansible_ssh_common_args": f"-F {SSH}/config",
        # Ansible names a shared connection by its host, and two labs may use the same node name.
        "ansible_control_path_dir": str(network.FOLDER / "connections"),
    }
    path.write_text(json.dumps({"all": {"hosts": {node.name: connection | node.host_vars for node in nodes}}}))
    return path


def environment() -> dict[str, str]:
    """The caller's environment without its Ansible settings, so with no collections path."""
    return {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")} | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "LC_ALL": "C.UTF-8",
        "ANSIBLE_HOME": str(network.FOLDER / "ansible"),
        "ANSIBLE_FORKS": "10",
        "ANSIBLE_PIPELINING": "true",
        "ANSIBLE_PYTHON_INTERPRETER": "auto_silent",
    }


def old_ansible() -> dict[str, str]:
    """An `env` that selects ansible-core 2.16, the last to manage Python 3.6, on the oldest Python that it runs on."""
    return _other_ansible("2.16", "python-3.10")


def newest_ansible() -> dict[str, str]:
    """An `env` that selects the newest ansible-core, on a newer Python than Debian's."""
    return _other_ansible("newest", "python-3.14")


def _other_ansible(name: str, python_environment: str) -> dict[str, str]:
    """It is installed on first use."""
    python = conda.environment(python_environment) / "bin/python"
    lock = host.REPOSITORY / f"tests/requirements-{name}.txt"
    # A virtual environment is tied to the place of the Python that made it.
    recipe = lock.read_bytes() + bytes(python.resolve())
    venv = host.CACHE / f"ansible-{name}-{hashlib.sha256(recipe).hexdigest()[:12]}"
    with host.locked("ansible"):
        if not (venv / ".complete").exists():
            host.say(f"installing the Python packages of {lock.name} into {venv}")
            host.run([python, "-m", "venv", "--clear", venv])
            host.run([venv / "bin/pip", "install", "--no-deps", "--requirement", lock], timeout=900)
            (venv / ".complete").touch()
    return {"PATH": f"{venv}/bin:{os.environ['PATH']}"}


def run_command(argv: Sequence[object], env: Mapping[str, str], cwd: Path, timeout: float = 600) -> host.Result:
    """Run one of Ansible's commands. Both of its streams come back as `stdout`."""
    # A file, not a pipe: SSH's lingering master processes would hold a pipe open.
    with tempfile.TemporaryFile() as log:
        # Not call()'s own timeout, which polls and so blurs the bench's timings.
        rc = subprocess.call(
            ["timeout", "--foreground", "--kill-after=10", *map(str, (timeout, *argv))],
            cwd=cwd,
            env={**environment(), **env},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        log.seek(0)
        if rc == _TIMED_OUT:
            raise host.LabError(f"{argv[0]} took more than {timeout} s:\n{log.read().decode(errors='replace')}")
        return host.Result(rc, log.read().decode(errors="replace"), "")


def run_playbook(
    playbook: str | Path,
    nodes: Iterable[Node],
    variables: Mapping[str, object],
    args: Sequence[str],
    env: Mapping[str, str],
    cwd: Path,
    timeout: float,
) -> Run:
    folder = Path(tempfile.mkdtemp(prefix="run-", dir=network.FOLDER))
    variables = {"nodemend_report_dir": str(folder / "report"), **variables}
    (folder / "vars.json").write_text(json.dumps(variables, default=str))
    (folder / "results").touch()
    recording = {
        "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).with_name("callback")),
        "NODEMEND_LAB_RESULTS": str(folder / "results"),
    }
    inventory = write_inventory(folder / "inventory.json", nodes)
    started = time.monotonic()
    command = ["ansible-playbook", "-i", inventory, playbook, "-e", f"@{folder}/vars.json", *args]
    done = run_command(command, {**recording, **env}, cwd, timeout)
    seconds = time.monotonic() - started
    results: dict[str, list[dict[str, Any]]] = {}
    for name, result in map(json.loads, (folder / "results").read_text().splitlines()):
        results.setdefault(name, []).append(result)
    report_dir = Path(str(variables["nodemend_report_dir"] or folder))
    report = json.loads((report_dir / "report.json").read_text()) if (report_dir / "report.json").exists() else None
    return Run(done.rc, done.stdout, seconds, results, report, report_dir)
