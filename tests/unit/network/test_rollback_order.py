"""Changes to one firewall are undone newest first. The journal's listing is the node's own."""

import json

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction import journal
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.undo.rollback import Rollback

from tests.unit.network.support import PODS, UFW, filtered, firewalld, mend, node
from tests.unit.planning.fake_node import error_of

TRUSTED = ["firewall-cmd", "--zone=trusted"]
FIRST_RELEASE = {
    "type": "command",
    "run": [*TRUSTED, f"--add-source={PODS}"],
    "undo": [*TRUSTED, f"--remove-source={PODS}"],
}
REFRESH = {"type": "command", "run": ["update-ca-certificates"], "undo": ["update-ca-certificates"]}


def commands_of(target):
    mend(target)
    return [step for step in target.work["steps"] if step["type"] == "command"]


COMMANDS = {
    "firewalld": commands_of(node(firewalld())),
    "ufw": commands_of(filtered(*UFW)),
    "iptables": commands_of(filtered(":FORWARD DROP [0:0]")),
}


@pytest.fixture(autouse=True)
def changes(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "ROOT", str(tmp_path))
    (tmp_path / "changes").mkdir()


def record(change, steps, **more):
    entry = {"change": change, "time": 0, "summary": "", "registries": [], "left_alone": [], **more}
    journal.begin({**entry, "steps": steps, "activations": [], "undo_activations": []})
    journal.commit()


def roll_back(change):
    target = node()
    target.answers["changes"] = lambda question: json.loads(
        json.dumps(journal.changes(question["change"]))
    )
    result = target.run(Rollback(change))
    if result["status"] == "changed":
        record(f"undo-{change}", target.work["steps"], undoes=target.work["record"]["undoes"])
    return result


@pytest.mark.parametrize("firewall", COMMANDS)
def test_later_changes_to_the_same_firewall_go_first(firewall):
    for change in ("n1", "n2", "n3"):
        record(change, COMMANDS[firewall])

    refusal = error_of(roll_back("n1"))

    assert f"{firewall} has been changed since" in refusal
    assert "Roll back n3, then n2 first." in refusal
    assert [roll_back(change)["status"] for change in ("n3", "n2", "n1")] == ["changed"] * 3


@pytest.mark.parametrize("firewall", COMMANDS)
def test_undos_are_undone_in_order_too(firewall):
    for change in ("n1", "n2"):
        record(change, COMMANDS[firewall])
    roll_back("n2")
    roll_back("n1")

    assert "Roll back undo-n1 first." in error_of(roll_back("undo-n2"))


def test_an_entry_of_the_first_release_takes_its_turn():
    record("old", [FIRST_RELEASE])
    record("new", COMMANDS["firewalld"])

    assert "Roll back new first." in error_of(roll_back("old"))
    roll_back("new")
    assert roll_back("old")["actions"] == [" ".join(FIRST_RELEASE["undo"])]


@pytest.mark.parametrize(
    ("earlier", "later"), [([REFRESH], [REFRESH]), (COMMANDS["ufw"], COMMANDS["firewalld"])]
)
def test_other_commands_are_undone_in_any_order(earlier, later):
    record("n1", earlier)
    record("n2", later)

    assert roll_back("n1")["status"] == "changed"
