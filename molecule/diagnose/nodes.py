"""One node for each of the five faults that the collection is for. MicroK8s is a stand-in."""

from lab import Spec, each, microk8s, pod_network, wait_for

HTTP_IMAGE = "registry.test:5000/app:1"
KUBELET_BY_HAND = """\
[Service]
ExecStart=/usr/bin/kubelet \\
  --config=/var/lib/kubelet/config.yaml \\
  --pod-infra-container-image=harbor.test:81/k8s/pause:3.10 \\
  --network-plugin=cni
Restart=on-failure

[Install]
WantedBy=multi-user.target
"""
# This release stops its containers with the unit, and systemd would give them 90 seconds.
QUICK_STOP = "[Service]\nTimeoutStopSec=2\n"
DOOMED_EDIT = """
[plugins.cri.registry.mirrors."registry.test:5000"]
endpoint = ["http://registry.test:5000"]
"""

NODES = {
    "http": Spec(
        "containerd-1.6",
        kubelet="1.34",
        workload=True,
        setup="containerd config default >/etc/containerd/config.toml",
        files={
            "/etc/docker/daemon.json": '{"insecure-registries": ["registry.test:5000"]}\n',
            "/etc/default/kubelet": "KUBELET_EXTRA_ARGS=--cluster-dns=10.96.0.10\n",
        },
    ),
    "generated": microk8s.spec(
        "1.18",
        files={f"/etc/systemd/system/{microk8s.CONTAINERD}.service.d/stop.conf": QUICK_STOP},
        setup=f"echo --cluster-dns=10.152.183.10 >>{microk8s.ARGS}/kubelet",
    ),
    "pause": Spec(
        "docker-20.10",
        kubelet="1.18",
        files={
            "/usr/lib/systemd/system/kubelet.service": None,
            "/usr/lib/systemd/system/kubelet.service.d": None,
            "/etc/systemd/system/kubelet.service": KUBELET_BY_HAND,
            "/etc/docker/daemon.json": '{"insecure-registries": ["harbor.test:81"]}\n',
        },
    ),
    "trust": Spec("containerd-1.6", units=[]),
    "network": pod_network.spec("firewalld"),
}


def prepare(lab, nodes):
    """Each node's error, as its operator would paste it."""

    def fail(node):
        if node.name == "generated":
            microk8s.start_workload(node)
            node.write(microk8s.GENERATED, node.read(microk8s.GENERATED) + DOOMED_EDIT)
        if node.name in ("http", "generated"):
            error = node.pull(HTTP_IMAGE).error
            assert "server gave HTTP response to HTTPS client" in error
            return error
        if node.name == "pause":
            node.add_pod()
            wait_for(
                lambda: "failed pulling image" in node.journal("kubelet"), "the sandbox to fail"
            )
            return next(
                line
                for line in node.journal("kubelet").splitlines()
                if "failed pulling image" in line
            )
        if node.name == "trust":
            error = node.run("skopeo inspect --raw docker://private.test/app:1", check=False).stderr
            assert "certificate signed by unknown authority" in error
            return (
                'Post "https://private.test/v3/auth/tokens": '
                "x509: certificate signed by unknown authority"
            )
        pod_network.start_pods(node)
        assert not pod_network.paths(node)["api"]
        return "Readiness probe failed: HTTP probe failed with statuscode: 503"

    return each(nodes, fail)
