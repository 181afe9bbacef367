"""From each pasted error to its cause, through the printed fix, to a node with nothing to find."""

import json

import pytest

from lab import microk8s, pod_network, registry, wait_for
from molecule.diagnose.tests.support import (
    DAEMON_JSON,
    IMAGE,
    codes,
    diagnose,
    faults,
    run_fixes,
    told,
)


@pytest.fixture(scope="module")
def inputs(before):
    return {name: {"error": error} for name, error in before.items()}


@pytest.fixture(scope="module")
def run(lab, fleet, inputs):
    return diagnose(lab, fleet, inputs)


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("http", "http-registry", "fix_insecure_registry.yml --limit http "),
        ("http", "ignored-config", f"{DAEMON_JSON} is for Docker"),
        ("generated", "ignored-config", microk8s.TEMPLATE),
        ("generated", "http-registry", "stops 1 running container"),
        ("pause", "pause-image", "imagePullSecrets never apply"),
        (
            "trust",
            "untrusted-ca",
            "fix_ca_trust.yml --limit trust -e nodemend_ca_endpoints=https://private.test",
        ),
        ("network", "pod-network", "firewalld"),
    ],
)
def test_the_cause_is_named(run, name, code, words):
    assert code in codes(run, name)
    assert words in told(run, name, code)


def test_the_printed_fixes_leave_nothing_to_find(lab, fleet, inputs, run, tmp_path):
    login = tmp_path / "login.json"
    login.write_text(
        json.dumps({"nodemend_username": "alice", "nodemend_password": registry.USERS["alice"]})
    )

    run_fixes(
        run, fleet, {"pause": ["-e", f"@{login}"], "trust": ["-e", f"nodemend_ca={registry.CA}"]}
    )

    again = diagnose(lab, fleet, inputs, nodemend_fail_on="warning")
    assert {name: faults(again, name) for name in fleet} == {name: [] for name in fleet}
    assert again.ok
    assert registry.USERS["alice"] not in again.output + json.dumps(again.report)
    assert fleet["http"].pull(IMAGE).ok
    assert fleet["generated"].pull(IMAGE).ok
    wait_for(lambda: "harbor.test:81/k8s/pause:3.10" in fleet["pause"].images(), "the pause image")
    assert fleet["trust"].run("skopeo inspect --raw docker://private.test/app:1").ok
    assert pod_network.paths(fleet["network"])["api"]
