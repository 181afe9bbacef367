"""A mixed fleet that cannot pull from a plain-HTTP registry."""

from lab import Spec, each

NODES = {
    "containerd14": Spec("containerd-1.4"),
    "containerd16": Spec(
        "containerd-1.6",
        kubelet="1.34",
        workload=True,
        setup="containerd config default >/etc/containerd/config.toml",
        # Docker runs here too, but the kubelet does not use it.
        files={"/etc/docker/daemon.json": '{"log-level": "warn"}\n'},
        units=["containerd", "docker", "kubelet"],
    ),
    "containerd17": Spec("containerd-1.7"),
    "containerd21": Spec("containerd-2.1"),
    "docker20": Spec("docker-20.10", workload=True),
    "docker28": Spec("docker-28", workload=True),
}


def prepare(lab, nodes):
    def observe(node):
        pull = node.pull("registry.test:5000/app:1")
        assert "server gave HTTP response to HTTPS client" in pull.error, (node.name, pull)
        return {
            "containers": node.running_containers(),
            "docker_pid": node.pid("docker"),
            "docker_files": node.fingerprint("/etc/docker"),
            "containerd_pid": node.pid("containerd"),
            "containerd_files": node.fingerprint("/etc/containerd"),
        }

    return each(nodes, observe)
