"""What someone on call reads of a node that has no fault."""

import pytest

from lab import each
from molecule.verdicts.tests.support import faults, sandboxes

# The others have no pause image: no kubelet uses them.
WITH_PODS = {"containerd14", "containerd16", "containerd21", "docker20", "shim"}
WITH_PODS |= {"microk8s", "k3s", "rke2"}


def test_the_trial_passes_wherever_there_is_a_pause_image_and_leaves_nothing(lab, fleet):
    real = [node for node in fleet.values() if node.name != "crio"]
    before = each(real, lambda node: (sandboxes(node), node.images()))

    run = lab.playbook("playbooks/diagnose.yml", fleet)

    results = run.report["nodes"]
    assert {name for name in fleet if results[name]["pods_start"]} == WITH_PODS
    for name in fleet.keys() - WITH_PODS:
        assert results[name]["pods_start"] is None
        assert "pause image" in results[name]["pods_start_reason"]
    assert each(real, lambda node: (sandboxes(node), node.images())) == before


@pytest.fixture(scope="module")
def runs(lab, fleet):
    return each(fleet, lambda node: lab.playbook("playbooks/diagnose.yml", node, quiet=True))


def test_it_has_no_warning_and_its_summary_fits_in_ten_lines(fleet_node, runs):
    run = runs[fleet_node.name]
    summary = run.output[run.output.index("nodemend diagnose: ") : run.output.index("Reports: ")]

    assert faults(run.report["nodes"][fleet_node.name]) == [], summary
    assert "no fault found" in summary
    assert len(summary.strip().splitlines()) <= 10, summary
