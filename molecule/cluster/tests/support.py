"""What the tests of changes on the cluster share."""

from contextlib import contextmanager

from lab import REPOSITORY, cluster

CONFIG = "/etc/containerd/config.toml"
KILL_MODE = "/etc/systemd/system/containerd.service.d/kill-mode.conf"
_OWN_REGISTRY = cluster.IMAGE.partition("/")[0]
_LEGACY_TABLES = f"""\
version = 2
[plugins."io.containerd.grpc.v1.cri".registry.mirrors."{_OWN_REGISTRY}"]
  endpoint = ["http://{_OWN_REGISTRY}"]
"""


def documented_roles(*names):
    return "".join((REPOSITORY / f"docs/rbac/{name}.yml").read_text() for name in names)


@contextmanager
def account_with(cluster, relay, folder, *names):
    """Yield the kubeconfig of the documented account, which has these documented roles alone."""
    path = cluster.kubeconfig_for(documented_roles(*names), folder / "kubeconfig", relay)
    try:
        yield path
    finally:
        others = documented_roles(*(name for name in names if name != "nodes"))
        if others:
            cluster.kubectl("delete", "--filename=-", input=others)


@contextmanager
def fragile(node):
    """Any new registry takes a restart of this node's containerd, which ends its containers."""
    config = node.read(CONFIG)
    node.write(CONFIG, _LEGACY_TABLES)
    node.write(KILL_MODE, "[Service]\nKillMode=control-group\n")
    node.run("systemctl daemon-reload")
    node.restart("containerd")
    assert node.cri_ready(wait=60)
    try:
        yield node
    finally:
        node.run(f"rm {KILL_MODE} && systemctl daemon-reload")
        node.write(CONFIG, config)
        node.restart("containerd")
        assert node.cri_ready(wait=60)


@contextmanager
def registries_put_back(nodes):
    for node in nodes.values():
        node.run("cp -a /etc/containerd/certs.d /root/certs.d")
    try:
        yield
    finally:
        for node in nodes.values():
            node.run("cd /etc/containerd && rm -rf certs.d tls && mv /root/certs.d .")


def cordoned(cluster):
    nodes = cluster.get("nodes")
    return [node["metadata"]["name"] for node in nodes if node["spec"].get("unschedulable")]


def marks(cluster):
    annotations = [node["metadata"].get("annotations", {}) for node in cluster.get("nodes")]
    return [key for each in annotations for key in each if key.startswith("nodemend")]


def told(run, host, code):
    [found] = [each for each in run.report["nodes"][host]["findings"] if each["code"] == code]
    return " ".join(found[key] for key in ("message", "evidence", "fix"))
