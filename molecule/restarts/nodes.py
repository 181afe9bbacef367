"""A busy node, whose pod must outlive a restart of its runtime."""

from lab import Spec

NODES = {"busy": Spec("containerd-2.1", kubelet="1.34", workload=True)}


def prepare(lab, nodes):
    node = nodes["busy"]
    assert not node.pull("registry.test:5000/app:1").ok
    return {"containers": node.running_containers(), "pid": node.pid("containerd")}
