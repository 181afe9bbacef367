"""What is planned for Docker."""

import json

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._files import unpack
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.docker_daemon import (
    DockerDaemon,
)

from tests.unit.planning.fake_node import FakeNode, codes, daemon, error_of

CONFIG = "/etc/docker/daemon.json"
DROP_IN = "/etc/systemd/system/docker.service.d/zz-nodemend.conf"
NAME = "registry.test:5000"
HTTP = {"name": NAME, "transport": "http"}
INSECURE = "insecure-registries"


def docker(config=None, *flags, version="26.1.5", insecure=(), containers=0, **state):
    live = {"containers": containers, "config": {INSECURE: list(insecure), **state.pop("live", {})}}
    return FakeNode(
        daemon("docker", version, *flags, live=live, **state),
        files={} if config is None else {CONFIG: config},
    )


def keys(settings=None, absent=(), absent_items=None, replace_lists=False):
    return DockerDaemon(settings or {}, list(absent), absent_items or {}, replace_lists)


def via(activation):
    return json.loads(unpack(activation["via"]["content"]))


def test_a_registry_takes_a_reload_that_is_confirmed_and_can_be_undone():
    node = docker('{\n\t"debug": false\n}', containers=5)
    result = node.registries(HTTP)
    assert (result["actions"], codes(result)) == (["reload docker.service"], ["one-switch"])
    assert node.text(CONFIG) == f'{{\n\t"debug": false,\n\t"{INSECURE}": [\n\t\t"{NAME}"\n\t]\n}}'
    assert node.work["activations"][0]["checks"][0]["config"][INSECURE] == [NAME]
    assert via(node.work["undo_activations"][0]) == {"debug": False, INSECURE: []}


def test_the_last_entry_leaves_an_empty_list():
    node = docker(f'{{"{INSECURE}": ["http://{NAME}"]}}', insecure=[NAME])
    node.registries({"name": NAME, "state": "absent"})
    assert node.text(CONFIG) == f'{{"{INSECURE}": []}}'


def test_a_removed_key_is_cleared_in_the_daemon_too():
    node = docker(f'{{"{INSECURE}": ["{NAME}"]}}', insecure=[NAME])
    assert node.run(keys(absent=[INSECURE]))["actions"] == ["reload docker.service"]
    assert (node.text(CONFIG), via(node.work["activations"][0])) == ("{}", {INSECURE: []})


def test_a_range_that_covers_the_address_is_enough():
    node = docker(f'{{"{INSECURE}": ["192.0.2.0/24"]}}', insecure=["192.0.2.0/24"])
    assert not node.registries({"name": "192.0.2.7:5000", "transport": "http"})["changed"]
    result = node.registries({"name": "192.0.2.7:5000", "transport": "https"})
    assert "192.0.2.0/24" in error_of(result)


def test_a_daemon_that_never_read_its_file_is_reloaded():
    result = docker(f'{{"{INSECURE}": ["{NAME}"]}}').registries(HTTP)
    assert (result["files"], result["actions"]) == ([], ["reload docker.service"])


def test_a_reload_that_would_wake_another_entry_needs_consent():
    assert "old.test" in error_of(docker(f'{{"{INSECURE}": ["old.test"]}}').registries(HTTP))


def test_a_flag_in_the_unit_is_extended_and_its_restart_is_a_disruption():
    node = docker("{}", "--insecure-registry=old.test", insecure=["old.test"], containers=2)
    assert "stops 2 running containers" in error_of(node.registries(HTTP))
    result = node.registries(HTTP, allow_disruption=True)
    assert (result["files"], result["actions"]) == ([DROP_IN], ["restart docker.service"])
    assert f"--insecure-registry=old.test --insecure-registry={NAME}" in node.text(DROP_IN)
    assert node.work["activations"][0]["daemon_reload"]


def test_a_conflict_that_stopped_the_daemon_is_mended():
    node = docker(f'{{"{INSECURE}": ["{NAME}"]}}', "--insecure-registry=old.test", state="failed")
    assert node.registries(HTTP)["actions"] == ["restart docker.service"]
    assert node.text(CONFIG) == "{}"
    assert NAME in node.text(DROP_IN)


def test_any_other_key_that_is_a_flag_is_refused():
    result = docker("{}", "-H", "fd://").run(keys({"hosts": ["tcp://:2375"]}))
    assert "passes hosts as a flag" in error_of(result)


@pytest.mark.parametrize(("live_restore", "status"), [(False, "refused"), (True, "changed")])
def test_a_restart_is_harmless_only_under_live_restore(live_restore, status):
    node = docker(
        json.dumps({"live-restore": live_restore}),
        containers=1,
        live={"live-restore": live_restore},
    )
    assert node.run(keys({"log-opts": {"max-size": "10m"}}))["status"] == status


def test_the_config_file_comes_from_the_command_line():
    assert docker(None, "--config-file", "/srv/d.json").registries(HTTP)["files"] == ["/srv/d.json"]


def test_the_snap_has_its_own_file_and_is_reloaded_by_signal():
    node = docker(
        None,
        "--config-file=/var/snap/docker/2915/config/daemon.json",
        unit="snap.docker.dockerd.service",
    )
    node.daemons[0]["unit"]["can_reload"] = False
    assert node.registries(HTTP)["files"] == ["/var/snap/docker/current/config/daemon.json"]
    assert node.work["activations"][0]["by_signal"]


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        (keys({"dns": ["b"]}), {"dns": ["a", "b"]}),
        (keys({"dns": ["b"]}, replace_lists=True), {"dns": ["b"]}),
        (keys(absent_items={"dns": ["a"]}), {"dns": []}),
        (keys({"exec-opts": ["driver=systemd"]}), {"exec-opts": ["driver=systemd"]}),
        (keys({"log-opts": {"b": "2", "a": None}}), {"log-opts": {"b": "2"}}),
    ],
)
def test_keys_and_items_merge(request_, expected):
    before = {"dns": ["a"], "exec-opts": ["driver=cgroupfs"], "log-opts": {"a": "1"}}
    node = docker(json.dumps(before))
    node.run(request_)
    assert json.loads(node.text(CONFIG)) == before | expected
    assert not node.run(request_)["changed"]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ('{\n"debug": true,\n}', "daemon.json, line 3"),
        ("\ufeff{}", "byte-order mark"),
        (f'{{"{INSECURE}": "one.test"}}', "must be a list of strings"),
        (f'{{"{INSECURE}": ["one.test/path"]}}', "host, host:port or a CIDR range"),
    ],
)
def test_a_file_that_docker_cannot_start_with_is_left_alone(config, expected):
    node = docker(config, version="20.10.24", state="failed")
    assert expected in error_of(node.registries(HTTP))
    assert node.work is None


def test_a_reload_leaves_alone_what_the_daemon_has_for_other_keys():
    node = docker("{}", live={"live-restore": True})
    node.registries(HTTP)
    assert node.work["activations"][0]["via"] is None


def test_a_restart_that_would_change_the_cgroup_driver_needs_consent():
    node = docker('{"exec-opts": ["native.cgroupdriver=systemd"]}', live={"exec-opts": "cgroupfs"})
    node.edited_since_start.add(CONFIG)
    assert "earlier edit of exec-opts" in error_of(node.run(keys({"log-opts": {"max-size": "1m"}})))
