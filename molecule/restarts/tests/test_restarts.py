"""A restart stops no container and takes up nobody's edit, unless the operator has agreed."""

import time

import pytest

from lab import Spec, crio, each, microk8s, rancher
from molecule.insecure_registry.tests.support import (
    CONFIG,
    CRI,
    DAEMON_JSON,
    EVERY_NODE,
    HOSTS,
    IMAGE,
    PLAYBOOK,
    REGISTRY,
    USES_HOSTS,
    errors,
    mirror,
    statuses,
)
from molecule.restarts.tests.support import APPLY, LIVE_RESTORE, ROLLBACK, codes

HTTP = {"nodemend_registries": [{"name": REGISTRY, "transport": "http"}]}
MAX_PODS = {"nodemend_kubelet_flags": {"max-pods": 99}}
LOG_DRIVER = {"nodemend_docker_daemon": {"log-driver": "local"}}
KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"
DROP_IN = "/etc/systemd/system/containerd.service.d/site.conf"
PLAIN = {CONFIG: "version = 2\n"}
DEFAULTS = f"containerd config default >{CONFIG}"
MOVE_PODS = f"sed -i 's|^staticPodPath.*|staticPodPath: /etc/elsewhere|' {KUBELET_CONFIG}"
GPU = "/etc/containerd/conf.d/gpu.toml"


def append(path, text):
    return f"mkdir -p $(dirname {path}); cat >>{path} <<'END'\n{text}\nEND"


# The node, what someone did after its daemons started, and what the refusal must name.
UNREAD = {
    "pause-image": (
        Spec("containerd-2.1", files=PLAIN, host_vars=HTTP),
        append(CONFIG, f'[{CRI}]\nsandbox_image = "typo.test/pause:1"'),
        CONFIG,
    ),
    "old-date": (
        Spec("containerd-2.1", files=PLAIN, host_vars=HTTP),
        append(CONFIG, mirror("docker.io", "http://mirror.test:5001")) + f"\ntouch -d 2020-01-01 {CONFIG}",
        CONFIG,
    ),
    "removed-import": (
        Spec(
            "containerd-2.1",
            files={CONFIG: 'version = 3\nimports = ["/etc/containerd/conf.d/*.toml"]\n', GPU: "version = 3\n"},
            host_vars=HTTP,
        ),
        f"rm {GPU}",
        "/etc/containerd/conf.d",
    ),
    "removed-key": (
        Spec(
            "containerd-1.7", files={CONFIG: f'version = 2\n[{CRI}]\nsandbox_image = "own.test/p:1"\n'}, host_vars=HTTP
        ),
        f"sed -i /sandbox_image/d {CONFIG}",
        "sandbox_image",
    ),
    "outside-cri": (
        Spec("containerd-1.7", files=PLAIN, host_vars=HTTP),
        append(CONFIG, '[metrics]\naddress = "0.0.0.0:1338"'),
        CONFIG,
    ),
    "cri-down": (
        Spec("containerd-1.7", files={CONFIG: 'disabled_plugins = ["cri"]\n'}, host_vars=HTTP),
        append(CONFIG, 'root = "/srv/containerd"'),
        CONFIG,
    ),
    "proxy": (
        Spec("containerd-1.7", host_vars=HTTP),
        append(DROP_IN, "[Service]\nEnvironment=HTTPS_PROXY=http://down.test:5999") + "\nsystemctl daemon-reload",
        DROP_IN,
    ),
    "kubelet": (Spec("containerd-1.7", kubelet="1.34", workload=True, host_vars=MAX_PODS), MOVE_PODS, KUBELET_CONFIG),
    "bound-kubelet": (
        Spec(
            "containerd-1.7",
            kubelet="1.34",
            files={"/etc/systemd/system/kubelet.service.d/bound.conf": "[Unit]\nRequires=containerd.service\n"},
            host_vars=HTTP,
        ),
        MOVE_PODS,
        KUBELET_CONFIG,
    ),
    "docker-restart": (
        Spec("docker-26", files=LIVE_RESTORE, host_vars=LOG_DRIVER),
        f"""echo '{{"live-restore": true, "icc": false}}' >{DAEMON_JSON}""",
        DAEMON_JSON,
    ),
    "docker-reload": (
        Spec("docker-20.10", files=LIVE_RESTORE, host_vars=HTTP),
        f"""echo '{{"live-restore": false}}' >{DAEMON_JSON}""",
        "live-restore",
    ),
    "k3s-stand-in": (
        rancher.spec("k3s-agent", host_vars=HTTP),
        append("/etc/rancher/k3s/config.yaml", "node-name: other"),
        "/etc/rancher/k3s/config.yaml",
    ),
    "crio-stand-in": (
        crio.spec(host_vars=HTTP),
        append("/etc/containers/registries.conf.d/hub.conf", '[[registry]]\nlocation = "docker.io"\ninsecure = true'),
        "hub.conf",
    ),
}
# Here the daemon can show that the file is in force, or does not take it up.
HARMLESS = {
    "touched-14": (Spec("containerd-1.4", setup=DEFAULTS, host_vars=HTTP), f"touch {CONFIG}"),
    "touched-16": (Spec("containerd-1.6", host_vars=HTTP), f"chmod 640 {CONFIG}"),
    "touched-17": (Spec("containerd-1.7", setup=DEFAULTS, host_vars=HTTP), append(CONFIG, "# A comment.")),
    "touched-docker": (Spec("docker-28", files=LIVE_RESTORE, host_vars=LOG_DRIVER), f"touch {DAEMON_JSON}"),
    "not-reloaded": (Spec("docker-28", host_vars=HTTP), f"""echo '{{"icc": false}}' >{DAEMON_JSON}"""),
    "no-restart": (Spec("containerd-2.1", files={CONFIG: USES_HOSTS}, host_vars=HTTP), f"touch {CONFIG}"),
}


def state(node):
    units = ("containerd", "docker", "kubelet", "k3s-agent", "crio")
    return node.fingerprint(), [node.pid(unit) for unit in units]


def test_the_pod_outlived_the_restart(fleet, before):
    node = fleet["busy"]
    assert node.pid("containerd") != before["pid"]
    assert node.running_containers() == before["containers"]
    assert node.pull(IMAGE).ok


@pytest.fixture(scope="module")
def edited(lab, start_for_module):
    cases = UNREAD | HARMLESS
    nodes = start_for_module({name: case[0] for name, case in cases.items()})
    each([nodes["k3s-stand-in"], nodes["crio-stand-in"]], lambda node: node.cri_ready(wait=30))
    each(nodes, lambda node: node.run(cases[node.name][1]))
    before = each(nodes, state)
    return nodes, before, lab.playbook(APPLY, nodes, EVERY_NODE)


@pytest.mark.parametrize("name", UNREAD)
def test_an_unread_edit_is_not_taken_up_unasked(edited, name):
    nodes, before, run = edited
    result = run.report["nodes"][name]
    assert (result["status"], "disruption" in codes(result)) == ("refused", True)
    assert UNREAD[name][2] in errors(result)
    assert state(nodes[name]) == before[name]


@pytest.mark.parametrize("name", HARMLESS)
def test_a_newer_file_that_hides_nothing_needs_no_consent(edited, name):
    result = edited[2].report["nodes"][name]
    assert result["status"] == "changed", errors(result)


def test_our_own_write_does_not_launder_an_unread_edit(lab, edited):
    node = edited[0]["not-reloaded"]
    run = lab.playbook(APPLY, node, LOG_DRIVER)
    assert DAEMON_JSON in errors(run.report["nodes"][node.name])


def test_consent_is_needed_once_and_our_own_writes_need_none(lab, edited):
    nodes = [edited[0][name] for name in ("pause-image", "crio-stand-in")]
    assert lab.playbook(APPLY, nodes, {"nodemend_allow_disruption": True}).ok
    # containerd rejects this before any restart, so the file is put back with a new change time.
    rejected = lab.playbook(APPLY, nodes[0], {"nodemend_containerd_config": {"oom_score": "high"}})
    assert statuses(rejected) == {"pause-image": "restored"}
    more = {
        "nodemend_registries": [{"name": "many.test:6001", "transport": "http"}],
        "nodemend_containerd_config": {"oom_score": 1},
    }
    assert set(statuses(lab.playbook(APPLY, nodes, more)).values()) == {"changed"}


def test_a_slow_daemon_is_waited_for_and_a_silent_one_is_not_restarted_unasked(lab, start):
    nodes = start(
        {
            "slow": Spec("containerd-1.7", files={CONFIG: USES_HOSTS}),
            "silent": Spec("containerd-1.7", files={CONFIG: USES_HOSTS}, host_vars={"nodemend_timeout": 12}),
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
            "inside": Spec("containerd-1.7", files=kills_all, kubelet="1.34", workload=True, host_vars=HTTP),
            "moved": Spec("containerd-1.7", files=kills_all, kubelet="1.34", workload=True, host_vars=HTTP),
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
    result = lab.module(nodes["under-docker"], "nodemend.k8s.containerd_config", {"settings": {"oom_score": 1}})
    assert "stops 1 running container" in result["under-docker"]["msg"]
    assert each(nodes, lambda node: node.running_containers()) == running


def test_a_runtime_that_nothing_uses_is_left_alone(lab, start):
    nodes = start({"docker-host": Spec("docker-26"), "cri-host": Spec("containerd-1.7")})
    before = each(nodes, state)
    entry = {"name": REGISTRY, "transport": "http"}
    refused = lab.module(nodes["docker-host"], "nodemend.k8s.containerd_registry", entry)
    refused |= lab.module(nodes["cri-host"], "nodemend.k8s.docker_daemon", {"settings": {"debug": True}})
    assert {name: codes(result) for name, result in refused.items()} == {name: ["no-runtime"] for name in nodes}
    assert each(nodes, state) == before

    baked = lab.module(
        nodes["cri-host"], "nodemend.k8s.docker_daemon", {"settings": {"debug": True}, "activate": False}
    )
    assert baked["cri-host"]["status"] == "pending"


def test_a_launcher_that_waits_for_a_route_is_allowed_for(lab, start_node):
    """On the MicroK8s stand-in, with a wait that is shorter than the real one and longer than the timeout."""
    node = start_node(microk8s.spec("1.22"))
    node.cri_ready(wait=30)
    node.run(f"sed -i '/^set -eu/a ip route | grep -q default || sleep 8' /snap/microk8s/{microk8s.REVISION}/launch")
    began = time.monotonic()
    result = lab.playbook(PLAYBOOK, node, {"nodemend_image": IMAGE, "nodemend_timeout": 4}).report["nodes"]["node"]
    assert result["status"] == "changed", errors(result)
    assert time.monotonic() - began > 8
    assert any("default route" in finding["message"] for finding in result["findings"])


def test_all_kept_changes_can_be_unwound_and_each_is_listed_by_what_it_changed(lab, start_node):
    node = start_node(Spec("docker-26"))
    before = node.fingerprint()
    entries = [{"name": f"many.test:{6000 + number}", "transport": "http"} for number in range(20)]
    changes = [
        {"nodemend.k8s.registries": {"registries": entries[: number + 1], "change": f"c{number}", "prove": False}}
        for number in range(20)
    ]
    assert not any(result["failed"] for result in lab.tasks(node, changes)["node"])
    listed = lab.playbook(ROLLBACK, node).report["nodes"]["node"]["changes"]

    undos = [{"nodemend.k8s.rollback": {"change": f"c{number}"}} for number in (19, 0, *range(18, -1, -1))]
    results = lab.tasks(node, undos)["node"]
    assert [result["status"] for result in results] == ["changed", "refused", *["changed"] * 19]
    assert "Roll back c18, then c17" in results[1]["msg"]
    assert node.fingerprint() == before
    assert "many.test" not in node.run("docker info").stdout
    for number, entry in enumerate(reversed(listed)):
        assert [wanted["name"] for wanted in entries if wanted["name"] in entry["summary"]] == [entries[number]["name"]]
