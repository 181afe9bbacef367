"""The main job, from the failing pull to the running pod."""

from __future__ import annotations

from .core import Lab, each
from .node import Node
from .spec import Spec

REGISTRY = "registry.test:5000"
IMAGE = f"{REGISTRY}/app:1"
NODES = {
    "containerd": Spec("containerd-1.7", kubelet="1.34", pause=True),
    "docker": Spec("docker-26", workload=True),
}


def _heading(text: str) -> None:
    print(f"\n== {text}", flush=True)


def _show_pulls(nodes: dict[str, Node]) -> list[bool]:
    pulls = each(nodes, lambda node: node.pull(IMAGE))
    for name, pull in pulls.items():
        outcome = "pulled" if pull.ok else pull.error
        print(f"{name}: {outcome}")
    return [pull.ok for pull in pulls.values()]


def demo() -> bool:
    _heading("Starting a plain-HTTP registry, a containerd node with a kubelet, and a Docker node")
    with Lab() as lab:
        nodes = lab.start(NODES)
        containers = nodes["docker"].running_containers()

        _heading(f"Pulling {IMAGE}")
        if any(_show_pulls(nodes)):
            return False

        args = ["-e", f"nodemend_registry={REGISTRY}", "-e", f"nodemend_image={IMAGE}"]
        _heading(f"ansible-playbook -i inventory fix-insecure-registry.yml {' '.join(args)}")
        if not lab.playbook(
            "fix-insecure-registry.yml", nodes, {"nodemend_report_dir": ""}, args
        ).ok:
            return False

        _heading(f"Removing {IMAGE} and pulling it again")
        each(nodes, lambda node: node.remove_image(IMAGE))
        if not all(_show_pulls(nodes)):
            return False

        _heading(f"Starting a pod from {REGISTRY}/app:2")
        nodes["containerd"].add_pod("app", f"{REGISTRY}/app:2")
        nodes["containerd"].wait_for_pod("app")
        container_id = nodes["containerd"].running_containers()["app"]
        print(f"containerd: the pod is running, in container {container_id[:12]}")
        undisturbed = nodes["docker"].running_containers() == containers
        fate = "never stopped" if undisturbed else "was stopped"
        print(f"docker: the container from before {fate}")

        _heading("Removing the lab")
    return undisturbed
