"""A fix that runs a playbook is worded for the run; a sentence is left as it is."""

import json
from pathlib import Path

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.catalogue import Code
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import Finding
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.fixes import RunPlaybook
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.node_result import NodeResult
from ansible_collections.nodemend.k8s.plugins.plugin_utils._flow.masking import scrubbed
from ansible_collections.nodemend.k8s.plugins.plugin_utils._report.commands import Commands
from ansible_collections.nodemend.k8s.plugins.plugin_utils._report.html import render
from ansible_collections.nodemend.k8s.plugins.plugin_utils._report.report import build, write

FLEET = [f"n{number}" for number in range(30)]
COMMANDS = Commands(["hosts.ini"], None, FLEET, Path("unused"))
DIAGNOSE = "ansible-playbook -i hosts.ini nodemend.k8s.diagnose"


def result(fix):
    return NodeResult("id", "ok", [Finding(Code.DNS, "error", "It failed.", fix)])


def report(fix, nodes):
    return build("diagnose", "id", False, dict.fromkeys(nodes, result(fix)), COMMANDS)


def test_a_command_is_limited_to_the_nodes_of_its_cause_or_to_its_one_node():
    document = report(RunPlaybook("diagnose", {"image": "a.test/b"}), ["n1", "n2"]).document
    variable = "-e nodemend_image=a.test/b"

    assert document["causes"][0]["fix"] == f"{DIAGNOSE} --limit n1,n2 {variable}"
    assert document["nodes"]["n2"]["findings"][0]["fix"] == f"{DIAGNOSE} --limit n2 {variable}"


def test_a_command_for_the_whole_of_a_large_fleet_has_no_limit():
    assert report(RunPlaybook("diagnose"), FLEET).document["causes"][0]["fix"] == DIAGNOSE


def test_a_sentence_that_looks_like_a_command_is_left_alone():
    sentence = str(RunPlaybook("diagnose"))
    assert report(sentence, ["n1"]).document["causes"][0]["fix"] == sentence


@pytest.mark.parametrize(
    ("fix", "is_set_as_command"),
    [
        (RunPlaybook("diagnose"), True),
        (RunPlaybook("diagnose", lead_in="Then run:"), False),
        ("ansible-playbook is not installed.", False),
    ],
)
def test_the_page_sets_only_a_bare_command_for_copying(tmp_path, fix, is_set_as_command):
    write(report(fix, ["n1"]), tmp_path)
    assert ('<pre class="command"' in (tmp_path / "report.html").read_text()) == is_set_as_command


def test_a_stored_report_can_be_rendered(tmp_path):
    write(report(RunPlaybook("diagnose"), ["n1"]), tmp_path)
    assert f"{DIAGNOSE} --limit n1" in render(json.loads((tmp_path / "report.json").read_text()))


URL = "https://bob:Hidden-Otter@a.test"


@pytest.mark.parametrize(
    "fix",
    [
        f"Try {URL} again.",
        RunPlaybook("fix_ca_trust", {"ca_endpoints": URL}),
        RunPlaybook("fix_ca_trust", {"ca_endpoints": [URL]}),
        RunPlaybook("apply", {"registries": [{"mirrors": (URL,)}]}),
        RunPlaybook("apply", lead_in=f"For {URL}:"),
    ],
)
def test_a_fix_loses_the_login_of_a_url(fix):
    [finding] = scrubbed(result(fix), []).findings
    assert "Hidden-Otter" not in str(finding.fix)
    assert "https://********@a.test" in str(finding.fix)
