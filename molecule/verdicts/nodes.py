"""A healthy node of each kind. MicroK8s, k3s, RKE2, CRI-O and cri-dockerd are stand-ins."""

from lab import Spec, cri_dockerd, crio, each, microk8s, rancher

NODES = {
    "containerd14": Spec("containerd-1.4", kubelet="1.18", pause=True),
    "containerd16": Spec("containerd-1.6", kubelet="1.34", workload=True),
    "containerd17": Spec("containerd-1.7"),
    "containerd21": Spec("containerd-2.1", kubelet="1.34", pause=True),
    "docker20": Spec("docker-20.10", kubelet="1.18", pause=True),
    "docker26": Spec("docker-26", workload=True),
    "docker28": Spec("docker-28"),
    "shim": cri_dockerd.spec({}),
    "microk8s": microk8s.spec("1.35"),
    "k3s": rancher.spec("k3s", kubelet=True),
    "rke2": rancher.spec(
        "rke2-agent", "containerd-2.1", flags=("--pause-image", rancher.PAUSE), kubelet=True
    ),
    "crio": crio.spec(),
}
PAUSE_IMAGES = {
    "shim": cri_dockerd.PAUSE,
    "microk8s": microk8s.PAUSE,
    "k3s": rancher.PAUSE,
    "rke2": rancher.PAUSE,
}


def prepare(lab, nodes):
    def load_pause_image(node):
        if node.via == "cri":
            assert node.cri_ready(wait=20)
        if node.name in PAUSE_IMAGES:
            node.load_image(PAUSE_IMAGES[node.name])

    each(nodes, load_pause_image)
