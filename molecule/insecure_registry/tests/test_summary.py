"""What someone on call reads, from real runtimes."""

import re

import pytest

from lab import Spec, registry
from molecule.insecure_registry.tests.support import (
    CERTS,
    CONFIG,
    DAEMON_JSON,
    IMAGE,
    REGISTRY,
    USES_HOSTS,
    statuses,
)

ALICE = {"username": "alice", "password": registry.USERS["alice"]}
WRONG = {"username": "alice", "password": "not-this"}


@pytest.fixture(scope="module")
def nodes(start_for_module):
    trusted = {
        f"{CERTS}/{name}/ca.crt": registry.CA.read_text() for name in ("basic.test", "harbor.test")
    }
    misplaced = {DAEMON_JSON: f'{{"insecure-registries": ["{REGISTRY}"]}}'}
    return start_for_module(
        {
            "plain": Spec("containerd-2.1", files={CONFIG: USES_HOSTS, **trusted}),
            "misled": Spec(
                "containerd-1.7", kubelet="1.34", files={CONFIG: USES_HOSTS, **misplaced}
            ),
            "docker": Spec("docker-26"),
        }
    )


def summary_of(run):
    return run.output[run.output.rindex("\nnodemend ") :].strip()


def test_a_saved_error_leads_to_one_command_for_all_nodes(lab, nodes, tmp_path):
    error = f'Failed to pull image "{IMAGE}": {nodes["plain"].pull(IMAGE).error}'
    (tmp_path / "error.txt").write_text(error, encoding="utf-16")

    run = lab.playbook(
        "playbooks/diagnose.yml", nodes, {"nodemend_error_file": tmp_path / "error.txt"}
    )

    [command] = re.findall(r"fix: +(.*fix_insecure_registry.*)", summary_of(run))
    assert "--limit plain,misled,docker " in command
    assert "Change the nodes" not in run.output


def test_one_run_tells_every_refusal_and_asks_for_nothing_that_was_given(lab, nodes):
    ca = [str(registry.OTHER_CA), str(registry.CA)]
    wanted = {
        # The first look cannot guess the CAs that this node has, so the node itself refuses.
        "plain": [{"name": "basic.test", **WRONG}, {"name": "harbor.test", **WRONG}],
        "misled": [
            {"name": "private.test", "transport": "https"},
            {"name": "selfsigned.test", "ca": ca},
            {"name": "nowhere.test", "transport": "detect"},
        ],
        "docker": [
            {"name": "quay.test", "fallback": False},
            {"name": "basic.test", "ca": ca, **ALICE},
            {"name": "docker.io", "mirrors": ["basic.test"], "image": "docker.io/library/app:1"},
        ],
    }
    variables = {"wanted": wanted, "nodemend_max_failures": 9}

    run = lab.playbook(
        "playbooks/apply.yml",
        nodes,
        variables | {"nodemend_registries": "{{ wanted[inventory_hostname] }}"},
    )

    assert (run.rc, statuses(run)) == (2, dict.fromkeys(nodes, "refused"))
    codes = {
        name: sorted(each["code"] for each in node["findings"] if each["severity"] == "error")
        for name, node in run.report["nodes"].items()
    }
    assert codes == {
        "plain": ["unauthorized", "unauthorized"],
        "misled": ["dns", "untrusted-ca", "untrusted-ca"],
        "docker": ["unauthorized", "unsupported"],
    }
    summary = summary_of(run)
    for words in (
        "The login that was given for basic.test",
        "The login that was given for harbor.test",
        "`ca: ca.pem` in its entry of nodemend_registries",
        "The CA that was given for selfsigned.test",
        "quay.test: docker",
        "sends no login to the mirror basic.test",
    ):
        assert words in summary
    assert not re.search("-e nodemend_ca|Give a `username`|fatal:|PLAY RECAP", summary)
