"""The list of a node's changes."""

import pytest

from tests.unit.planning.fake_node import codes
from tests.unit.undo.journal_node import Edit, JournalNode


def undone_by_change(node):
    return [(row["change"], row["undone"]) for row in node.list_changes()["changes"]]


def test_changes_are_listed_newest_first_and_nothing_is_applied():
    node = JournalNode()
    node.change("one", Edit({"/etc/a": "1"}))
    node.change("two", Edit({"/etc/b": "2", "/etc/c": "2"}))

    result = node.list_changes()

    common = {"time": "2026-12-25T07:00:00Z", "summary": "an edit", "undone": False}
    assert result["changes"] == [
        {"change": "two", "files": ["/etc/b", "/etc/c"], **common},
        {"change": "one", "files": ["/etc/a"], **common},
    ]
    assert (result["status"], node.work) == ("ok", None)


def test_a_change_is_undone_only_while_its_undo_is_not():
    node = JournalNode()
    node.change("one", Edit({"/etc/a": "1"}))

    node.roll_back("one")
    assert undone_by_change(node) == [("undo-one", False), ("one", True)]

    node.roll_back("undo-one")
    assert undone_by_change(node) == [("undo-undo-one", False), ("undo-one", True), ("one", False)]


@pytest.mark.parametrize(
    ("text", "words"), [('{"format": 1, "cha', "is damaged"), ('{"format": 2}', "newer nodemend")]
)
def test_an_unreadable_entry_is_named_and_the_others_still_serve(journal_directory, text, words):
    node = JournalNode()
    node.change("one", Edit({"/etc/a": "1"}))
    node.change("two", Edit({"/etc/b": "2"}))
    (journal_directory / "000002.json").write_text(text)

    listing = node.list_changes()

    [warning] = listing["findings"]
    assert (warning["code"], warning["severity"]) == ("journal", "warning")
    assert words in warning["message"]
    assert warning["evidence"].endswith("000002.json")
    assert [row["change"] for row in listing["changes"]] == ["one"]

    rollback = node.roll_back("one")
    assert (rollback["status"], codes(rollback)) == ("changed", ["journal"])
    assert node.files == {"/etc/b": b"2"}
