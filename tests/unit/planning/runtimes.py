"""An in-memory node for each runtime, and for each way in which containerd keeps registries."""

from tests.unit.planning.fake_node import FakeNode, daemon
from tests.unit.planning.test_microk8s import microk8s
from tests.unit.planning.test_rancher import k3s

CRI = 'plugins."io.containerd.grpc.v1.cri"'
CONFIG = "/etc/containerd/config.toml"
CERTS = "/etc/containerd/certs.d"
USES_HOSTS = f'version = 2\n[{CRI}.registry]\nconfig_path = "{CERTS}"\n'
USES_TABLES = f'version = 2\n[{CRI}.registry.mirrors."old.test"]\nendpoint = ["http://old.test"]\n'


def _containerd(config, version):
    return lambda files=None: FakeNode(
        daemon("containerd", version), files={CONFIG: config} | (files or {})
    )


NODES = {
    "hosts": _containerd(USES_HOSTS, "1.7.24"),
    "legacy": _containerd(USES_TABLES, "1.6.20"),
    "docker": lambda files=None: FakeNode(daemon("docker", "26.1.5"), files=files),
    "crio": lambda files=None: FakeNode(daemon("crio", "1.33.0"), files=files),
    "k3s": lambda files=None: k3s(files=files),
    "microk8s": lambda files=None: microk8s(files=files),
}
