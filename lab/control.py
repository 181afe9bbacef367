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

from . import conda, host, network, shortcuts
from .node import Node

# Each host's task results, in order.
Results = dict[str, list[dict[str, Any]]]

# The `env` for a playbook that has no collections folder beside it.
COLLECTION = {"ANSIBLE_COLLECTIONS_PATH": str(host.REPOSITORY / "collections")}
SSH = network.FOLDER / "ssh"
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
_TIMED_OUT = 124


@dataclass(frozen=True)
class Run:
    """What one ansible-playbook command did."""

    rc: int
    output: str = field(repr=False)
    seconds: float
    results: Results = field(repr=False)
    report: dict[str, Any] | None = field(repr=False)
    report_dir: Path

    @property
    def ok(self) -> bool:
        return self.rc == 0

    @property
    def changed(self) -> set[str]:
        """The hosts on which any task reported a change."""
        hosts = set()
        for name, results in self.results.items():
            if any(result["changed"] for result in results):
                hosts.add(name)
        return hosts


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
    hosts = {node.name: connection | node.host_vars for node in nodes}
    path.write_text(json.dumps({"nodes": {"hosts": hosts}}))
    return path


def environment() -> dict[str, str]:
    """Return the caller's environment with the lab's Ansible settings in place of its own.

    So it has no collections path.
    """
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("ANSIBLE_")}
    return {
        **inherited,
        **shortcuts.CONTROLLER_ENV,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "LC_ALL": "C.UTF-8",
        "ANSIBLE_HOME": str(network.FOLDER / "ansible"),
        "ANSIBLE_FORKS": "10",
        "ANSIBLE_TIMEOUT": "40",  # ten logins at once are slow beside other scenarios
        "ANSIBLE_PIPELINING": "true",
        "ANSIBLE_PYTHON_INTERPRETER": "auto_silent",
    }


def old_ansible() -> dict[str, str]:
    """Return an `env` that selects ansible-core 2.16, on the oldest Python that it runs on.

    It is the last release whose own modules run on Python 2.7 and 3.6.
    """
    return _other_ansible("2.16", "python-3.10")


def stock_awx_ansible() -> dict[str, str]:
    """Return an `env` that selects what AWX 24's own image has, which is too old for us."""
    return _other_ansible("2.15", "python-3.9")


def newest_ansible() -> dict[str, str]:
    """Return an `env` that selects the newest ansible-core, on a newer Python than Debian's."""
    return _other_ansible("newest", "python-3.14")


def _other_ansible(name: str, python_environment: str) -> dict[str, str]:
    """Return an `env` that selects this ansible-core, installing it on first use."""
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


def run_command(
    argv: Sequence[object], env: Mapping[str, str], cwd: Path, timeout: float = 600
) -> host.Result:
    """Run one of Ansible's commands. Both of its streams come back as `stdout`."""
    # Not call()'s own timeout, which polls and so blurs the bench's timings.
    command = ["timeout", "--foreground", "--kill-after=10", str(timeout)]
    command += [str(word) for word in argv]
    # A file, not a pipe: SSH's lingering master processes would hold a pipe open.
    with tempfile.TemporaryFile() as log:
        rc = subprocess.call(
            command,
            cwd=cwd,
            env={**environment(), **env},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        log.seek(0)
        output = log.read().decode(errors="replace")
    if rc == _TIMED_OUT:
        raise host.LabError(f"{argv[0]} took more than {timeout} s:\n{output}")
    return host.Result(rc, output, "")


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
    inventory = write_inventory(folder / "inventory.json", nodes)
    variables = {"nodemend_report_dir": str(folder / "report"), **variables}
    (folder / "vars.json").write_text(json.dumps(variables, default=str))
    results_file = folder / "results"
    results_file.touch()
    recording = {
        "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).with_name("callback")),
        "NODEMEND_LAB_RESULTS": str(results_file),
    }
    command = ["ansible-playbook", "-i", inventory, playbook, "-e", f"@{folder}/vars.json", *args]

    started = time.monotonic()
    process = run_command(command, {**recording, **env}, cwd, timeout)
    seconds = time.monotonic() - started

    report_dir = Path(str(variables["nodemend_report_dir"] or folder))
    results = _read_results(results_file)
    return Run(process.rc, process.stdout, seconds, results, _read_report(report_dir), report_dir)


def _read_results(path: Path) -> Results:
    results: Results = {}
    for line in path.read_text().splitlines():
        name, result = json.loads(line)
        results.setdefault(name, []).append(result)
    return results


def _read_report(folder: Path) -> Any:
    path = folder / "report.json"
    return json.loads(path.read_text()) if path.exists() else None
