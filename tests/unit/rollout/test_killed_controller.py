"""What an operator is left with when the controller is killed during a change."""

import base64
import contextlib
import json
import re
import tempfile
import time
import zlib
from types import SimpleNamespace

import pytest
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible_collections.nodemend.k8s.plugins.action.node_info import ActionModule

from tests.unit.rollout.support import MODULE, PLAYBOOK, ROLE, node, play, run

STORED = "Stored-Walrus-77"
GIVEN = "Given-Heron-42"


def readings(content):
    """The bytes, and whatever base64 and zlib hide in them."""
    yield content
    for word in re.findall(rb"[A-Za-z0-9+/]{16,}={0,2}", content):
        with contextlib.suppress(ValueError, zlib.error):
            yield (decoded := base64.b64decode(word))
            yield zlib.decompress(decoded)


@pytest.mark.parametrize(
    "playbook", [PLAYBOOK, play(ROLE), play(MODULE)], ids=["playbook", "role", "module"]
)
def test_the_undo_command_is_shown_and_no_secret_is_left_on_disk(tmp_path, playbook):
    config = json.dumps({"log-opts": {"splunk-token": STORED}})
    hosts = {
        "first": node(apply="SIGKILL", config=config),
        "waits": node(control_plane=True, config=config),
    }
    wanted = {
        "docker_daemon": {"log-opts": {"loki-password": GIVEN}},
        "allow_disruption": True,
        "timeout": 1,
    }

    done = run(tmp_path, playbook, hosts, "--forks=1", **wanted)

    assert (done.rc, done.touched) == (-9, ["first"])
    assert re.search(
        r"ansible-playbook -i \S+ playbooks/rollback.yml -e nodemend_change=\d{8}-\d{6}-",
        done.output,
    )
    left = [path.read_bytes() for path in (tmp_path / "ansible").rglob("*") if path.is_file()]
    assert any(left)
    for text in (text for content in left for text in readings(content)):
        assert STORED.encode() not in text
        assert GIVEN.encode() not in text


def test_a_waiting_control_plane_is_not_changed_after_the_run_was_killed(tmp_path):
    hosts = {"s1": node(control_plane=True), "w1": node(delay=1, apply="SIGKILL, then goes on")}

    done = run(tmp_path, play(MODULE), hosts)

    give_up = time.monotonic() + 30
    while ("end", "w1") not in done.steps and time.monotonic() < give_up:
        time.sleep(0.05)
    time.sleep(1)  # twenty times the interval at which a control plane looks for its turn
    assert done.steps == [("begin", "w1"), ("end", "w1")]


def test_a_vaulted_file_is_read_in_memory(tmp_path, monkeypatch):
    secret = VaultSecret(b"vault key")
    (tmp_path / "client.key").write_bytes(VaultLib().encrypt(GIVEN, secret))
    loader = DataLoader()
    loader.set_vault_secrets([("default", secret)])
    monkeypatch.delattr(tempfile, "mkstemp")
    task = SimpleNamespace(get_search_path=lambda: [tmp_path])
    action = ActionModule(task, None, None, loader, None, None)
    action.variables = {}

    assert action.read_file("client.key") == GIVEN.encode()
