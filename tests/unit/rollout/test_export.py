"""playbooks/export.yml over in-memory nodes."""

from tests.unit.rollout.support import node, run

EXPORT = "playbooks/export.yml"
HOSTS = {"a": node(), "b": node(), "down": node(observe="is down")}


def test_check_mode_writes_nothing_and_a_host_that_is_down_gets_nothing_common(tmp_path):
    folder = tmp_path / "out"
    run(tmp_path, "playbooks/apply.yml", HOSTS, "--limit=a,b")
    options = {"registries": None, "export_dir": str(folder)}

    checked = run(tmp_path, EXPORT, HOSTS, "--check", **options)
    assert "would change" in checked.output
    assert not folder.exists()

    done = run(tmp_path, EXPORT, HOSTS, **options)
    assert (done.rc, done.touched) == (4, [])
    assert "given none of the common variables: down" in done.output
    assert "registry.test:5000" in (folder / "group_vars/all/nodemend.yml").read_text()
    assert "registry.test:5000" in (folder / "host_vars/down/nodemend.yml").read_text()


def test_a_folder_that_is_missing_or_cannot_be_written_fails_the_run(tmp_path):
    unnamed = run(tmp_path, EXPORT, {"a": node()})
    assert (unnamed.rc, unnamed.codes("a")) == (2, ["bad-input"])

    (tmp_path / "file").touch()
    blocked = run(tmp_path, EXPORT, {"a": node()}, export_dir=str(tmp_path / "file/below"))
    assert blocked.rc == 2
    assert "cannot be written" in blocked.output
    assert "The inventory sets variables that the export may set too" in blocked.output
