"""Checks that a change would switch off, input that would be misread, and secrets in a diff."""

import json

import pytest
from ansible.parsing.vault import VaultLib, VaultSecret

from lab import Spec, each, network, registry
from lab.control import COLLECTION, old_ansible

DAEMON_JSON, CONFIG = "/etc/docker/daemon.json", "/etc/containerd/config.toml"
HUB_IMAGE = "docker.io/library/app:1"
STORE = {"features": {"containerd-snapshotter": True}}
RANGE = {
    "insecure-registries": [f"{network.REGISTRY_ADDRESS}/32"],
    "log-opts": {"max-size": "10m", "env": "zebra"},
    "labels": ["proxy=http://bob@corp.test:zebra@proxy.test"],
}
LEGACY = """\
version = 2
# The last password was zebra.
[plugins."io.containerd.grpc.v1.cri".registry.headers]
  X-JFrog-Art-Api = ["zebra"]
[plugins."io.containerd.grpc.v1.cri".registry.mirrors."docker.io"]
  endpoint = ["http://registry.test:5000/"]
"""
UNVERIFIED_MIRROR = {"url": "https://down.test:5999", "transport": "unverified"}
WANTED = {
    "store": [{"name": "docker.io", "mirrors": [UNVERIFIED_MIRROR]}],
    "range": [{"name": "private.test", "transport": "https", "ca": str(registry.OTHER_CA)}],
    "legacy": [{"name": "a.test", "mirrors": ["http://many.test:6001"], "fallback": False}],
}


@pytest.fixture(scope="module")
def nodes(start_for_module):
    def spec(name, runtime, path, text):
        return Spec(runtime, files={path: text}, host_vars={"wanted": WANTED[name]})

    started = start_for_module(
        {
            "store": spec("store", "docker-28", DAEMON_JSON, json.dumps(STORE)),
            "range": spec("range", "docker-20.10", DAEMON_JSON, json.dumps(RANGE)),
            "legacy": spec("legacy", "containerd-1.7", CONFIG, LEGACY),
        }
    )
    # The lab's registry answers for Docker Hub, with a certificate for another name.
    started["store"].run(f"echo {network.REGISTRY_ADDRESS} registry-1.docker.io >>/etc/hosts")
    return started


def test_a_change_that_would_lower_security_is_refused(lab, nodes):
    before = each(nodes, lambda node: node.fingerprint())
    task = {"registries": "{{ wanted }}", "prove": False}

    results = lab.module(nodes, "nodemend.k8s.registries", task)

    assert {name: result["status"] for name, result in results.items()} == dict.fromkeys(
        nodes, "refused"
    )
    assert "Docker Hub's own certificate" in results["store"]["msg"]
    assert f"in the insecure range {network.REGISTRY_ADDRESS}/32" in results["range"]["msg"]
    assert "http://registry.test:5000/, which has never worked" in results["legacy"]["msg"]
    assert each(nodes, lambda node: node.fingerprint()) == before
    assert "x509" in nodes["store"].pull(HUB_IMAGE).error
    assert not nodes["legacy"].pull(HUB_IMAGE)
    assert nodes["range"].pull("private.test/app:1")


def test_with_consent_the_daemons_do_what_was_foretold_and_no_diff_shows_a_secret(lab, nodes):
    wanted = {**WANTED, "range": [{"name": "other.test:5000", "transport": "http"}]}
    consent = {"nodemend_allow_disruption": True, "nodemend_change": "lower"}
    variables = {
        "lists": wanted,
        "nodemend_registries": "{{ lists[inventory_hostname] }}",
        "nodemend_prove": False,
    }

    change = lab.playbook("playbooks/apply.yml", nodes, variables | consent, ["--diff", "-v"])

    assert change.changed == set(nodes)
    assert nodes["store"].pull(HUB_IMAGE)
    assert nodes["legacy"].pull(HUB_IMAGE)

    undo = lab.playbook("playbooks/rollback.yml", nodes, consent, ["--diff", "-v"])

    assert undo.changed == set(nodes)
    for run, comes, goes in ((change, "+", "-"), (undo, "-", "+")):
        assert "zebra" not in run.output + json.dumps(run.report)
        lines = run.output.splitlines()
        assert f'{goes}  endpoint = ["http://registry.test:5000/"]' in lines
        assert any(
            line.startswith(comes) and '"other.test:5000"' in line and '"10m"' in line
            for line in lines
        )


def test_a_plain_mirror_serves_docker_hub_and_leaves_it_verified(lab, nodes):
    node = nodes["store"]
    mirrors = [{"url": "mirror.test:5001", "transport": "http"}]
    task = {"registries": [{"name": "docker.io", "mirrors": mirrors}], "prove": False}

    assert lab.module(node, "nodemend.k8s.registries", task)["store"]["status"] == "changed"

    # That mirror has only what is below hub/. The impostor has everything.
    assert node.pull("docker.io/hub/app:2")
    assert not node.pull("docker.io/library/app:2")


@pytest.fixture
def play(tmp_path):
    def write(text):
        (tmp_path / "play.yml").write_text(f"- hosts: all\n  gather_facts: false\n{text}")
        return tmp_path / "play.yml"

    return write


def test_a_value_cut_at_a_space_is_refused_and_the_advised_quoting_works(lab, nodes, play):
    node, cut = nodes["range"], ["-e", "nodemend_registry=registry.test:5000 zebra.test"]
    for playbook in ("playbooks/diagnose.yml", play("  roles: [nodemend.k8s.registries]\n")):
        run = lab.playbook(playbook, node, args=cut, env=COLLECTION)
        assert not run.ok
        assert "kept only its first word" in run.output
        assert "zebra" not in run.output + json.dumps(run.report)

    quoted = ["--check", "-e", 'nodemend_registry="many.test:6001 many.test:6002"']
    run = lab.playbook("fix-insecure-registry.yml", node, args=quoted)
    assert {"many.test:6001", "many.test:6002"} <= set(run.report["nodes"]["range"]["registries"])


NUMBERS = """\
  vars:
    nodemend_prove: false
    nodemend_registries: [{name: basic.test, username: alice, password: 0123456}]
  roles: [nodemend.k8s.registries]
  tasks:
    - nodemend.k8s.registries:
        registries: [{name: basic.test, username: alice, password: 0123456}]
        prove: false
"""


def test_a_password_that_yaml_took_for_a_number_gets_a_warning(lab, nodes, play):
    run = lab.playbook(play(NUMBERS), nodes["range"], args=["--check", "--diff"], env=COLLECTION)

    for result, label in (
        (run.report["nodes"]["range"], "nodemend_registries[0].password"),
        (run.results["range"][-1], "registries[0].password"),
    ):
        assert [
            finding["evidence"]
            for finding in result["findings"]
            if finding["code"] == "unquoted-number"
        ] == [label]
    assert "42798" not in run.output


VAULTED = """\
  vars:
    nodemend_docker_daemon: &settings {"labels": ["rack=left"], "cgroup-site": !vault SEALED}
  roles: [nodemend.k8s.node]
  tasks:
    - nodemend.k8s.docker_daemon:
        settings: *settings
"""


@pytest.mark.parametrize("ansible", [dict, old_ansible], ids=["current", "2.16"])
def test_a_plain_word_from_a_vault_is_hidden_under_any_key(lab, nodes, play, tmp_path, ansible):
    (tmp_path / "key").write_text("opens")
    sealed = VaultLib().encrypt("heron", VaultSecret(b"opens")).decode()
    args = ["--check", "--diff", "-v", f"--vault-password-file={tmp_path}/key"]

    playbook = play(VAULTED.replace("SEALED", json.dumps(sealed)))
    run = lab.playbook(playbook, nodes["store"], args=args, env=COLLECTION | ansible())

    added = [line for line in run.output.splitlines() if line.startswith("+{")]
    assert len(added) == 2
    assert all('"labels": ["rack=left"], "cgroup-site": "******** (new)"' in line for line in added)
    assert "heron" not in run.output
