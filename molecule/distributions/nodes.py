"""Stand-ins of MicroK8s, k3s and RKE2, where someone has put a registry in a generated file."""

from lab import each, microk8s, rancher

IMAGE = "registry.test:5000/app:1"
REGISTRIES_YAML = """\
# Kept by the platform team.
mirrors:
  "many.test:6001":
    endpoint:
      - http://many.test:6001  # the build cache
"""
DOOMED_EDIT = """
[{cri}.registry.mirrors."registry.test:5000"]
  endpoint = ["http://registry.test:5000"]
[{cri}.registry.configs."registry.test:5000".tls]
  insecure_skip_verify = true
"""

NODES = {
    "microk8s18": microk8s.spec("1.18"),
    "microk8s22": microk8s.spec("1.22"),
    "microk8s35": microk8s.spec("1.35"),
    "k3s": rancher.spec(
        "k3s", kubelet=True, files={"/etc/rancher/k3s/registries.yaml": REGISTRIES_YAML}
    ),
    "rke2": rancher.spec(
        "rke2-agent", "containerd-2.1", flags=("--pause-image", "preloaded.test/pause:1")
    ),
}
UNITS = {"k3s": "k3s", "rke2": "rke2-agent"}


def prepare(lab, nodes):
    def observe(node):
        is_snap = node.name.startswith("microk8s")
        unit = UNITS.get(node.name, microk8s.CONTAINERD)
        generated = (
            microk8s.GENERATED
            if is_snap
            else f"/var/lib/rancher/{node.name}/agent/etc/containerd/config.toml"
        )
        cri = "plugins.cri" if node.name == "microk8s18" else 'plugins."io.containerd.grpc.v1.cri"'
        assert node.cri_ready(wait=20), node.journal(unit)
        pristine = node.read(generated)

        node.write(generated, pristine + DOOMED_EDIT.format(cri=cri))
        node.restart(unit)
        assert node.cri_ready(wait=20), node.journal(unit)
        assert node.read(generated) == pristine
        assert "server gave HTTP response to HTTPS client" in node.pull(IMAGE).error

        node.write(generated, pristine + DOOMED_EDIT.format(cri=cri))
        if node.name in ("microk8s22", "microk8s35", "k3s"):
            (microk8s if is_snap else rancher).start_workload(node)
        return {
            "unit": unit,
            "pid": node.pid(unit),
            "containers": node.running_containers(),
            "template": node.read(microk8s.TEMPLATE) if is_snap else None,
            "plain_files": node.fingerprint(),
        }

    return each(nodes, observe)
