"""Whatever happens to a host, it is in the report, and a failure fails the run."""

import base64
import json
import re
from pathlib import Path

import pytest

from tests.unit.rollout.support import BROKEN, MODULE, PLAYBOOK, ROLE, ROOT, node, play, run

NAMES = [
    "edge 1",
    "aws:i-0abc",
    "a,b",
    "!not",
    "&and",
    "~tilde",
    "w*",
    "n;id",
    "edge",
    "@at",
    "it's",
    "-x",
    "w1",
]
FAULTS = {
    "untemplated": ({"ansible_host": "{{ not_defined }}"}, "refused", "bad-input"),
    "bad-syntax": ({"ansible_user": "{{ oops"}, "refused", "bad-input"),
    "planner": (node(planner="raises"), "refused", "internal-error"),
    "applier": (node(apply="raises"), "failed", "internal-error"),
    "conclusion": (node(conclusion="raises"), "failed", "internal-error"),
    "killed": (node(apply="module is killed"), "failed", "module-failed"),
}
SHOW = {
    "ansible.builtin.debug": {
        "msg": "RESULT {{ inventory_hostname }} {{ nodemend_result | to_json | b64encode }}"
    }
}


def shown_results(done):
    return {
        name: json.loads(base64.b64decode(text))
        for name, text in re.findall(r'RESULT (\S+) (\S+)"', done.output)
    }


def test_any_inventory_name_is_changed_and_can_be_pasted_as_a_limit(tmp_path):
    hosts = {name: {} for name in NAMES} | {"broken": BROKEN}
    groups = {"edge": ["broken", "w1"]}

    stopped = run(tmp_path, PLAYBOOK, hosts, groups=groups)
    assert (stopped.rc, stopped.touched) == (2, [])
    assert stopped.statuses == dict.fromkeys(NAMES, "not_attempted") | {"broken": "refused"}

    resumed = run(tmp_path, PLAYBOOK, hosts, *stopped.limit, groups=groups)
    assert (resumed.rc, resumed.statuses) == (0, dict.fromkeys(NAMES, "changed"))
    assert resumed.touched[0] == "edge 1"


@pytest.mark.parametrize("playbook", [PLAYBOOK, play(ROLE)], ids=["playbook", "role"])
def test_every_kind_of_lost_host_is_reported_and_fails(tmp_path, playbook):
    hosts = {name: variables for name, (variables, _status, _code) in FAULTS.items()} | {"good": {}}

    done = run(tmp_path, playbook, hosts, max_failures=99)

    assert done.statuses == {name: status for name, (_, status, _code) in FAULTS.items()} | {
        "good": "changed"
    }
    assert done.artifact["counts"] == done.report["counts"]
    for name, (_variables, status, code) in FAULTS.items():
        assert code in done.codes(name)
        assert ("outcome is not known" in json.dumps(done.report["nodes"][name])) == (
            status == "failed"
        )
        assert re.search(rf"(?m)^{name} +:.*failed=1", done.output)
    assert done.rc == 2


@pytest.mark.parametrize("fault", ["untemplated", "planner", "applier"])
def test_a_lost_host_counts_as_a_failure(tmp_path, fault):
    done = run(tmp_path, PLAYBOOK, {"lost": FAULTS[fault][0], "good": {}})
    assert (done.rc, done.statuses["good"], "good" in done.touched) == (2, "not_attempted", False)


def test_a_fleet_whose_shared_variable_is_broken_still_gets_its_report(tmp_path):
    done = run(tmp_path, PLAYBOOK, {"a": {}, "b": {}}, shared={"ansible_host": "{{ address }}"})
    assert (done.rc, done.artifact["counts"]) == (2, {"refused": 2})


def test_a_node_that_goes_silent_is_given_up_on_and_counts_but_one_that_is_down_does_not(tmp_path):
    hosts = {"down": node(observe="is down"), "silent": node(observe="freezes"), "good": {}}

    done = run(tmp_path, PLAYBOOK, hosts, timeout=1)

    assert done.statuses == {
        "down": "unreachable",
        "silent": "unreachable",
        "good": "not_attempted",
    }
    [frozen] = done.events
    assert not Path(f"/proc/{frozen['pid']}/exe").exists()
    assert run(tmp_path, PLAYBOOK, hosts, "--limit=down,good").statuses == {
        "down": "unreachable",
        "good": "changed",
    }


@pytest.mark.parametrize("fault", ["dies", "SIGINT"])
def test_a_run_that_ansible_cuts_short_is_still_reported(tmp_path, fault):
    done = run(tmp_path, PLAYBOOK, {"first": {}, "lost": node(apply=fault), "last": {}}, serial="1")
    assert done.statuses == {"first": "changed", "lost": "failed", "last": "not_attempted"}
    assert (done.rc != 0, done.limit) == (True, ["--limit", "last"])


@pytest.mark.parametrize("strategy", ["linear", "free"])
def test_a_killed_worker_whose_place_is_taken_does_not_hang_the_run(tmp_path, strategy):
    hosts = {"lost": node(planner="dies"), "next": {}}

    done = run(tmp_path, play(ROLE, strategy=strategy), hosts, "--forks=1")

    assert done.rc != 0
    assert (done.statuses["lost"], done.codes("lost")) == ("refused", ["internal-error"])


def test_a_role_fails_the_host_that_it_did_not_attempt_and_rescue_gets_whole_results(tmp_path):
    after = {"ansible.builtin.debug": {"msg": "carried on"}}
    tasks = {"block": [ROLE, after], "rescue": [SHOW | {"delegate_to": "localhost"}]}

    done = run(
        tmp_path,
        play(tasks),
        {"broken": BROKEN, "untemplated": FAULTS["untemplated"][0], "next": {}},
    )

    found = shown_results(done)
    statuses = {name: result["status"] for name, result in found.items()}
    assert statuses == {"broken": "refused", "untemplated": "refused", "next": "not_attempted"}
    for result in found.values():
        assert (result["changed"], result["change"], bool(result["findings"])) == (
            False,
            done.report["change"],
            True,
        )
    assert "carried on" not in done.output


def test_two_roles_in_a_strict_play_each_do_their_own_work(tmp_path):
    playbook = play(roles=["nodemend.k8s.registries", "nodemend.k8s.node"], any_errors_fatal=True)
    hosts = {"a": {}, "untemplated": FAULTS["untemplated"][0]}

    assert run(tmp_path, playbook, hosts).statuses == {
        "a": "not_attempted",
        "untemplated": "refused",
    }

    done = run(tmp_path, playbook, hosts, "--limit=a")
    assert re.findall(r"nodemend (\w+): 1 node", done.output) == ["registries", "apply"]


def test_a_roles_result_says_whether_the_node_changed(tmp_path):
    for changed, status in ((True, "changed"), (False, "ok")):
        result = shown_results(run(tmp_path, play(ROLE, SHOW), {"a": {}}))["a"]
        assert (result["changed"], result["status"]) == (changed, status)


def test_a_module_that_meets_a_bug_fails_with_a_whole_result(tmp_path):
    hosts = {name: FAULTS[name][0] for name in ("planner", "applier")} | {"good": {}}
    found = shown_results(run(tmp_path, play(MODULE | {"ignore_errors": True}, SHOW), hosts))
    assert {name: (result["status"], result["failed"]) for name, result in found.items()} == {
        "planner": ("refused", True),
        "applier": ("failed", True),
        "good": ("changed", False),
    }


def test_a_role_that_the_first_host_skips_still_fails_the_others(tmp_path):
    done = run(
        tmp_path,
        play(ROLE | {"when": "inventory_hostname != 'skips'"}),
        {"skips": {}, "broken": BROKEN},
    )
    assert (done.rc, done.statuses) == (2, {"broken": "refused"})


INCLUDED = {"ansible.builtin.include_role": {"name": "nodemend.k8s.registries"}}


@pytest.mark.parametrize(
    "playbook",
    [play(ROLE, serial=1), play(INCLUDED, serial=2), play(ROLE, strategy="free")],
    ids=["serial", "included", "free"],
)
def test_a_roles_report_holds_the_whole_run(tmp_path, playbook):
    done = run(tmp_path, playbook, {"a": {}, "b": node(seconds=0.5), "c": {}})
    assert (done.rc, done.statuses, done.artifact["counts"]) == (
        0,
        dict.fromkeys("abc", "changed"),
        {"changed": 3},
    )


def test_the_batches_that_ansible_drops_after_a_failure_are_reported(tmp_path):
    done = run(tmp_path, play(ROLE, serial=1), {"a": {}, "b": node(apply="restored"), "c": {}})
    assert (done.rc, done.statuses) == (2, {"a": "changed", "b": "restored", "c": "not_attempted"})


@pytest.mark.parametrize("playbook", [PLAYBOOK, play(ROLE)], ids=["playbook", "role"])
def test_a_machine_with_two_names_is_changed_once(tmp_path, playbook):
    done = run(tmp_path, playbook, {"name": node(machine="one"), "alias": node(machine="one")})
    assert (done.rc, len(done.touched), done.report["counts"]) == (0, 1, {"changed": 1, "ok": 1})
    assert "same-node" in done.codes("name") + done.codes("alias")


def test_a_change_that_failed_is_not_tried_again_under_the_other_name(tmp_path):
    done = run(
        tmp_path,
        play(MODULE),
        dict.fromkeys(("name", "alias"), node(machine="one", apply="restored")),
    )
    assert (done.rc, len(done.touched)) == (2, 1)


def test_a_playbook_with_no_hosts_does_not_report_the_one_before_it(tmp_path):
    fix = {"ansible.builtin.import_playbook": str(ROOT / PLAYBOOK)}
    done = run(tmp_path, [fix, fix | {"vars": {"nodemend_hosts": "nobody"}}], {"a": {}})
    assert (done.rc, done.touched, "No host matched" in done.output) == (2, ["a"], True)
