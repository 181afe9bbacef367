"""Plain `molecule test` fails a scenario that would prove nothing."""

import os
import shutil
import subprocess

import pytest

from lab import REPOSITORY

ONLY_VERIFY = "scenario:\n  test_sequence: [verify]\n"
ONLY_CONVERGE = "scenario:\n  test_sequence: [converge]\n"
PASSING = "def test_it():\n    pass\n"
SKIPPED = "import pytest\n\ndef test_it():\n    pytest.skip()\n"


@pytest.fixture
def molecule_test(tmp_path):
    """Run `molecule test` in a checkout whose one scenario has the given files."""
    (tmp_path / ".git").mkdir()
    (tmp_path / "molecule").mkdir()
    for name in (".config", "lab", "molecule/shared"):
        (tmp_path / name).symlink_to(REPOSITORY / name)
    for name in ("pyproject.toml", "molecule/conftest.py"):
        shutil.copy(REPOSITORY / name, tmp_path / name)

    def run(files):
        for name, text in files.items():
            path = tmp_path / "molecule/default" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return subprocess.run(
            ["molecule", "test"],
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )

    return run


def test_a_scenario_with_no_hosts_fails(molecule_test):
    files = {"molecule.yml": "{}", "nodes.py": "NODES = {}", "tests/test_it.py": PASSING}
    process = molecule_test(files)
    assert process.returncode != 0
    assert "The scenario default has no hosts" in process.stdout


def test_a_playbook_that_matches_no_host_fails(molecule_test):
    files = {"molecule.yml": ONLY_CONVERGE, "converge.yml": "- hosts: workres"}
    process = molecule_test(files)
    assert process.returncode != 0
    assert "Could not match supplied host pattern" in process.stdout


@pytest.mark.parametrize("tests", [{}, {"tests/test_it.py": SKIPPED}], ids=["none", "skipped"])
def test_a_scenario_that_runs_no_test_fails(molecule_test, tests):
    process = molecule_test({"molecule.yml": ONLY_VERIFY, **tests})
    assert process.returncode != 0
    assert "The scenario default ran no test" in process.stdout


def test_one_passing_test_is_enough(molecule_test):
    process = molecule_test({"molecule.yml": ONLY_VERIFY, "tests/test_it.py": PASSING})
    assert process.returncode == 0, process.stdout
