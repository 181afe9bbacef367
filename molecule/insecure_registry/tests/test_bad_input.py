"""Each mistake gets one message that names the cause and the way out, and changes nothing."""

import dataclasses
import re
import shlex

import pytest

from lab import Spec
from molecule.insecure_registry.tests.support import CONFIG, FIX, IMAGE, PLAYBOOK, REGISTRY, errors

# By what the operator typed: the words that the message must have.
MISTAKES = {
    "port": ({"nodemend_registry": "registry.test:99999"}, "port from 1 to 65535"),
    "path": ({"nodemend_registry": "../../etc/cron.d"}, "has a path in it"),
    "misspelt": ({"nodemend_regsitry": REGISTRY}, "Did you mean nodemend_registry?"),
    "closed": ({"nodemend_registry": "down.test:5999"}, "cannot be reached from the node"),
    "unknown": ({"nodemend_registry": "nowhere.test:5000"}, "cannot resolve"),
    "tag": ({"nodemend_image": f"{REGISTRY}/app:nope"}, "does not have the image"),
    "platform": ({"nodemend_image": f"{REGISTRY}/arm-only:1"}, "not built for linux/amd64"),
    "expired": ({"nodemend_registry": "expired.test"}, "expired"),
    "user": (FIX | {"ansible_user": "ops", "ansible_become": False}, "Connect as root"),
    "sudo": (
        FIX | {"ansible_user": "ops", "ansible_become_exe": "/opt/no/sudo"},
        "Connect as root",
    ),
}


@pytest.fixture(scope="module")
def node(start_for_module):
    node = start_for_module({"typos": Spec("containerd-1.7")})["typos"]
    before = node.fingerprint(), node.pid("containerd")
    yield node
    assert (node.fingerprint(), node.pid("containerd")) == before


@pytest.fixture(scope="module")
def run(lab, node):
    aliases = [
        dataclasses.replace(node, name=name, host_vars={"ansible_host": node.name, **variables})
        for name, (variables, _words) in MISTAKES.items()
    ]
    return lab.playbook(PLAYBOOK, aliases)


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named(run, name):
    result = run.report["nodes"][name]
    [finding] = [finding for finding in result["findings"] if finding["code"] != "same-node"]
    assert result["status"] == "refused"
    assert MISTAKES[name][1] in errors(result)
    assert finding["fix"]
    assert (run.ok, "Traceback" in run.output) == (False, False)


# The first time that Python is missing, it stops reading a moment before it ends.
SLOW_TO_END_SSH = """#!/bin/sh
case "$*" in */opt/no/python3*) mkdir "$0.once" 2>/dev/null && first=yes ;; esac
[ "$first" ] || exec ssh "$@"
exec </dev/null
ssh "$@"
status=$?
sleep 0.5
exit $status
"""


def test_a_missing_python_is_replaced_even_if_ssh_is_slow_to_end(lab, node, tmp_path):
    ssh = tmp_path / "ssh"
    ssh.write_text(SLOW_TO_END_SSH)
    ssh.chmod(0o755)
    variables = {
        "ansible_python_interpreter": "/opt/no/python3",
        "ansible_ssh_executable": str(ssh),
    }
    run = lab.playbook(PLAYBOOK, node, FIX | variables, ["--check"])
    assert (tmp_path / "ssh.once").exists()
    assert run.report["counts"] == {"would_change": 1}


def test_no_matching_host(lab, node):
    run = lab.playbook(PLAYBOOK, node, FIX | {"nodemend_hosts": "workres"})
    assert not run.ok
    assert "No host matched" in run.output


def test_no_tomlkit_on_the_controller(lab, node, tmp_path):
    (tmp_path / "tomlkit.py").write_text("raise ImportError('as if it were not installed')")
    run = lab.playbook(PLAYBOOK, node, FIX, env={"PYTHONPATH": str(tmp_path)})
    assert not run.ok
    assert run.output.index("pip install tomlkit") < run.output.index("[typos]")
    assert "pip install tomlkit" in errors(run.report["nodes"]["typos"])


def test_an_unparsable_file_is_reported_with_its_line(lab, start_node):
    node = start_node(
        Spec("containerd-1.6", files={CONFIG: "version = 2\n\n[plugins\n"}, units=["containerd"])
    )
    before = node.fingerprint()
    assert f"{CONFIG}, line 3" in errors(lab.playbook(PLAYBOOK, node, FIX).report["nodes"]["node"])
    assert node.fingerprint() == before


def test_with_no_variables_the_journal_gives_the_command(lab, start):
    nodes = start({"cri": Spec("containerd-2.1"), "moby": Spec("docker-26")})
    assert not any(node.pull(IMAGE).ok for node in nodes.values())
    run = lab.playbook(PLAYBOOK, nodes)
    assert (run.ok, run.changed) == (False, set())
    [command] = re.findall(r"fix: +(ansible-playbook .*)", run.output)
    _program, _flag, _inventory, playbook, *arguments = shlex.split(command)
    assert arguments == ["--limit", "cri,moby", "-e", f"nodemend_registry={REGISTRY}"]
    assert lab.playbook(playbook, nodes, args=arguments).ok
    assert all(node.pull(IMAGE).ok for node in nodes.values())
