"""What a run prints, for someone who reads only its end."""

import re

import pytest

from tests.unit.planning.routes import CA
from tests.unit.rollout.support import BROKEN, PLAYBOOK, ROLE, node, play, run

DIAGNOSE = "playbooks/diagnose.yml"
DIAGNOSE_ROLE = play(roles=["nodemend.k8s.diagnose"])


@pytest.mark.parametrize("playbook", [PLAYBOOK, play(ROLE)], ids=["playbook", "role"])
def test_a_failed_run_ends_with_the_summary_and_quotes_no_source(tmp_path, playbook):
    hosts = {"broken": BROKEN, "down": node(observe="is down")}

    done = run(tmp_path, playbook, hosts)

    ansibles, _, end = done.output.partition("PLAY RECAP")
    assert done.rc != 0
    assert re.search(r"broken +:.*failed=1.*\ndown +:.*unreachable=1", end)
    assert "ERROR [docker-config] 1 node" in end
    assert not re.search(r'Origin:|\.yml:\d|"findings"|docker-config', ansibles)


@pytest.mark.parametrize("playbook", [DIAGNOSE, DIAGNOSE_ROLE], ids=["playbook", "role"])
def test_a_warning_is_accepted_for_each_host_and_an_error_never(tmp_path, playbook):
    hosts = {
        "accepts": {"nodemend_ignore": ["drift", "pause-image"]},
        "strict": {},
        "broken": BROKEN | {"nodemend_ignore": "drift, docker-config"},
        "typo": {"nodemend_ignore": "drfit"},
    }

    done = run(tmp_path, playbook, hosts, fail_on="warning")

    assert re.findall(r"(?m)^(\w+) +:.*failed=1", done.output) == ["broken", "strict", "typo"]
    assert "no fault found: accepts" in done.output
    assert re.findall(r"\[drift\].*\n  nodes: +(.*)", done.output) == ["strict"]
    assert "accepted by nodemend_ignore" in done.output
    assert "Did you mean drift?" in done.output
    findings = done.report["nodes"]["accepts"]["findings"]
    assert [each["accepted"] for each in findings if each["code"] == "drift"] == [True]
    assert not re.search(r"(PLAY|TASK) \[.*(Change|Apply)", done.output)


def test_an_error_file_is_never_a_template(tmp_path):
    text = 'Failed to pull image "a.test/app:1": x509: certificate has expired {{ 6 * 7 }} {% if'
    (tmp_path / "error.txt").write_text(text, encoding="utf-16")

    done = run(tmp_path, DIAGNOSE_ROLE, {"a": {}}, error_file="error.txt")

    assert done.rc == 0
    assert [pull["image"] for pull in done.report["nodes"]["a"]["pulls"]] == ["a.test/app:1"]


def test_a_diff_has_no_pem(tmp_path):
    registries = [{"name": "a.test", "ca": CA}]
    done = run(tmp_path, PLAYBOOK, {"a": {}, "b": {}}, "--check", "--diff", registries=registries)
    assert (done.output.count("+(certificate "), "BEGIN" in done.output) == (2, False)
