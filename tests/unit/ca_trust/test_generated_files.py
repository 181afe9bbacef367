"""Taking back a refresh, on real files in a temporary directory."""

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction import (
    generated_trust,
    journal,
    steps,
)
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction.failure import Failure

from tests.unit.ca_trust.trust_node import digest
from tests.unit.probe.pki import issue

PUBLIC, APPENDED, OURS, LATER = (
    issue(name, ca=True) for name in ("public", "appended", "ours", "later")
)


@pytest.fixture
def store(tmp_path, monkeypatch):
    directory = tmp_path / "certs"
    directory.mkdir()
    (directory / "bundle").write_text(PUBLIC.pem + APPENDED.pem)
    for name, ca in (("public", PUBLIC), ("ours", OURS)):
        (tmp_path / name).write_text(ca.pem)
    monkeypatch.setattr(generated_trust, "DIRECTORIES", [str(directory)])
    monkeypatch.setattr(journal, "ROOT", str(tmp_path))
    return directory


def refresh(store, script):
    command = ["sh", "-c", f"cd {store}; {script}"]
    wanted = {"expected": [digest(OURS)], "anchors": [digest(OURS)], "timeout": 30}
    return steps.record({"type": "command", "run": command, "undo": command, "trust_store": wanted})


def test_a_ca_that_the_plan_did_not_name_is_not_lost(store):
    steps.perform(refresh(store, "cat ../public ../ours >bundle"))

    assert (store / "bundle").read_text() == PUBLIC.pem + OURS.pem + APPENDED.pem


@pytest.mark.parametrize(
    "script", ["rm bundle", ": >bundle", "cat ../ours >bundle; cat ../public ../ours >bundle.new"]
)
def test_a_refresh_that_breaks_off_is_undone(store, script):
    step = refresh(store, f"{script}; exit 1")
    with pytest.raises(Failure):
        steps.perform(step)

    steps.undo(step, [])

    assert {path.name: path.read_text() for path in store.iterdir()} == {
        "bundle": PUBLIC.pem + APPENDED.pem
    }


def test_an_undo_keeps_what_others_added_and_removed_and_can_be_repeated(store):
    step = refresh(store, "cat ../ours >>bundle")
    steps.perform(step)
    (store / "bundle").write_text(APPENDED.pem + OURS.pem + LATER.pem)

    steps.undo(step, [])
    steps.undo(step, [])

    assert (store / "bundle").read_text() == APPENDED.pem + LATER.pem


def test_a_ca_whose_hashed_name_goes_to_ours_keeps_its_new_one(store):
    (store / "0123abcd.0").symlink_to("../public")

    steps.perform(refresh(store, "mv 0123abcd.0 0123abcd.1; ln -s ../ours 0123abcd.0"))

    assert [(store / f"0123abcd.{number}").read_text() for number in (0, 1)] == [
        OURS.pem,
        PUBLIC.pem,
    ]


def test_a_private_key_is_not_recorded(store):
    (store / "server.pem").write_text(LATER.pem + "-----BEGIN PRIVATE KEY-----\n")

    assert list(generated_trust.capture()) == [str(store / "bundle")]
