"""Settings with which a daemon comes back healthy, and pods do not."""

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.containerd_config import (
    ContainerdConfig,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.docker_daemon import (
    DockerDaemon,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.kubelet_args.change import (
    KubeletArgs,
)

from tests.unit.planning.fake_node import FakeNode, daemon, error_of
from tests.unit.planning.kubelets import kubelet

KUBELET_CONFIG = "/var/lib/kubelet/config.yaml"
SETTINGS = """\
staticPodPath: /etc/kubernetes/manifests
kubeReserved: {cpu: 500m, memory: 1Gi}
allowedUnsafeSysctls: [net.core.somaxconn]
"""
SYSTEMD = {
    'plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options.SystemdCgroup': True
}


def node(containers, runtime=("containerd", "1.7.24"), settings=SETTINGS):
    files = {KUBELET_CONFIG: settings, "/etc/containerd/config.toml": "version = 2\n"}
    return FakeNode(
        daemon(*runtime, live={"containers": containers}),
        kubelet("1.34.3", f"--config={KUBELET_CONFIG}"),
        files=files,
    )


def flags(**wanted):
    return KubeletArgs(wanted, are_known=True)


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("max-pods", 4),
        ("pods-per-core", 1),
        ("hostname-override", "other"),
        ("pod-manifest-path", "/srv/pods"),
        ("root-dir", "/data/kubelet"),
        ("container-runtime-endpoint", "unix:///run/crio/crio.sock"),
        ("topology-manager-policy", "single-numa-node"),
        ("kube-reserved", "cpu=1,memory=1Gi"),
        ("system-reserved", "memory=1M"),
        ("eviction-hard", "memory.available<5%"),
        ("eviction-soft", "memory.available<1Gi"),
        ("allowed-unsafe-sysctls", "kernel.msg*"),
    ],
)
def test_a_flag_that_can_cost_a_pod_needs_consent_while_there_are_any(flag, value):
    assert f"with another --{flag}" in error_of(node(5).run(flags(**{flag: value})))
    assert node(5).run(flags(**{flag: value}), allow_disruption=True)["status"] == "changed"
    assert node(0).run(flags(**{flag: value}))["status"] == "changed"


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("max-pods", 5),
        ("max-pods", 200),
        ("pod-manifest-path", "/etc/kubernetes/manifests/"),
        ("manifest-url", "http://pods.test/"),
        ("cgroup-driver", "cgroupfs"),
        ("kube-reserved", "cpu=0.5,memory=1000Mi"),
        ("system-reserved", "memory=0"),
        ("eviction-hard", "memory.available<50Mi,nodefs.available<5%"),
        ("allowed-unsafe-sysctls", "net.core.somaxconn,kernel.msg*"),
        ("v", 4),
    ],
)
def test_one_that_leaves_them_their_room_needs_none(flag, value):
    assert node(5).run(flags(**{flag: value}))["status"] == "changed"


def test_another_config_file_is_judged_by_what_it_sets():
    busy = node(5)
    busy.files["/etc/kubelet.yaml"] = SETTINGS.replace("manifests", "other").encode()
    assert "with another --pod-manifest-path" in error_of(
        busy.run(flags(config="/etc/kubelet.yaml"))
    )


@pytest.mark.parametrize(
    "request_",
    [lambda: ContainerdConfig(SYSTEMD, []), lambda: flags(**{"cgroup-driver": "systemd"})],
)
def test_cgroup_drivers_are_not_made_to_differ(request_):
    assert "pods do not start or stay up" in error_of(node(0).run(request_()))


def test_they_may_change_together_or_come_to_agree():
    assert (
        node(0).run(ContainerdConfig(SYSTEMD, []), flags(**{"cgroup-driver": "systemd"}))["status"]
        == "changed"
    )
    assert (
        node(0, settings="cgroupDriver: systemd\n").run(ContainerdConfig(SYSTEMD, []))["status"]
        == "changed"
    )


def test_a_kubelet_that_asks_its_runtime_follows_it():
    assert (
        node(0, ("containerd", "2.1.4")).run(flags(**{"cgroup-driver": "systemd"}))["status"]
        == "changed"
    )


def test_dockers_driver_counts_too():
    docker = daemon("docker", "20.10.24", live={"config": {"exec-opts": "cgroupfs"}})
    shim = FakeNode(docker, kubelet("1.18.0"))
    assert "cgroup driver systemd" in error_of(
        shim.run(DockerDaemon({"exec-opts": ["native.cgroupdriver=systemd"]}, [], {}))
    )
