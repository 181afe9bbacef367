"""What someone on call reads of a node that has no fault."""

import pytest

from lab import each
from molecule.verdicts.tests.support import faults, sandboxes

# The others have no pause image: no kubelet uses them.
WITH_PODS = {"containerd14", "containerd16", "containerd21", "docker20", "shim"}
WITH_PODS |= {"microk8s", "k3s", "rke2"}


def stores(fleet):
    real = [node for node in fleet.values() if node.name != "crio"]
    return each(real, lambda node: (sandboxes(node), node.images()))


@pytest.fixture(scope="module")
def earlier(fleet):
    return stores(fleet)


@pytest.fixture(scope="module")
def run(lab, fleet, earlier):
    return lab.playbook("playbooks/diagnose.yml", fleet)


def test_it_has_no_warning_and_a_pod_starts_if_it_has_a_pause_image(fleet_node, run):
    result = run.report["nodes"][fleet_node.name]

    assert faults(result) == []
    if fleet_node.name in WITH_PODS:
        assert result["pods_start"] is True
    else:
        assert result["pods_start"] is None
        assert "pause image" in result["pods_start_reason"]


def test_the_trial_leaves_nothing(fleet, earlier, run):
    assert stores(fleet) == earlier


def test_the_summary_of_them_all_fits_in_ten_lines(run):
    summary = run.output[run.output.index("nodemend diagnose: ") : run.output.index("Reports: ")]

    assert summary.count("no fault found") == 2, summary
    assert len(summary.strip().splitlines()) <= 10, summary
