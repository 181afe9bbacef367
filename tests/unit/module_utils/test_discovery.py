import os

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._discovery import daemons
from ansible_collections.nodemend.k8s.plugins.module_utils._discovery.kinds import Kinds
from ansible_collections.nodemend.k8s.plugins.plugin_utils._runtimes.table import daemon_kinds


@pytest.fixture
def discover(monkeypatch):
    """The process ids that count as daemons, among a stand-in list of processes."""

    def run(*commands):
        listed = [
            {"pid": pid, "parent": parent, "name": line.split()[0], "argv": line.split()}
            | {"service": None, "contained": False}
            for pid, (parent, line) in enumerate(commands, start=100)
        ]
        monkeypatch.setattr(daemons.processes, "find", lambda _names: listed)
        monkeypatch.setattr(daemons, "_units", lambda *_: {})
        monkeypatch.setattr(daemons, "examine", lambda *_: None)
        monkeypatch.setattr(
            daemons,
            "describe",
            lambda _kinds, _kind, _unit, process: {"id": process["pid"], "kind": ""},
        )
        return [daemon["id"] for daemon in daemons.discover(Kinds(daemon_kinds()), offline=False)]

    return run


@pytest.mark.parametrize(
    "line",
    [
        "dockerd --version",
        "dockerd -v",
        "dockerd --validate --config-file /etc/docker/daemon.json",
        "containerd --config /etc/containerd/config.toml config dump",
        "containerd --address /run/containerd/containerd.sock publish --topic /tasks/exit",
        "crio status info",
        "kubelet --max-pods=5 --help",
        "cri-dockerd --version",
    ],
)
def test_a_program_that_only_answers_a_question_is_no_daemon(discover, line):
    assert discover((1, line)) == []


@pytest.mark.parametrize(
    "line", ["containerd", "dockerd -H fd://", "kubelet -v 2", "crio --config /etc/crio/config"]
)
def test_a_daemon_is_found_but_not_its_fork(discover, line):
    assert discover((1, line), (100, line)) == [100]


def test_a_fork_that_starts_its_own_program_while_it_is_read_is_no_daemon(monkeypatch):
    processes = daemons.processes
    names = {os.getpid(): ["runc", "containerd"]}
    monkeypatch.setattr(processes, "_command_name", lambda pid: names.get(pid, [""]).pop())

    assert processes.find({"containerd"}) == []
