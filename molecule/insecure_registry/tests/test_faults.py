"""Whatever goes wrong, a node ends in the old state or the new, whole, with a working runtime."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import Spec, each, wait_for
from molecule.insecure_registry.tests import sabotage
from molecule.insecure_registry.tests.sabotage import RESTART
from molecule.insecure_registry.tests.support import (
    CONFIG,
    DAEMON_JSON,
    EVERY_NODE,
    FIX,
    IMAGE,
    PLAYBOOK,
    REGISTRY,
    errors,
)


def sabotaged(runtime, when, do):
    """The trouble comes in the transaction, which is forked."""
    return sabotage.sabotaged(runtime, ["os.fork", *when], do)


def with_drop_in(runtime, text):
    return Spec(runtime, files={"/etc/systemd/system/containerd.service.d/fault.conf": text})


def is_healthy(node):
    return (
        node.run("docker info", check=False).ok if node.via == "docker" else node.cri_ready(wait=5)
    )


IF_EDITED = f"[Service]\nExecStartPre=/bin/sh -c 'if grep -q config_path {CONFIG}; then %s; fi'\n"
BLOCK_REGISTRY = "iptables -I OUTPUT -p tcp --dport 5000 -j REJECT"
FILL = """\
mount -t tmpfs -o size=8k none {0}
cp /srv/kept/* {0} || true
head -c 9000 /dev/zero >{0}/filler || true
"""
# The node, its status, and what the error must say.
FAULTS = {
    "will-not-start": (
        with_drop_in("containerd-1.6", IF_EDITED % "echo fatal: on purpose; exit 1"),
        "restored",
        "on purpose",
    ),
    "hangs-at-start": (
        with_drop_in("containerd-2.1", IF_EDITED % "sleep 600"),
        "restored",
        "did not finish",
    ),
    "proof-fails": (
        sabotaged("containerd-1.7", [RESTART], BLOCK_REGISTRY),
        "restored",
        "could not pull",
    ),
    "docker-proof": (
        sabotaged("docker-28", [r"os.rename.*daemon\.json"], BLOCK_REGISTRY),
        "restored",
        "could not pull",
    ),
    "full-disk": (Spec("containerd-1.7"), "restored", "No space left"),
    "full-journal": (Spec("containerd-1.7"), "refused", "No space left"),
    "read-only": (Spec("containerd-1.7"), "restored", "Read-only file system"),
    "immutable": (Spec("containerd-1.7"), "restored", "not permitted"),
    "edited": (
        sabotaged("containerd-1.7", ["os.mkdir"], f"echo '# theirs' >>{CONFIG}"),
        "refused",
        "changed after",
    ),
    "stalls": (
        Spec("containerd-1.7", host_vars={"nodemend_image": "stall.test:5004/app:1"}),
        "refused",
        "unreachable",
    ),
    "endless": (
        Spec("containerd-1.7", host_vars={"nodemend_image": "endless.test:5005/app:1"}),
        "refused",
        "unreachable",
    ),
}


@pytest.fixture(scope="module")
def faulty(lab, start_for_module):
    nodes = start_for_module({name: spec for name, (spec, _status, _words) in FAULTS.items()})
    nodes["full-disk"].run("cp -r /etc/containerd /srv/kept; " + FILL.format("/etc/containerd"))
    nodes["full-journal"].run("mkdir /var/lib/nodemend; " + FILL.format("/var/lib/nodemend"))
    nodes["read-only"].run("mount --bind -o ro /etc/containerd /etc/containerd")
    nodes["immutable"].run("cp -r /etc/containerd /srv/kept; mount -t tmpfs none /etc/containerd")
    nodes["immutable"].run(f"cp /srv/kept/* /etc/containerd; chattr +i {CONFIG}")
    for node in nodes.values():
        node.host_vars.setdefault("nodemend_image", IMAGE)
    before = each(nodes, lambda node: node.fingerprint())
    return (
        nodes,
        before,
        lab.playbook(
            PLAYBOOK, nodes, EVERY_NODE | {"nodemend_transport": "http", "nodemend_timeout": 6}
        ),
    )


@pytest.mark.parametrize("name", FAULTS)
def test_a_failure_leaves_every_byte_and_a_healthy_daemon(faulty, name):
    nodes, before, run = faulty
    node, result = nodes[name], run.report["nodes"][name]
    assert result["status"] == FAULTS[name][1], errors(result)
    assert FAULTS[name][2] in errors(result)
    if name == "edited":
        node.run(f"grep -q theirs {CONFIG}; sed -i /theirs/d {CONFIG}")
    assert node.fingerprint() == before[name]
    assert is_healthy(node)


def test_docker_forgets_the_entry_of_a_failed_change(faulty):
    node = faulty[0]["docker-proof"]
    assert not node.exists(DAEMON_JSON)
    assert REGISTRY not in node.run("docker info").stdout


def test_a_dropped_connection_and_a_start_limit_do_not_stop_the_change(lab, start):
    limit = "[Unit]\nStartLimitBurst=1\nStartLimitIntervalSec=600\n"
    nodes = start(
        {
            "dropped": sabotaged("containerd-1.7", [RESTART], "kill -9 {connection}"),
            "limited": with_drop_in("containerd-1.7", limit),
        }
    )
    assert not nodes["limited"].run("systemctl restart containerd", check=False).ok
    results = lab.playbook(PLAYBOOK, nodes, FIX | EVERY_NODE).report["nodes"]
    assert (results["dropped"]["status"], results["limited"]["status"]) == ("failed", "changed")
    assert "Contact with the node was lost" in errors(results["dropped"])
    wait_for(
        lambda: nodes["dropped"].exists("/var/lib/nodemend/changes/000001.json"),
        "the change to be committed",
    )
    assert all(node.pull(IMAGE).ok for node in nodes.values())


def test_two_runs_at_once_lose_no_edit(lab, start_node):
    node = start_node(with_drop_in("containerd-1.4", "[Service]\nExecStartPre=/bin/sleep 1\n"))
    names = ["many.test:6001", "many.test:6002"]
    with ThreadPoolExecutor() as pool:
        runs = list(
            pool.map(lambda name: lab.playbook(PLAYBOOK, node, {"nodemend_registry": name}), names)
        )
    assert any(run.ok for run in runs)
    for name, run in zip(names, runs, strict=True):
        assert node.pull(f"{name}/app:1").ok == run.ok
        assert run.ok or errors(run.report["nodes"]["node"]).startswith(
            ("file-changed", "node-changed")
        )
