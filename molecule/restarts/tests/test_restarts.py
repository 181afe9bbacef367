"""A restart stops no container, and is made only where and when it is needed."""

import time

from lab import Spec, each, microk8s
from molecule.insecure_registry.tests.support import (
    CONFIG,
    EVERY_NODE,
    HOSTS,
    IMAGE,
    PLAYBOOK,
    REGISTRY,
    USES_HOSTS,
    errors,
    statuses,
)
from molecule.restarts.tests.support import (
    APPLY,
    DROP_IN,
    HTTP,
    LIVE_RESTORE,
    ROLLBACK,
    codes,
    files_and_processes,
)
from tests.thoroughness import thorough


def test_the_pod_outlived_the_restart(fleet, before):
    node = fleet["busy"]
    assert node.pid("containerd") != before["pid"]
    assert node.running_containers() == before["containers"]
    assert node.pull(IMAGE).ok


def test_a_slow_daemon_is_waited_for_and_a_silent_one_is_not_restarted_unasked(lab, start):
    nodes = start(
        {
            "slow": Spec("containerd-1.7", files={CONFIG: USES_HOSTS}),
            "silent": Spec(
                "containerd-1.7", files={CONFIG: USES_HOSTS}, host_vars={"nodemend_timeout": 12}
            ),
        }
    )
    pids = each(nodes, lambda node: node.pid("containerd"))
    each(nodes, lambda node: node.run(f"kill -STOP {pids[node.name]}"))
    nodes["slow"].run(f"systemd-run sh -c 'sleep 18; kill -CONT {pids['slow']}'")
    results = lab.playbook(APPLY, nodes, HTTP | EVERY_NODE).report["nodes"]
    assert each(nodes, lambda node: node.pid("containerd")) == pids
    assert (results["slow"]["status"], results["slow"]["actions"]) == ("changed", [])
    assert "does not answer" in errors(results["silent"])
    assert not nodes["silent"].exists(HOSTS)


def test_containers_survive_by_where_their_monitors_run(lab, start):
    kills_all = {DROP_IN: "[Service]\nKillMode=control-group\n"}
    nodes = start(
        {
            "inside": Spec(
                "containerd-1.7", files=kills_all, kubelet="1.34", workload=True, host_vars=HTTP
            ),
            "moved": Spec(
                "containerd-1.7", files=kills_all, kubelet="1.34", workload=True, host_vars=HTTP
            ),
            "under-docker": Spec("docker-26", files=kills_all | LIVE_RESTORE, workload=True),
        }
    )
    nodes["moved"].run(
        "for tree in /sys/fs/cgroup /sys/fs/cgroup/systemd /sys/fs/cgroup/unified; do "
        "[ -d $tree/system.slice/containerd.service ] || continue; mkdir -p $tree/monitors; "
        "for pid in $(pgrep containerd-shim); do echo $pid >$tree/monitors/cgroup.procs; done; done"
    )
    running = each(nodes, lambda node: node.running_containers())
    run = lab.playbook(APPLY, [nodes["inside"], nodes["moved"]], EVERY_NODE)
    assert statuses(run) == {"inside": "refused", "moved": "changed"}
    result = lab.module(
        nodes["under-docker"], "nodemend.k8s.containerd_config", {"settings": {"oom_score": 1}}
    )
    assert "stops 1 running container" in result["under-docker"]["msg"]
    assert each(nodes, lambda node: node.running_containers()) == running


def test_a_runtime_that_nothing_uses_is_left_alone(lab, start):
    nodes = start({"docker-host": Spec("docker-26"), "cri-host": Spec("containerd-1.7")})
    before = each(nodes, files_and_processes)
    entry = {"name": REGISTRY, "transport": "http"}
    refused = lab.module(nodes["docker-host"], "nodemend.k8s.containerd_registry", entry)
    refused |= lab.module(
        nodes["cri-host"], "nodemend.k8s.docker_daemon", {"settings": {"debug": True}}
    )
    assert {name: codes(result) for name, result in refused.items()} == {
        name: ["no-runtime"] for name in nodes
    }
    assert each(nodes, files_and_processes) == before

    baked = lab.module(
        nodes["cri-host"],
        "nodemend.k8s.docker_daemon",
        {"settings": {"debug": True}, "activate": False},
    )
    assert baked["cri-host"]["status"] == "pending"


def test_a_launcher_that_waits_for_a_route_is_allowed_for(lab, start_node):
    """On the MicroK8s stand-in, with a wait shorter than the real one but past the timeout."""
    node = start_node(microk8s.spec("1.22"))
    node.cri_ready(wait=30)
    node.run(
        "sed -i '/^set -eu/a ip route | grep -q default || sleep 8' "
        f"/snap/microk8s/{microk8s.REVISION}/launch"
    )
    began = time.monotonic()
    result = lab.playbook(PLAYBOOK, node, {"nodemend_image": IMAGE, "nodemend_timeout": 4}).report[
        "nodes"
    ]["node"]
    assert result["status"] == "changed", errors(result)
    assert time.monotonic() - began > 8
    assert any("default route" in finding["message"] for finding in result["findings"])


@thorough
def test_all_kept_changes_can_be_unwound_and_each_is_listed_by_what_it_changed(lab, start_node):
    node = start_node(Spec("docker-26"))
    before = node.fingerprint()
    entries = [{"name": f"many.test:{6000 + number}", "transport": "http"} for number in range(20)]
    changes = [
        {
            "nodemend.k8s.registries": {
                "registries": entries[: number + 1],
                "change": f"c{number}",
                "prove": False,
            }
        }
        for number in range(20)
    ]
    assert not any(result["failed"] for result in lab.tasks(node, changes)["node"])
    listed = lab.playbook(ROLLBACK, node).report["nodes"]["node"]["changes"]

    undos = [
        {"nodemend.k8s.rollback": {"change": f"c{number}"}}
        for number in (19, 0, *range(18, -1, -1))
    ]
    results = lab.tasks(node, undos)["node"]
    assert [result["status"] for result in results] == ["changed", "refused", *["changed"] * 19]
    assert "Roll back c18, then c17" in results[1]["msg"]
    assert node.fingerprint() == before
    assert "many.test" not in node.run("docker info").stdout
    for number, entry in enumerate(reversed(listed)):
        assert [wanted["name"] for wanted in entries if wanted["name"] in entry["summary"]] == [
            entries[number]["name"]
        ]
