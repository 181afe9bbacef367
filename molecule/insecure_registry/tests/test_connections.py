"""Real SSH that freezes, is slow, has no sudo, or leads to one node under two names."""

import contextlib
import dataclasses
from functools import partial
from pathlib import Path

import pytest

from lab import Spec, wait_for
from molecule.insecure_registry.tests import sabotage
from molecule.insecure_registry.tests.sabotage import RESTART
from molecule.insecure_registry.tests.support import EVERY_NODE, FIX, IMAGE, PLAYBOOK, errors

TIMEOUT = 12
IMPATIENT = {"nodemend_timeout": TIMEOUT}
NO_SUDO = "rm /usr/bin/sudo"
WARNING_SUDO = '#!/bin/sh\necho "sudo: unable to resolve host node" >&2\nexec /usr/bin/sudo "$@"\n'


sabotaged = partial(sabotage.sabotaged, "containerd-1.7")

SPECS = {
    "freezes-looking": sabotaged(
        ["Popen.*systemctl"], "kill -STOP {connection}", host_vars=IMPATIENT
    ),
    "freezes-changing": sabotaged([RESTART], "kill -STOP {connection}", host_vars=IMPATIENT),
    "slow": sabotaged([RESTART], f"sleep {TIMEOUT + 20}", host_vars=IMPATIENT),
    "killed": sabotaged(
        [RESTART],
        "kill -9 {module}",
        files={"/usr/local/bin/sudo": WARNING_SUDO},
        host_vars={"ansible_user": "ops"},
    ),
    "root": Spec("containerd-1.7", setup=NO_SUDO),
}


def is_connected(node):
    """Each SSH connection, shared or not, has a proxy command that names the container."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"exec\0-i\0{node.container}\0".encode() in (process / "cmdline").read_bytes():
                return True
    return False


@pytest.fixture(scope="module")
def outcome(lab, start_for_module):
    nodes = start_for_module(SPECS)
    root = nodes["root"]
    other_names = [
        dataclasses.replace(root, name="root again", host_vars={"ansible_host": "root"}),
        dataclasses.replace(
            root, name="user", host_vars={"ansible_host": "root", "ansible_user": "ops"}
        ),
    ]
    # The first is the canary, and the rest change side by side.
    hosts = [root, *other_names, *(node for node in nodes.values() if node is not root)]
    return nodes, lab.playbook(
        PLAYBOOK, hosts, FIX | EVERY_NODE, ["-vvv"], env={"ANSIBLE_PIPELINING": "false"}
    )


def test_a_frozen_sshd_is_noticed_and_leaves_no_ssh_behind(outcome):
    nodes, run = outcome
    looking, changing = (
        run.report["nodes"][name] for name in ("freezes-looking", "freezes-changing")
    )
    assert (looking["status"], changing["status"]) == ("unreachable", "failed")
    assert "stopped answering" in errors(looking)
    assert "outcome is not known" in errors(changing)

    assert is_connected(nodes["slow"])
    frozen = [nodes["freezes-looking"], nodes["freezes-changing"]]
    wait_for(lambda: not any(is_connected(node) for node in frozen), "the connections to end")


def test_a_change_may_take_longer_than_a_node_may_be_silent(outcome):
    nodes, run = outcome
    assert run.report["nodes"]["slow"]["status"] == "changed"
    assert nodes["slow"].pull(IMAGE).ok
    assert nodes["slow"].run("stat -c %a /run/nodemend; ls /run/nodemend").stdout == "700\n"


def test_a_warning_from_sudo_does_not_hide_that_the_outcome_is_unknown(outcome):
    assert "outcome is not known" in errors(outcome[1].report["nodes"]["killed"])


def test_root_needs_no_sudo_and_another_user_does(outcome):
    nodes, run = outcome
    assert run.report["nodes"]["root"]["status"] == "changed"
    assert nodes["root"].pull(IMAGE).ok
    assert "could not become root" in errors(run.report["nodes"]["user"])


def test_the_second_name_of_a_node_finds_it_mended(outcome):
    run = outcome[1]
    assert run.report["nodes"]["root again"]["status"] == "ok"
    assert "same-node" in [cause["code"] for cause in run.report["causes"]]


def test_no_request_passes_through_a_file_on_the_controller(outcome):
    assert "AnsiballZ_step_on_node.py" in outcome[1].output
    assert " PUT " not in outcome[1].output
