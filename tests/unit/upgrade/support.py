"""In-memory nodes that are asked about an upgrade."""

from tests.unit.diagnosis import support as diagnosis
from tests.unit.diagnosis.support import CONFIG
from tests.unit.mending.support import diagnosis_of, run_mend
from tests.unit.planning import kubelets
from tests.unit.planning.fake_node import daemon, stored_image

CGROUP_V2 = {"/sys/fs/cgroup/cgroup.controllers": "cpu memory\n"}
ENDPOINT = "--container-runtime-endpoint=unix:///run/containerd/containerd.sock"


def containerd(config="version = 2\n", files=None, version="1.7.24", **answers):
    return diagnosis.containerd(config, files, version, **{"copy": stored_image(), **answers})


def with_kubelet(version, *flags, config="", runtime="1.7.24", files=CGROUP_V2):
    kubelet = kubelets.kubelet(version, f"--config={kubelets.CONFIG}", ENDPOINT, *flags)
    files = {CONFIG: "version = 2\n", kubelets.CONFIG: kubelets.HEADER + config, **files}
    return diagnosis.node(daemon("containerd", runtime), kubelet, files=files, copy=stored_image())


def judged(node, to):
    """Return the node's entry in report.json."""
    entry = diagnosis_of({"a": node}, upgrade_to=to)["nodes"]["a"]
    assert entry["status"] == "ok", entry
    assert "three looks" not in str(entry), entry
    return entry


def verdict(entry):
    return entry["upgrade"]["verdict"]


def faults(entry, severity="error"):
    findings = entry["findings"]
    return [each for each in findings if (each["code"], each["severity"]) == ("upgrade", severity)]


def mended(node, to):
    return run_mend(node, diagnosis_of({"a": node}, upgrade_to=to))
