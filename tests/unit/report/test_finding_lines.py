from dataclasses import replace

from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.catalogue import Code
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import Finding
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.fixes import RunPlaybook
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.node_result import (
    NodeResult,
    PodStart,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._report import html
from ansible_collections.nodemend.k8s.plugins.plugin_utils._report.diffs import (
    with_brief_certificates,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._report.report import build
from ansible_collections.nodemend.k8s.plugins.plugin_utils._report.summary import summary

from tests.unit.planning.routes import CA, NEW_CA
from tests.unit.report.test_summary import COMMANDS, lines, report

NOTE = Finding(Code.PAUSE_IMAGE, "note", "It is not pinned.")


def node(*findings, **fields):
    return NodeResult("id", "ok", list(findings), **fields)


def http(message, **variables):
    fix = RunPlaybook("fix_insecure_registry", {"registry": "r.test", **variables})
    return Finding(Code.HTTP_REGISTRY, "error", message, fix)


def test_what_one_command_mends_is_one_block_on_and_across_nodes():
    ignored = replace(http("Docker's file is not read."), code=Code.IGNORED_CONFIG)
    nodes = {
        "a": node(NOTE, replace(ignored, severity="warning"), http("Plain.", image="r.test/a")),
        "b": node(http("Plain.", image="r.test/b")),
        "c": node(http("Plain, too.")),
    }

    assert lines("diagnose", nodes)[3:] == [
        "ERROR [http-registry] 3 nodes: Plain. (on a, b)",
        "  nodes:    a, b, c",
        "  also:     ERROR [http-registry] Plain, too. (on c)",
        "  also:     WARNING [ignored-config] Docker's file is not read. (on a)",
        "  fix:      ansible-playbook -i inventory playbooks/fix_insecure_registry.yml "
        "--limit a,b,c -e nodemend_registry=r.test -e nodemend_image=r.test/a",
        "",
        "1 note, which -v shows: pause-image.",
    ]
    assert len(report("diagnose", nodes)["causes"]) == 5


def test_consent_for_one_node_is_not_given_to_another():
    nodes = {"a": node(http("Plain.", allow_disruption=True)), "b": node(http("Plain."))}
    with_consent, without = [line for line in lines("diagnose", nodes) if "fix:" in line]
    assert "--limit a " in with_consent
    assert without.endswith("--limit b -e nodemend_registry=r.test")


def test_a_healthy_node_takes_few_lines_and_says_what_was_not_checked():
    notes = [replace(NOTE, message=f"Note {number}.") for number in range(20)]
    notes += [Finding(Code.PULL_WORKS, "note", f"It pulls {name}.") for name in "abcdefg"]
    notes.append(Finding(Code.NOT_CHECKED, "note", "Some were left out.", evidence="drift"))
    nodes = {"a": node(*notes)}

    assert lines("diagnose", nodes)[3:] == [
        "NOTE [pull-works] 1 node: It pulls a. It pulls b. It pulls c. It pulls d. It pulls e. "
        "And 2 more; -v shows them.",
        "NOTE [not-checked] 1 node: Some were left out. [drift]",
        "20 notes, which -v shows: pause-image (20).",
    ]
    verbose = summary(build("diagnose", "id", False, nodes, COMMANDS), COMMANDS, verbose=True)
    assert all(note.message in verbose for note in notes)


def test_a_note_that_fails_the_node_is_shown():
    nodes = {"a": node(NOTE, returned={"over_threshold": True})}
    assert "NOTE [pause-image] 1 node: It is not pinned." in lines("diagnose", nodes)


def test_the_pod_trial_is_in_the_summary_and_both_reports():
    changed = NodeResult("id", "changed", actions=["restart containerd.service"], proof="pulled")
    nodes = {
        "a": replace(changed, pods_start=PodStart(True)),
        "b": node(pods_start=PodStart(False, "No <runc>.")),
    }
    document = report("apply", nodes)

    assert lines("apply", nodes)[1:3] == [
        "  1 node: changed (restart containerd.service), proven by a pull, pods start: a",
        "  1 node: unchanged: b",
    ]
    assert [entry["pods_start"] for entry in document["nodes"].values()] == [True, False]
    assert "Pods do not start</span> No &lt;runc&gt;." in html.render(document)


def test_a_diff_tells_certificates_apart_in_one_line_each():
    diff = {"before_header": "", "after_header": "", "before": CA, "after": CA + NEW_CA}
    brief = with_brief_certificates(diff)
    kept, added = brief["after"].splitlines()
    assert brief["before"] == f"{kept}\n"
    assert added != kept
    assert "SHA-256" in added
