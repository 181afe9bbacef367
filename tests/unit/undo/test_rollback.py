"""Planning a rollback from the node's journal."""

import json
from pathlib import Path

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._files import digest, pack
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction import journal
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.containerd_config import (
    ContainerdConfig,
)

from tests.unit.planning.fake_node import codes, daemon, error_of
from tests.unit.undo.journal_node import ATTRIBUTES, Edit, JournalNode

CONFIG = "/etc/containerd/config.toml"
AGENT = "agent.service"
FORMAT_1 = Path(__file__).parent.parent / "module_utils/journal-format-1.json"


def containerd_node(**more):
    return JournalNode(daemon("containerd", "1.7.24"), files={CONFIG: "version = 2\n"}, **more)


def test_files_come_back_last_first_with_their_attributes():
    node = JournalNode(files={"/etc/edited": "old", "/etc/removed": "old"})
    files = dict(node.files)
    node.change("one", Edit({"/etc/edited": "new", "/etc/removed": None, "/etc/made": "new"}))

    result = node.roll_back("one")

    assert node.files == files
    assert result["files"] == ["/etc/made", "/etc/removed", "/etc/edited"]
    assert [step.get("attributes") for step in node.work["steps"]] == [None, ATTRIBUTES, ATTRIBUTES]
    record = node.work["record"]
    assert (record["change"], record["summary"]) == ("undo-one", "undo of one")
    assert record["undoes"] == [1]


def test_commands_are_undone_last_first_and_then_come_the_activations():
    node = JournalNode()
    node.set_service(AGENT)
    node.change("one", Edit({"/etc/a": "1"}, ["x", "y"], activation="hook", restart=[AGENT]))

    result = node.roll_back("one")

    assert result["actions"] == ["drop y", "drop x", "stop hook", f"restart {AGENT}"]
    assert [step["run"] for step in node.work["steps"][1:]] == [["unset", "y"], ["unset", "x"]]


def test_the_entries_of_one_run_are_undone_together_with_one_restart():
    node = containerd_node()
    node.change("one", ContainerdConfig({"oom_score": 1}, []))
    node.change("one", ContainerdConfig({"oom_score": 2}, []))

    result = node.roll_back("one")

    assert node.text(CONFIG) == "version = 2\n"
    assert result["actions"] == ["restart containerd.service"]
    assert node.work["record"]["undoes"] == [1, 2]


def test_the_first_entry_of_a_run_knows_whether_the_service_worked_before():
    node = JournalNode()
    node.set_service(AGENT, "failed")
    node.change("one", Edit({"/etc/a": "1"}, restart=[AGENT]))
    node.set_service(AGENT, "active")
    node.change("one", Edit({"/etc/a": "2"}, restart=[AGENT]))

    node.roll_back("one")

    [restart] = node.work["activations"]
    assert (restart["was_down"], restart["checks"]) == (True, [])


@pytest.mark.parametrize(
    ("state", "actions", "findings"),
    [("active", [f"restart {AGENT}"], ["service-failed"]), ("inactive", [], [])],
)
def test_a_service_that_was_stopped_is_restarted_if_it_runs_now(state, actions, findings):
    node = JournalNode()
    node.set_service(AGENT, "inactive")
    node.change("one", Edit({"/etc/a": "1"}, restart=[AGENT]))
    node.set_service(AGENT, state)

    result = node.roll_back("one")

    assert (result["actions"], codes(result)) == (actions, findings)


def test_a_service_that_has_been_uninstalled_is_passed_over():
    node = JournalNode()
    node.set_service(AGENT)
    node.change("one", Edit({"/etc/a": "1"}, restart=[AGENT]))
    del node.services[AGENT]

    result = node.roll_back("one")

    assert (result["files"], result["actions"]) == (["/etc/a"], [])


def test_a_runtime_takes_up_its_old_file_though_the_change_did_not_restart_it():
    node = containerd_node()
    node.change("one", Edit({CONFIG: "version = 2\noom_score = 1\n"}))

    assert node.roll_back("one")["actions"] == ["restart containerd.service"]


def test_a_file_that_later_changes_wrote_is_refused_and_they_are_named():
    node = JournalNode()
    node.change("one", Edit({"/etc/a": "1"}))
    node.change("two", Edit({"/etc/a": "2"}))
    node.change("elsewhere", Edit({"/etc/b": "1"}))
    node.change("three", Edit({"/etc/a": "3"}))

    refusal = error_of(node.roll_back("one"))

    assert refusal.startswith("file-changed /etc/a has been changed since")
    assert refusal.endswith("Roll back three, then two first.")
    assert node.work is None
    for change in ("three", "two", "one"):
        assert node.roll_back(change)["status"] == "changed"
    assert node.files == {"/etc/b": b"1"}


def test_an_edit_by_hand_is_not_blamed_on_a_change_that_has_been_undone():
    node = JournalNode()
    node.change("one", Edit({"/etc/a": "1"}))
    node.change("two", Edit({"/etc/a": "2"}))
    node.roll_back("two")
    node.files["/etc/a"] = b"by hand"

    assert error_of(node.roll_back("one")).endswith("Undo this change by hand, or that edit first.")
    assert node.text("/etc/a") == "by hand"


def test_a_file_that_is_back_already_does_not_stop_the_rest():
    node = JournalNode(files={"/etc/a": "old"})
    node.change("one", Edit({"/etc/a": "new", "/etc/b": "new"}))
    node.files["/etc/a"] = b"old"

    assert node.roll_back("one")["files"] == ["/etc/b"]


def test_an_undo_of_an_undo_makes_the_change_again():
    node = JournalNode(files={"/etc/a": "old"})
    made = node.change("one", Edit({"/etc/a": "new"}, ["x", "y"], activation="hook"))
    node.roll_back("one")

    result = node.roll_back("undo-one")

    assert (node.text("/etc/a"), result["actions"]) == ("new", made["actions"])
    assert [step["run"] for step in node.work["steps"][1:]] == [["set", "x"], ["set", "y"]]
    assert node.roll_back("one")["status"] == "changed"
    assert node.text("/etc/a") == "old"


def test_an_unknown_id_is_skipped_and_a_second_rollback_has_nothing_to_do():
    node = JournalNode()
    node.change("one", Edit({"/etc/a": "1"}))

    unknown = node.roll_back("other")
    assert (unknown["status"], node.work) == ("skipped", None)
    assert [row["change"] for row in unknown["changes"]] == ["one"]

    node.roll_back("one")
    assert (node.roll_back("one")["status"], node.work) == ("ok", None)


def test_the_id_of_an_undo_is_no_longer_than_any_other():
    node = JournalNode()
    node.change("x" * 64, Edit({"/etc/a": "1"}))

    assert node.roll_back("x" * 64)["change"] == "undo-" + "x" * 59


def test_an_entry_of_the_first_release_is_rolled_back(journal_directory):
    node = containerd_node()
    node.files |= {"/ETC/config.toml": b"new", "/ETC/other": b""}
    (journal_directory / "000001.json").write_text(FORMAT_1.read_text())

    result = node.roll_back(json.loads(FORMAT_1.read_text())["change"])

    assert node.text("/ETC/config.toml") == "old"
    assert result["actions"] == ["restart containerd.service"]
    assert node.work["record"]["registries"] == ["registry.test:5000"]


def test_a_directory_that_the_change_made_goes_and_one_that_it_removed_comes_back():
    node = JournalNode(files={"/etc/made/a": "1"})
    steps = [
        {"type": "directory", "path": "/etc/made", "present": True, "before": None},
        {"type": "file", "path": "/etc/made/a", "before": None, "after": digest(b"1")},
        {
            "type": "file",
            "path": "/etc/removed/b",
            "before": {"content": pack(b"2"), "attributes": ATTRIBUTES, "link": None},
            "after": None,
        },
        {"type": "directory", "path": "/etc/removed", "present": False, "before": ATTRIBUTES},
    ]
    record = {"change": "one", "summary": "", "registries": [], "time": 0}
    journal.begin(record | {"steps": steps, "activations": [], "undo_activations": []})
    journal.commit()

    node.roll_back("one")

    assert [(step["path"], step.get("present")) for step in node.work["steps"]] == [
        ("/etc/removed", True),
        ("/etc/removed/b", None),
        ("/etc/made/a", None),
        ("/etc/made", False),
    ]


@pytest.mark.parametrize("is_revoked", [True, False])
def test_a_login_that_comes_back_is_tried_first(is_revoked):
    node = containerd_node()
    registry = {"name": "registry.test", "transport": "https", "username": "me"}
    node.registries(registry | {"password": "first-secret"}, change="one", prove=False)
    node.registries(registry | {"password": "second-secret"}, change="two", prove=False)
    if is_revoked:
        node.probe = lambda spec: "unauthorized" if "first-secret" in spec.values() else None

    result = node.roll_back("two")

    assert result["status"] == "changed"
    assert ("unauthorized" in codes(result)) == is_revoked
