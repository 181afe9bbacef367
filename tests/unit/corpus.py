"""Two sets of configuration files and error reports, with the same folders.

The samples are written for these tests. The corpus holds other people's public files, so it is not
in the repository; NODEMEND_TEST_CORPUS names its folder.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path

_HERE = Path(__file__).resolve().parent
_BESIDE_THE_CHECKOUT = _HERE.parents[2] / "shared" / "corpus"


@dataclass(frozen=True)
class KubeletService:
    """A unit and its drop-ins from the folder `kubelet`, and what is expected of them."""

    units: list[str]
    flags: list[str]
    # The environment file that takes a new flag, or None if our own drop-in does.
    env_path: str | None = None
    # That file's text is in the folder `kubelet`, or is given here; otherwise it is missing.
    env_name: str | None = None
    env_text: str | None = None


@dataclass(frozen=True)
class FileSet:
    root: Path
    config_with_mirrors: str
    kubelet_services: list[KubeletService]

    def paths(self, *patterns):
        """Return the files that match. Each pattern must match, so that no check is idle."""
        paths = []
        for pattern in patterns:
            matches = sorted(path for path in self.root.glob(pattern) if path.is_file())
            assert matches, f"{self.root} has no {pattern}"
            paths += matches
        return paths

    def text(self, name):
        return (self.root / name).read_text()

    def reported_errors(self):
        """Return the cause and the error text of each report that has an error text."""
        reports = [json.loads(line) for line in self.text("reports.jsonl").splitlines()]
        errors = [(report["cause"], report["symptom"]) for report in reports if report["symptom"]]
        assert errors
        return errors


_SAMPLE_KUBEADM_FLAGS = ["kubeconfig", "cert-dir", "config"]
SAMPLES = FileSet(
    root=_HERE / "samples",
    config_with_mirrors="containerd/v2-dump-with-mirrors.toml",
    kubelet_services=[
        KubeletService(["packaged.service"], []),
        KubeletService(
            ["packaged.service", "kubeadm.conf"],
            _SAMPLE_KUBEADM_FLAGS,
            env_path="/etc/default/kubelet",
            env_name="empty.env",
        ),
        KubeletService(
            ["packaged.service", "kubeadm.conf", "preparation.conf"],
            [*_SAMPLE_KUBEADM_FLAGS, "node-ip"],
            env_path="/etc/default/kubelet",
            env_name="one-flag.env",
        ),
        KubeletService(
            ["packaged.service", "kubeadm-with-preparation.conf"],
            _SAMPLE_KUBEADM_FLAGS,
            env_path="/etc/default/kubelet",
        ),
        KubeletService(
            ["one-variable.service"],
            ["a"],
            env_path="/etc/cloud-node/environment",
            env_text="CLOUD_KUBELET_ARGS=--a",
        ),
        KubeletService(
            ["flags-and-variables.service"],
            ["register-node", "provider-id", "v", "a"],
            env_path="/etc/cloud-node/kubelet",
            env_text="KUBELET_FLAGS=--a",
        ),
        KubeletService(["by-hand.service"], ["kubeconfig", "max-pods", "v"]),
    ],
)

_CORPUS_KUBEADM_UNITS = ["01-upstream-kubelet.service", "02-upstream-10-kubeadm.conf"]
_CORPUS_KUBEADM_FLAGS = ["bootstrap-kubeconfig", "kubeconfig", "config"]
CORPUS = FileSet(
    root=Path(os.environ.get("NODEMEND_TEST_CORPUS", _BESIDE_THE_CHECKOUT)),
    config_with_mirrors="containerd/31-v2-dump-many-mirrors.toml",
    kubelet_services=[
        KubeletService(["01-upstream-kubelet.service"], []),
        KubeletService(
            _CORPUS_KUBEADM_UNITS,
            _CORPUS_KUBEADM_FLAGS,
            env_path="/etc/sysconfig/kubelet",
            env_name="03-upstream-empty-extra-args.env",
        ),
        KubeletService(
            [*_CORPUS_KUBEADM_UNITS, "05-kind-11-kind.conf"],
            [*_CORPUS_KUBEADM_FLAGS, "runtime-cgroups"],
            env_path="/etc/sysconfig/kubelet",
            env_name="04-kind-default-kubelet.env",
        ),
        KubeletService(
            ["01-upstream-kubelet.service", "16-flatcar-10-kubeadm.conf"],
            _CORPUS_KUBEADM_FLAGS,
            env_path="/etc/sysconfig/kubelet",
        ),
        KubeletService(
            ["07-eks-al2023.service"],
            ["a"],
            env_path="/etc/eks/kubelet/environment",
            env_text="NODEADM_KUBELET_ARGS=--a",
        ),
        KubeletService(
            ["08-aks.service"],
            ["enable-server", "node-labels", "v", "volume-plugin-dir", "a"],
            env_path="/etc/default/kubelet",
            env_text="KUBELET_FLAGS=--a",
        ),
        KubeletService(["09-hard-way.service"], ["config", "kubeconfig", "v"]),
    ],
)
