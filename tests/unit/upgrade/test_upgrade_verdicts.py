"""Each node's verdict: when there is none, how it is told, and how `mend` takes it."""

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import Refusal
from ansible_collections.nodemend.k8s.plugins.plugin_utils._report.html import render
from ansible_collections.nodemend.k8s.plugins.plugin_utils._report.report import statistics
from ansible_collections.nodemend.k8s.plugins.plugin_utils._report.upgrade_lines import (
    upgrade_lines,
)

from tests.unit.diagnosis.support import CONFIG
from tests.unit.diagnosis.support import node as any_node
from tests.unit.mending.support import diagnosis_of, messages, run_mend
from tests.unit.planning.fake_node import daemon
from tests.unit.planning.runtimes import NODES
from tests.unit.upgrade.support import containerd, faults, judged, verdict, with_kubelet

TO = "containerd=2.1"
MARKED = "\ufeffversion = 2\n"


@pytest.mark.parametrize(
    ("node", "to", "reason"),
    [
        (containerd(version="2.1.4"), TO, "has containerd 2.1 already"),
        (containerd(version="2.2.4"), TO, "downgrade"),
        (containerd(), "containerd=3.0", "only up to 2.3"),
        (containerd(), "kubelet=1.35", "runs no kubelet"),
        (containerd(state={"ready": False}), TO, "does not work now"),
        (with_kubelet("1.35.0", runtime="2.2.4"), "kubelet=1.36", "only up to 1.35"),
        (NODES["k3s"](), TO, "k3s brings its own containerd"),
        (NODES["microk8s"](), "kubelet=1.35", "microk8s brings its own kubelet"),
        (any_node(daemon("crio", "1.30.0")), TO, "runs no containerd"),
        (any_node(), TO, "runs no containerd"),
        (
            any_node(
                daemon("docker", "26.1.5"),
                daemon("containerd", "1.7.24", ready=False),
                files={CONFIG: 'disabled_plugins = ["cri"]\n'},
            ),
            TO,
            "works for Docker",
        ),
    ],
)
def test_a_node_that_is_not_judged_is_told_why(node, to, reason):
    entry = judged(node, to)

    assert (verdict(entry), faults(entry)) == ("not_judged", [])
    assert reason in entry["upgrade"]["reason"]


def test_what_is_known_to_break_counts_for_a_version_past_the_known_ones():
    assert verdict(judged(containerd(MARKED), "containerd=3.0")) == "will_break"


def test_a_program_that_is_there_already_leaves_the_verdict_to_the_other():
    entry = judged(with_kubelet("1.34.1", runtime="2.1.4"), f"{TO},kubelet=1.35")

    assert verdict(entry) == "ready"
    assert "already" in entry["upgrade"]["reason"]


def test_a_node_that_starts_no_pod_now_is_not_called_ready():
    node = with_kubelet("1.33.1", config="cgroupDriver: systemd\n")

    assert "even now" in judged(node, "kubelet=1.34")["upgrade"]["reason"]


def test_a_file_that_cannot_be_read_is_no_reason_to_be_ready():
    assert verdict(judged(containerd("#" * 2**21), TO)) == "not_judged"


def test_the_summary_and_the_page_give_every_node_its_verdict():
    nodes = {"a": containerd(), "b": containerd(MARKED), "c": containerd(version="2.1.4")}
    report = diagnosis_of(nodes, upgrade_to=TO)
    page = render(report)
    report["nodes"]["d"] = {"status": "unreachable"}

    *lines, caveat = upgrade_lines(report["nodes"])

    assert lines == [
        "Upgrade to containerd 2.1:",
        "  1 node: will break: b",
        "  1 node: not judged: c. The node has containerd 2.1 already.",
        "  1 node: ready: a",
        "  1 node: not judged: d. The run did not get that far there.",
    ]
    assert "model" in caveat
    assert "Upgrade to containerd=2.1: will break" in page
    assert upgrade_lines(diagnosis_of(nodes)["nodes"]) == []


@pytest.mark.parametrize("passed_on", [dict, statistics])
def test_mend_judges_the_same_upgrade_again(passed_on):
    node = containerd(MARKED)
    report = passed_on(diagnosis_of({"a": node}, upgrade_to=TO))

    first, second = run_mend(node, report), run_mend(node, report)

    assert messages(first, "mended")[0].startswith("Mended: [upgrade] With containerd 2.1")
    assert (second["status"], verdict(second)) == ("ok", "ready")
    assert messages(second, "mended")[0].startswith("No longer found")


def test_mend_applies_no_remedy_for_another_version_than_was_judged():
    node = containerd(MARKED)
    report = diagnosis_of({"a": node}, upgrade_to=TO)
    [fault] = faults(report["nodes"]["a"])
    fault["remedy"]["variables"]["repairs"]["containerd.service"]["for_version"] = "2.3"

    assert run_mend(node, report)["files"] == []


def test_mend_calls_nothing_gone_that_it_has_not_judged_again():
    node = containerd(MARKED)
    report = diagnosis_of({"a": node}, upgrade_to=TO)
    del report["nodes"]["a"]["upgrade"]

    result = run_mend(node, report)

    assert (result["files"], result["mended"], result["left_to_do"]) == ([], [], ["upgrade"])


@pytest.mark.parametrize("forged", ["containerd=2.1;id", "{{ 7 * 7 }}", ["a"], "x" * 999])
def test_mend_refuses_forged_versions(forged):
    node = containerd(MARKED)
    report = diagnosis_of({"a": node}, upgrade_to=TO)
    report["nodes"]["a"]["upgrade"]["to"] = forged

    with pytest.raises(Refusal, match="Diagnose again"):
        run_mend(node, report)
