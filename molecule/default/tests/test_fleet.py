import time

import pytest

IMAGE = "registry.test:5000/app:1"


def test_every_node_pulls_from_the_registry(lab, fleet_node):
    fleet_node.remove_image(IMAGE)
    assert IMAGE not in fleet_node.images()
    started = time.time()

    pull = fleet_node.pull(IMAGE)

    assert pull.ok, pull.error
    assert IMAGE in fleet_node.images()
    served = lab.registry_log("registry.test:5000", node=fleet_node, since=started)
    assert ("/v2/app/manifests/1", 200) in {(request.path, request.status) for request in served}


def test_other_registries_still_need_https(fleet_node):
    assert (
        "server gave HTTP response to HTTPS client" in fleet_node.pull("many.test:6000/app:1").error
    )


def test_the_runtime_is_running(fleet_node):
    assert fleet_node.host.service(
        "docker" if fleet_node.via == "docker" else "containerd"
    ).is_running


@pytest.mark.parametrize("name", ["containerd16", "docker20", "docker28"])
def test_no_container_was_stopped(fleet, before, name):
    assert "workload" in before[name]["containers"]
    assert fleet[name].running_containers() == before[name]["containers"]


@pytest.mark.parametrize("name", ["containerd16", "docker20", "docker28"])
def test_docker_was_not_restarted(fleet, before, name):
    assert fleet[name].pid("docker") == before[name]["docker_pid"] != 0


@pytest.mark.parametrize("name", ["docker20", "docker28"])
def test_the_containerd_under_docker_is_untouched(fleet, before, name):
    assert fleet[name].fingerprint("/etc/containerd") == before[name]["containerd_files"]
    assert fleet[name].pid("containerd") == before[name]["containerd_pid"]


def test_a_docker_that_the_kubelet_does_not_use_is_untouched(fleet, before):
    assert "/etc/docker/daemon.json" in before["containerd16"]["docker_files"]
    assert (
        fleet["containerd16"].fingerprint("/etc/docker") == before["containerd16"]["docker_files"]
    )


def test_the_kubelet_starts_a_pod_from_the_registry(fleet):
    node = fleet["containerd16"]
    node.add_pod("app", "registry.test:5000/app:2")
    node.wait_for_pod("app")
    assert "registry.test:5000/app:2" in node.images()
    node.remove_pod("app")
