"""Planning the recovery from a change whose run was killed."""

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._files import pack

from tests.unit.planning.fake_node import STARTED, codes, daemon, error_of
from tests.unit.undo.journal_node import TIME, Edit, JournalNode

CONFIG = "/etc/containerd/config.toml"
AGENT = "agent.service"
# When the change began, seen from the start of the node's daemons.
BEFORE_START = STARTED - 5
AFTER_START = STARTED + 5


def recover(node, **settings):
    """Any change begins with the recovery. Return the result of one that has nothing to do."""
    return node.run(Edit({}), **settings)


def test_the_files_come_back_and_the_node_is_told_which_change_to_undo():
    node = JournalNode(files={"/etc/a": "old"})
    node.interrupt(Edit({"/etc/a": "new", "/etc/b": "new"}), AFTER_START)

    result = recover(node)

    assert (result["status"], codes(result)) == ("changed", ["recovered"])
    assert node.files == {"/etc/a": b"old"}
    assert node.work["recovery"] == {"change": "killed", "time": TIME, "spared": []}


def test_a_file_that_was_edited_since_is_spared_with_consent():
    node = JournalNode(files={"/etc/a": "old", "/etc/b": "old"})
    node.interrupt(Edit({"/etc/a": "new", "/etc/b": "new"}), AFTER_START)
    node.files["/etc/a"] = b"by hand"

    assert "someone has edited /etc/a since the interruption" in error_of(recover(node))
    assert node.work is None

    recover(node, allow_disruption=True)
    assert node.work["recovery"]["spared"] == ["/etc/a"]
    assert node.files == {"/etc/a": b"by hand", "/etc/b": b"old"}


def test_what_a_reload_left_in_a_file_is_not_taken_for_an_edit():
    node = JournalNode(files={"/etc/a": "old"})
    node.set_service(AGENT)
    node.interrupt(Edit({"/etc/a": "new"}, restart=[AGENT]), AFTER_START)
    node.interrupted["activations"][0]["via"] = {"path": "/etc/a", "content": pack(b"interim")}
    node.files["/etc/a"] = b"interim"

    assert recover(node)["status"] == "changed"
    assert node.text("/etc/a") == "old"


@pytest.mark.parametrize(
    ("marks", "actions"),
    [
        ([], []),
        (["step-1"], ["drop x"]),
        (["step-1", "step-1-done", "step-2"], ["drop y", "drop x"]),
        (["step-1", "step-2", "hook"], ["drop y", "drop x", "stop hook"]),
    ],
)
def test_only_commands_that_were_begun_are_undone(marks, actions):
    node = JournalNode()
    node.interrupt(Edit({"/etc/a": "new"}, ["x", "y"], activation="hook"), AFTER_START, marks)

    assert recover(node)["actions"] == actions


def test_systemd_reads_its_units_again_even_if_the_change_had_not_got_that_far():
    node = JournalNode()
    node.interrupt(Edit({"/etc/a": "new"}, reload_units=True), AFTER_START)

    assert recover(node)["actions"] == ["systemctl daemon-reload"]


@pytest.mark.parametrize("state_then", ["active", "inactive"])
@pytest.mark.parametrize(
    ("state_now", "opened", "actions"),
    [
        ("active", BEFORE_START, [f"restart {AGENT}"]),
        ("active", AFTER_START, []),
        ("failed", AFTER_START, [f"restart {AGENT}"]),
        ("inactive", BEFORE_START, []),
    ],
)
def test_a_service_is_restarted_if_it_may_have_read_the_files(
    state_then, state_now, opened, actions
):
    node = JournalNode()
    node.set_service(AGENT, state_then)
    node.interrupt(Edit({"/etc/a": "new"}, restart=[AGENT]), opened)
    node.set_service(AGENT, state_now)

    assert recover(node)["actions"] == actions


@pytest.mark.parametrize(("marks", "actions"), [([], []), ([AGENT], [f"restart {AGENT}"])])
def test_with_the_files_back_already_only_a_begun_restart_is_repeated(marks, actions):
    node = JournalNode(files={"/etc/a": "old"})
    node.set_service(AGENT)
    node.interrupt(Edit({"/etc/a": "new"}, restart=[AGENT]), BEFORE_START, marks)
    node.files["/etc/a"] = b"old"

    assert recover(node)["actions"] == actions


def test_a_reload_is_repeated_however_old_the_process_is():
    node = JournalNode()
    node.set_service(AGENT)
    node.interrupt(Edit({"/etc/a": "new"}, restart=[AGENT]), AFTER_START)
    node.interrupted["undo_activations"][0]["action"] = "reload"

    assert recover(node)["actions"] == [f"reload {AGENT}"]


def test_a_unit_that_was_not_restarted_only_has_its_file_read_again():
    node = JournalNode()
    node.set_service(AGENT)
    node.interrupt(Edit({"/etc/a": "new"}, restart=[AGENT]), AFTER_START)
    node.interrupted["undo_activations"][0]["daemon_reload"] = True

    assert recover(node)["actions"] == ["systemctl daemon-reload"]


@pytest.mark.parametrize(
    ("opened", "actions"), [(BEFORE_START, ["restart containerd.service"]), (AFTER_START, [])]
)
def test_a_runtime_that_the_change_did_not_name_is_restarted_if_it_started_since(opened, actions):
    node = JournalNode(daemon("containerd", "1.7.24"), files={CONFIG: "version = 2\n"})
    node.interrupt(Edit({CONFIG: "version = 2\noom_score = 1\n"}), opened)

    assert recover(node)["actions"] == actions
