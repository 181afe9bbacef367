"""A fleet is planned first, then changed behind canaries; and one id undoes it."""

import dataclasses
import re
import subprocess

import pytest

from lab import Spec, control, each
from molecule.insecure_registry.tests.support import (
    CONFIG,
    FIX,
    HOSTS,
    HTTP_HOSTS,
    IMAGE,
    PLAYBOOK,
    USES_HOSTS,
    errors,
    statuses,
)

FAULT = "/etc/systemd/system/containerd.service.d/fault.conf"
SPECS = {
    "fine": Spec("containerd-1.7", files={CONFIG: USES_HOSTS, HOSTS: HTTP_HOSTS}),
    "c1": Spec("containerd-1.7"),
    "c2": Spec("containerd-1.7"),
    "c3": Spec("containerd-2.1"),
    "d1": Spec("docker-26"),
    "off": Spec(
        "containerd-1.7", units=[], setup="systemctl enable containerd --no-reload || true"
    ),
    "bare": Spec("containerd-1.7", units=[], setup="rm /usr/bin/containerd /usr/sbin/dockerd"),
}


@pytest.fixture(scope="module")
def nodes(start_for_module):
    nodes = start_for_module(SPECS)
    nodes["off"].run("systemctl stop containerd")
    return nodes


def batches(run):
    plays = run.output.split("PLAY [")
    return [
        sorted(re.findall(r"^\w+: \[(\w+)\]", play, re.MULTILINE))
        for play in plays
        if play.startswith("Change")
    ]


def test_check_mode_is_one_pass_that_writes_and_pulls_nothing(lab, nodes):
    before = each(
        nodes,
        lambda node: node.fingerprint(["/etc/containerd", "/etc/docker", "/var/lib/nodemend"]),
    )
    run = lab.playbook(PLAYBOOK, nodes, FIX, ["--check", "--diff"])
    assert statuses(run) == dict.fromkeys(SPECS, "would_change") | {"fine": "ok", "bare": "skipped"}
    assert (run.ok, batches(run), "+++ after" in run.output) == (True, [[]], True)
    assert (
        each(
            nodes,
            lambda node: node.fingerprint(["/etc/containerd", "/etc/docker", "/var/lib/nodemend"]),
        )
        == before
    )
    assert IMAGE not in nodes["fine"].images()


def test_a_refusal_anywhere_shows_before_the_first_write(lab, nodes):
    original = nodes["c3"].read(CONFIG)
    nodes["c3"].write(CONFIG, "[broken")
    run = lab.playbook(PLAYBOOK, nodes, FIX, ["--limit=c1,c3,d1"])
    nodes["c3"].write(CONFIG, original)
    nodes["c3"].restart("containerd")
    assert statuses(run) == {"c1": "not_attempted", "c3": "refused", "d1": "not_attempted"}
    assert (run.changed, "--limit c1,d1" in run.output) == (set(), True)


def test_a_failed_batch_stops_the_later_ones_and_one_id_undoes_the_rest(lab, nodes):
    before = each(nodes, lambda node: node.fingerprint())
    nodes["c2"].write(
        FAULT, f"[Service]\nExecStartPre=/bin/sh -c '! grep -q config_path {CONFIG}'\n"
    )
    nodes["c2"].restart("containerd")
    gone = dataclasses.replace(nodes["c1"], name="gone")

    run = lab.playbook(PLAYBOOK, [gone, *nodes.values()], FIX | {"nodemend_serial": "1,2"})
    assert batches(run) == [["c1"], ["d1"], ["c2"], ["c3", "off"]]
    assert statuses(run) == {
        "gone": "unreachable",
        "fine": "ok",
        "bare": "skipped",
        "c1": "changed",
        "d1": "changed",
        "c2": "restored",
        "c3": "not_attempted",
        "off": "not_attempted",
    }
    assert "--limit c3,off" in run.output
    [change] = set(re.findall(r"rollback.yml -e nodemend_change=(\S+)", run.output))

    listing = lab.playbook("playbooks/rollback.yml", nodes)
    assert re.search(
        rf"{change} .* 2 nodes\n +c1: registries: registry.test:5000 \(http\)", listing.output
    )
    undo = lab.playbook("playbooks/rollback.yml", nodes, {"nodemend_change": change})
    assert (undo.ok, undo.changed) == (True, {"c1", "d1"})
    assert each(nodes, lambda node: node.fingerprint()) == before
    assert not any(nodes[name].pull(IMAGE).ok for name in ("c1", "d1"))


def test_a_stopped_service_stays_stopped_and_an_edited_file_is_not_rolled_back(lab, nodes):
    node = nodes["off"]
    assert statuses(lab.playbook(PLAYBOOK, node, FIX | {"nodemend_change": "mine"})) == {
        "off": "pending"
    }
    assert not node.active("containerd")
    node.run(f"echo '# theirs' >>{CONFIG}; systemctl start containerd")
    assert node.pull(IMAGE).ok
    before = node.fingerprint()
    run = lab.playbook("playbooks/rollback.yml", node, {"nodemend_change": "mine"})
    assert "has been changed since" in errors(run.report["nodes"]["off"])
    assert node.fingerprint() == before

    node.run(f"sed -i /theirs/d {CONFIG}")
    run = lab.playbook("playbooks/rollback.yml", node, {"nodemend_change": "mine"})
    assert run.report["nodes"]["off"]["actions"] == ["restart containerd.service"]
    assert not node.pull(IMAGE).ok


def test_a_sudo_user_without_pipelining_and_with_a_vaulted_value(lab, nodes, tmp_path):
    (tmp_path / "key").write_text("vault key")
    vault = ["--vault-password-file", str(tmp_path / "key")]
    encrypt = ["ansible-vault", "encrypt_string", *vault, IMAGE, "--name=nodemend_image"]
    done = subprocess.run(
        encrypt,
        env=control.environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
    )
    (tmp_path / "vars.yml").write_bytes(done.stdout)
    arguments = [*vault, "--user=ops", "--limit=c1", "-e", f"@{tmp_path}/vars.yml"]
    run = lab.playbook(PLAYBOOK, nodes, args=arguments, env={"ANSIBLE_PIPELINING": "false"})
    assert statuses(run) == {"c1": "changed"}
    assert nodes["c1"].pull(IMAGE).ok
