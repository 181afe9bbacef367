import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.wanted_state import (
    wanted_requests,
)

from tests.unit.planning.fake_node import FakeNode, daemon, error_of, fields

HTTP = {"name": "registry.test:5000", "transport": "http"}
CONTAINERD = "unix:///run/containerd/containerd.sock"
CRI_DOCKERD = "unix:///var/run/cri-dockerd.sock"
CONFIG = "--config=/var/lib/kubelet/config.yaml"


def node_with(*others, config="kind: KubeletConfiguration\n", files=None):
    daemons = (
        daemon("containerd", "1.7.24"),
        daemon("docker", "26.1.5"),
        daemon("cri-dockerd", "0.3.15"),
        *others,
    )
    return FakeNode(*daemons, files={"/var/lib/kubelet/config.yaml": config} | (files or {}))


@pytest.mark.parametrize("state", ["active", "activating", "inactive"])
@pytest.mark.parametrize(
    ("version", "flags", "config", "runtime"),
    [
        ("1.18.20", [], "", "docker"),
        ("1.23.17", [f"--container-runtime-endpoint={CONTAINERD}"], "", "docker"),
        (
            "1.23.17",
            ["--container-runtime", "remote", "--container_runtime_endpoint", CONTAINERD],
            "",
            "containerd",
        ),
        ("1.26.0", [CONFIG, f"--container-runtime-endpoint={CRI_DOCKERD}"], "", "docker"),
        ("1.34.3", [CONFIG], "", "containerd"),
        ("1.34.3", [CONFIG], f"containerRuntimeEndpoint: {CRI_DOCKERD}", "docker"),
        (
            "1.34.3",
            [CONFIG, f"--container-runtime-endpoint={CONTAINERD}"],
            f"containerRuntimeEndpoint: {CRI_DOCKERD}",
            "containerd",
        ),
        ("1.34.3", [CONFIG], f"imageServiceEndpoint: {CRI_DOCKERD}", "docker"),
    ],
)
def test_the_kubelet_decides(state, version, flags, config, runtime):
    node = node_with(daemon("kubelet", version, *flags, state=state), config=config)
    assert node.registries(HTTP)["runtime"] == runtime


def test_a_kubelet_drop_in_beats_its_config_file():
    kubelet = daemon("kubelet", "1.34.3", CONFIG, "--config-dir=/etc/kubelet.d")
    node = node_with(
        kubelet, files={"/etc/kubelet.d/10.conf": f"containerRuntimeEndpoint: {CRI_DOCKERD}"}
    )
    assert node.registries(HTTP)["runtime"] == "docker"


def test_with_no_kubelet_every_runtime_that_serves_pulls_is_taken():
    assert node_with().registries(HTTP)["runtime"] == "containerd, docker"


def test_a_containerd_without_cri_is_only_dockers_back_end():
    node = FakeNode(daemon("containerd", "1.7.24", ready=False), daemon("docker", "26.1.5"))
    assert node.registries(HTTP)["runtime"] == "docker"


@pytest.mark.parametrize(
    ("wanted", "runtime"), [("docker", "docker"), ("all", "containerd, docker")]
)
def test_the_operator_can_overrule_the_kubelet(wanted, runtime):
    assert (
        node_with(daemon("kubelet", "1.34.3")).registries(HTTP, runtime=wanted)["runtime"]
        == runtime
    )


def test_an_endpoint_that_nobody_serves_is_refused():
    node = node_with(
        daemon("kubelet", "1.34.3", "--container-runtime-endpoint=unix:///run/other.sock")
    )
    assert "/run/other.sock" in error_of(node.registries(HTTP))


def test_a_host_with_no_runtime_is_skipped():
    assert FakeNode().registries(HTTP)["status"] == "skipped"


@pytest.mark.parametrize(
    ("node", "edited"),
    [
        (
            FakeNode(daemon("containerd", "1.7.24", ready=False), daemon("docker", "26.1.5")),
            "/etc/docker/daemon.json",
        ),
        (
            FakeNode(daemon("containerd", "1.7.24"), daemon("docker", "26.1.5", state="inactive")),
            "/etc/containerd/config.toml",
        ),
    ],
)
def test_wanted_state_is_only_for_the_runtime_in_use(node, edited):
    wanted = {
        "containerd_config": {"plugins.cri.max_concurrent_downloads": 6},
        "docker_daemon": {"debug": True},
    }
    assert node.run(*wanted_requests(fields(wanted)))["files"] == [edited]
