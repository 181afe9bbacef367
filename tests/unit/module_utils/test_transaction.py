"""The transaction on a temporary directory, with commands for its activations and proofs."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils import _systemd as systemd
from ansible_collections.nodemend.k8s.plugins.module_utils._files import digest, last_touched, pack
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction import journal
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction.authorship import Authorship
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction.transaction import apply

FAILS = {"type": "command", "argv": ["false"], "code": "pull-failed", "message": "No."}


@pytest.fixture
def etc(tmp_path, monkeypatch):
    monkeypatch.setattr(
        systemd, "show", lambda names: {}
    )  # this machine's own units are none of our business
    monkeypatch.setattr(journal, "ROOT", str(tmp_path / "journal"))
    (tmp_path / "etc").mkdir(mode=0o755)
    return tmp_path / "etc"


def write(path, text, secret=False):
    return {
        "type": "file",
        "path": str(path),
        "content": text and pack(text.encode()),
        "secret": secret,
    }


def plan(*steps, change="one", guards=None, **parts):
    lists = (
        "preflight",
        "validations",
        "activations",
        "undo_activations",
        "fallback_activations",
        "proofs",
        "pod_trials",
    )
    record = {"change": change, "summary": "test", "registries": []}
    base = {
        "record": record,
        "offline": False,
        "timeout": 1,
        "recovery": None,
        "steps": list(steps),
    }
    base["grounds"] = {"files": guards or {}, "listings": {}, "directories": {}}
    base["grounds"] |= {name: [] for name in ("daemons", "probes", "answers", "serving")}
    return base | {name: [] for name in lists} | parts


def tree(root):
    return {
        str(path): (
            path.lstat().st_mode,
            path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns),
        )
        for path in root.rglob("*")
    }


def test_a_failed_proof_brings_back_bytes_modes_dates_links_and_directories(etc):
    (etc / "real").write_text("old")
    (etc / "real").chmod(0o644)
    (etc / "link").symlink_to("real")
    (etc / "gone").symlink_to("real")
    before = tree(etc)
    steps = (
        write(etc / "gone", None),
        write(etc / "link", "new", secret=True),
        write(etc / "a/b/c", "new"),
    )
    assert apply(plan(*steps, proofs=[FAILS]))["status"] == "restored"
    assert tree(etc) == before
    assert journal.changes() == []


def test_links_survive_and_secrets_are_private(etc):
    (etc / "real").write_text("old")
    (etc / "real").chmod(0o644)
    (etc / "link").symlink_to("real")
    os.link(etc / "real", etc / "twin")
    assert apply(plan(write(etc / "link", "sesame", secret=True)))["status"] == "changed"
    assert ((etc / "link").is_symlink(), (etc / "twin").read_text()) == (True, "sesame")
    assert (etc / "real").stat().st_mode & 0o777 == 0o640
    assert pack(b"sesame") not in json.dumps(journal.changes("one"))
    assert Path(journal.ROOT).stat().st_mode & 0o777 == 0o700


def test_a_file_that_changed_since_it_was_read_is_not_touched(etc):
    (etc / "file").write_text("theirs")
    outcome = apply(
        plan(write(etc / "file", "ours"), guards={str(etc / "file"): digest(b"as read")})
    )
    assert (outcome["status"], outcome["failure"]["code"]) == ("refused", "file-changed")
    assert (etc / "file").read_text() == "theirs"


def test_a_restore_that_would_overwrite_someone_elses_edit_says_so(etc):
    theirs = FAILS | {"argv": ["sh", "-c", f"echo theirs >{etc}/file; false"]}
    outcome = apply(plan(write(etc / "file", "ours"), proofs=[theirs]))
    assert (outcome["status"], outcome["restore_failures"][0]["code"]) == ("failed", "file-changed")
    assert (etc / "file").read_text() == "theirs\n"
    assert len(list(Path(journal.ROOT).glob("failed-*.json"))) == 1


def test_only_commands_that_ran_are_undone(etc):
    def command(name, run):
        return {"type": "command", "run": run, "undo": ["touch", str(etc / name)]}

    apply(
        plan(command("first", ["true"]), command("second", ["false"]), command("third", ["true"]))
    )
    assert sorted(path.name for path in etc.iterdir()) == ["first", "second"]


def test_the_journal_keeps_the_last_twenty_changes_whole(etc):
    for number in range(44):
        apply(plan(write(etc / "file", f"text {number}"), change=f"change-{number // 2}"))
    assert [entry["change"] for entry in journal.changes()] == [
        f"change-{number // 2}" for number in range(4, 44)
    ]


def test_undoing_the_kept_changes_pushes_none_of_them_out(etc):
    for number in range(21):
        apply(plan(write(etc / "file", f"text {number}"), change=f"change-{number}"))
    for number in range(20, 0, -1):
        record = {"change": f"undo-change-{number}", "undoes": [number + 1]}
        apply(plan(write(etc / "file", f"text {number - 1}"), record=record))
    kept = [entry["change"] for entry in journal.changes() if not entry["undoes"]]
    assert kept == [f"change-{number}" for number in range(1, 21)]


@pytest.mark.parametrize("new", ["short\n", "much longer than the old text was\n"])
@pytest.mark.parametrize("call", ["pwrite", "fsync", "ftruncate"])
def test_a_write_in_place_that_is_killed_at_any_call_leaves_one_whole_text(
    etc, monkeypatch, new, call
):
    (etc / "file").write_text("the old text\n")
    os.link(etc / "file", etc / "twin")
    real = getattr(os, call)

    def killed(descriptor, *arguments):
        if os.fstat(descriptor).st_nlink == 2 and not os.path.isdir(f"/proc/self/fd/{descriptor}"):
            raise KeyboardInterrupt
        return real(descriptor, *arguments)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(os, call, killed)
        apply(plan(write(etc / "file", new)))
    assert (etc / "file").read_text().strip() in ("the old text", new.strip())

    recovery = {"change": "one", "time": journal.open_entry()["time"], "spared": []}
    assert apply(plan(recovery=recovery))["status"] == "changed"
    assert (etc / "twin").read_text() == "the old text\n"


def test_our_writes_and_restores_do_not_count_as_someones_edit(etc):
    path = etc / "file"

    def edited():
        return Authorship().file_edited(str(path), last_touched(str(path)), path.read_bytes())

    path.write_text("theirs")
    theirs = edited()
    time.sleep(0.02)
    apply(plan(write(path, "ours")))
    apply(plan(write(path, "put back"), proofs=[FAILS]))
    assert (edited(), path.stat().st_ctime > theirs) == (theirs, True)
    path.write_text("theirs again")
    assert edited() == path.stat().st_ctime


def test_baking_keeps_no_journal(etc):
    assert apply(plan(write(etc / "file", "new"), offline=True))["status"] == "changed"
    assert not Path(journal.ROOT).exists()


def test_an_open_entry_of_format_1_is_recovered(etc):
    """Never regenerate the stored sample: it stands for what released versions left on nodes."""
    sample = Path(__file__).with_name("journal-format-1.json").read_text()
    sample = sample.replace("/ETC", str(etc)).replace(
        '"uid": 0, "gid": 0', f'"uid": {os.getuid()}, "gid": {os.getgid()}'
    )
    Path(journal.ROOT).mkdir()
    Path(journal.ROOT, "open.json").write_text(sample)
    (etc / "config.toml").write_text("new")
    (etc / "certs.d").mkdir()
    assert apply(plan(write(etc / "other", "x")))["failure"]["code"] == "interrupted"
    recovery = {"change": "20261225-070000-9f3a", "time": 1798182000, "spared": []}
    assert apply(plan(recovery=recovery))["status"] == "changed"
    assert {path.name: path.read_text() for path in etc.iterdir()} == {"config.toml": "old"}


def test_an_entry_from_a_newer_release_is_named_and_kept(etc):
    apply(plan(write(etc / "file", "new")))
    newer = Path(journal.ROOT, "changes", "000002.json")
    shutil.copy(newer.with_name("000001.json"), newer)
    newer.write_text(newer.read_text().replace('"format": 1', '"format": 2'))
    assert "newer nodemend" in journal.changes()[1]["error"]["message"]


def test_a_write_through_a_dangling_link_is_undone_and_the_link_stays(etc):
    (etc / "link").symlink_to("target")
    before = tree(etc)
    assert apply(plan(write(etc / "link", "new"), proofs=[FAILS]))["status"] == "restored"
    assert tree(etc) == before
