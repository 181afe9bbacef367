from ansible_collections.nodemend.k8s.plugins.plugin_utils._findings import Finding
from ansible_collections.nodemend.k8s.plugins.plugin_utils._flow.results import refused
from ansible_collections.nodemend.k8s.plugins.plugin_utils._report.report import build
from ansible_collections.nodemend.k8s.plugins.plugin_utils._report.summary import summary


def node(status, *severities, evidence=""):
    return refused("id", status, [Finding("dns", each, f"Some {each}.", evidence=evidence) for each in severities])


def lines(playbook, nodes):
    def unchanged(text, _nodes):
        return text

    return summary(build(playbook, "id", False, nodes, unchanged), unchanged).splitlines()


def test_a_diagnosis_counts_nodes_by_their_gravest_finding():
    nodes = {"a": node("ok", "note"), "b": node("ok", "warning"), "c": node("ok", "note", "error")}

    assert lines("diagnose", nodes | {"d": node("unreachable")})[1:5] == [
        "  1 node: unreachable: d",
        "  1 node: with errors: c",
        "  1 node: with warnings: b",
        "  1 node: no fault found: a",
    ]
    assert lines("apply", nodes)[1] == "  3 nodes: unchanged: a, b, c"


def test_one_cause_on_many_nodes_is_told_once_and_cannot_steer_the_terminal():
    nodes = {f"n{number}": node("refused", "error", evidence="a\x1b[2Jb") for number in range(37)}

    assert lines("apply", nodes)[3:] == [
        "ERROR [dns] 37 nodes: Some error.",
        "  nodes:    n0, n1, n2, n3, n4 and 32 more",
        "  evidence: (n0) a [2Jb",
    ]
