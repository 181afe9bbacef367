"""The restart planner, on in-memory nodes."""

import json

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._files import digest, pack
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.settings import Settings
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.containerd_config import (
    ContainerdConfig,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.docker_daemon import (
    DockerDaemon,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.kubelet_args.change import (
    KubeletArgs,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.undo.rollback import Rollback
from ansible_collections.nodemend.k8s.plugins.plugin_utils._flow import flow
from ansible_collections.nodemend.k8s.plugins.plugin_utils._runtimes.microk8s.args_change import (
    Microk8sArgs,
)

from tests.unit.planning.fake_node import STARTED, FakeNode, codes, daemon, error_of
from tests.unit.planning.kubelets import ANSWERS, kubelet
from tests.unit.planning.test_microk8s import ARGS, SetPauseImage, microk8s

CONFIG = "/etc/containerd/config.toml"
DAEMON_JSON = "/etc/docker/daemon.json"
OOM_SCORE = ContainerdConfig({"oom_score": 1}, [])
LIVE_RESTORE = {"containers": 2, "config": {"live-restore": True, "data-root": "/var/lib/docker"}}


def containerd(**state):
    return FakeNode(daemon("containerd", "1.7.24", **state), files={CONFIG: "version = 2\n"})


@pytest.mark.parametrize(
    ("kill_mode", "inside", "outside", "status"),
    [
        ("control-group", 2, 0, "refused"),
        ("mixed", 1, 1, "refused"),
        ("control-group", 0, 0, "refused"),
        ("control-group", 0, 2, "changed"),
        ("process", 2, 0, "changed"),
    ],
)
def test_cri_o_is_judged_by_where_conmon_runs(kill_mode, inside, outside, status):
    crio = daemon(
        "crio", "1.36.0", "--pause-image=old.test/p:1", kill_mode=kill_mode, live={"containers": 2}
    )
    node = FakeNode(crio | {"monitors_inside": inside, "monitors_outside": outside})
    result = node.run(SetPauseImage("new.test/p:1"))
    assert result["status"] == status
    assert status == "changed" or "stops 2 running containers" in error_of(result)


def test_an_idle_restart_is_checked_again_in_both_directions_unless_there_is_consent():
    node = FakeNode(daemon("docker", "28.0.0"))
    node.run(DockerDaemon({"log-driver": "local"}, [], {}))
    both = node.work["activations"] + node.work["undo_activations"]
    assert [activation["fatal_to"] for activation in both] == [{"docker": True, "services": []}] * 2
    node.run(DockerDaemon({"log-driver": "journald"}, [], {}), allow_disruption=True)
    assert node.work["activations"][0]["fatal_to"] is None


@pytest.mark.parametrize(
    ("settings", "lost"),
    [
        ({"data-root": "/srv/docker"}, "data-root"),
        ({"features": {"containerd-snapshotter": True}}, "image store"),
        ({"data-root": "/var/lib/docker"}, None),
    ],
)
def test_docker_does_not_lose_sight_of_containers_unasked(settings, lost):
    node = FakeNode(
        daemon("docker", "28.0.0", live=LIVE_RESTORE), files={DAEMON_JSON: '{"live-restore": true}'}
    )
    result = node.run(DockerDaemon(settings, [], {}))
    if lost:
        assert f"with another {lost}, docker.service loses" in error_of(result)
    else:
        assert result["changed"]


def test_containerd_does_not_lose_sight_of_containers_unasked():
    moves = ContainerdConfig({"root": "/srv/containerd"}, [])
    assert "with another root" in error_of(containerd(live={"containers": 1}).run(moves))
    assert containerd().run(moves)["changed"]


def test_a_slow_daemon_is_not_restarted_unasked_and_a_broken_one_is():
    entry = {"name": "registry.test:5000", "transport": "http"}
    assert "does not answer" in error_of(
        containerd(ready=False, live={"slow": True}).registries(entry)
    )
    assert containerd(ready=False).registries(entry)["actions"] == ["restart containerd.service"]


@pytest.mark.parametrize(("reloaded", "status"), [(None, "refused"), (2.5 * STARTED, "changed")])
def test_a_reload_asks_only_about_edits_since_the_last_one(reloaded, status):
    node = FakeNode(
        daemon("docker", "28.0.0"), files={DAEMON_JSON: '{"max-concurrent-downloads": 9}'}
    )
    node.daemons[0]["unit"]["reloaded"] = reloaded
    node.edited_since_start.add(DAEMON_JSON)
    assert node.registries({"name": "registry.test:5000", "transport": "http"})["status"] == status


@pytest.mark.parametrize("path", ["/k/config.yaml", "/k/conf.d/a.conf", "/k/providers.yaml"])
def test_every_file_that_the_kubelet_reads_counts(path):
    flags = (
        "--config=/k/config.yaml",
        "--config-dir=/k/conf.d",
        "--image-credential-provider-config=/k/providers.yaml",
    )
    files = dict.fromkeys(["/k/config.yaml", "/k/conf.d/a.conf", "/k/providers.yaml"], "a: 1\n")
    node = FakeNode(kubelet("1.34.3", *flags), files=files, answers=ANSWERS)
    node.edited_since_start.add(path)
    assert f"whatever was changed in {path} after" in error_of(node.run(KubeletArgs({"v": 2})))


def test_kubelite_takes_up_every_components_file():
    node = microk8s()
    node.edited_since_start.add(f"{ARGS}/kube-apiserver")
    assert f"{ARGS}/kube-apiserver" in error_of(node.run(Microk8sArgs("kubelet", {"v": 2}, [])))


@pytest.mark.parametrize(
    ("release", "has_route", "delay"), [("1.22", False, 240), ("1.22", True, 0), ("1.35", False, 0)]
)
def test_a_launchers_wait_for_a_route_is_told_and_allowed_for(release, has_route, delay):
    node = microk8s(release=release)
    node.has_default_route = has_route
    result = node.run(Microk8sArgs("kubelet", {"v": 2}, []))
    assert ("slow-start" in codes(result)) == bool(delay)
    assert [node.work[part][0]["start_delay"] for part in ("activations", "undo_activations")] == [
        delay,
        delay,
    ]


@pytest.mark.parametrize("is_control_plane", [True, False])
def test_a_kubeadm_control_plane_goes_alone(is_control_plane):
    node = containerd()
    node.runs_control_plane = is_control_plane
    assert flow.prepare(node, Settings("test"), [OOM_SCORE], []).goes_alone == is_control_plane


def test_changes_are_listed_by_what_they_changed_and_without_secrets():
    node = FakeNode(daemon("docker", "28.0.0"))
    lines = []
    for settings in (
        {"max-concurrent-downloads": 5},
        {"max-concurrent-downloads": 6},
        {"log-opts": {"key": "sesame"}},
    ):
        node.run(DockerDaemon({"debug": False, **settings}, [], {}))
        lines.append(node.work["record"]["summary"])
    assert lines[1:] == ["daemon.json (max-concurrent-downloads=6)", "daemon.json (key)"]


def entry_for(node, was_down=False, unit="containerd.service", path=CONFIG, old="version = 2\n"):
    """The journal's entry for a change that made `path` what it is now."""
    restart = {
        "name": unit,
        "action": "restart",
        "daemon_reload": False,
        "was_down": False,
        "via": None,
        "checks": [],
        "by_signal": False,
    }
    attributes = {"mode": 0o644, "uid": 0, "gid": 0, "xattrs": {}}
    before = {"content": pack(old.encode()), "attributes": attributes, "link": None}
    return {
        "change": "old",
        "time": 1,
        "summary": "",
        "registries": [],
        "undoes": None,
        "programs": [],
        "error": None,
        "number": 1,
        "files": [path],
        "steps": [
            {"type": "file", "path": path, "before": before, "after": digest(node.files[path])}
        ],
        "activations": [restart],
        "undo_activations": [restart | {"was_down": was_down}],
    }


def left_open(entry, opened):
    """The same entry as a node reports it after the run was killed."""
    stored = ("change", "time", "summary", "registries", "steps", "activations", "undo_activations")
    state = {"format": 1, "opened": opened, "marks": [], "running": False}
    return {key: entry[key] for key in stored} | state


@pytest.mark.parametrize(("containers", "status"), [(0, "changed"), (1, "refused")])
def test_a_rollback_to_a_broken_runtime_needs_consent_under_containers(containers, status):
    node = containerd(live={"containers": containers})
    entry = entry_for(node, was_down=True, old='disabled_plugins = ["cri"]\n')
    node.answers["changes"] = lambda question: [entry]
    assert node.run(Rollback("old"))["status"] == status


@pytest.mark.parametrize(
    ("state", "actions"), [("active", ["restart kubelet.service"]), ("inactive", [])]
)
def test_a_service_that_the_first_release_left_stopped_is_restarted_by_the_planner(state, actions):
    node = FakeNode(kubelet("1.34.3", state=state), files={"/etc/default/kubelet": "NEW=1\n"})
    command = {
        "name": "try-restart.kubelet.service",
        "action": "command",
        "argv": ["systemctl", "try-restart"],
    }
    entry = entry_for(node, path="/etc/default/kubelet", old="")
    entry |= {"activations": [command], "undo_activations": [command]}
    node.answers["changes"] = lambda question: [entry]
    result = node.run(Rollback("old"))
    assert (result["changed"], result["actions"]) == (True, actions)


@pytest.mark.parametrize(
    ("opened", "actions"), [(STARTED - 5, ["restart containerd.service"]), (STARTED + 5, [])]
)
def test_recovery_restarts_only_a_daemon_that_has_started_since(opened, actions):
    node = FakeNode(daemon("containerd", "1.7.24"), files={CONFIG: "version = 2\noom_score = 1\n"})
    node.interrupted = left_open(entry_for(node), opened)
    result = node.run(Rollback("old"))
    assert (result["status"], result["actions"], codes(result)) == (
        "changed",
        actions,
        ["recovered"],
    )
    assert node.text(CONFIG) == "version = 2\n"


def test_planning_a_recovery_writes_nothing_and_a_refusal_after_it_says_that_the_node_changed():
    node = FakeNode(
        daemon("docker", "28.0.0", live={"containers": 1}), files={DAEMON_JSON: '{"icc": false}'}
    )
    entry = entry_for(node, unit="docker.service", path=DAEMON_JSON, old="{}")
    node.interrupted = left_open(entry, STARTED + 5)
    request = DockerDaemon({"log-driver": "local"}, [], {})
    assert (flow.prepare(node, Settings("test"), [request], []).may_change_node, node.work) == (
        True,
        None,
    )

    result = node.run(request)
    assert (result["status"], result["changed"], codes(result)) == (
        "refused",
        True,
        ["recovered", "disruption"],
    )
    assert json.loads(node.text(DAEMON_JSON)) == {}
