"""Work that takes longer than one module execution, run from a zip file as Ansible runs it."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction import detach

MODULE_UTILS = Path(detach.__file__).parents[1]
START = """
import json, os, sys, time
folder, archive, ending = sys.argv[1:]
sys.path.insert(0, archive)
from ansible_collections.ours._transaction import detach
detach.OUTCOMES = folder + "/outcomes"

def work():
    while ending != "at once" and not os.path.exists(folder + "/go"):
        time.sleep(0.02)
    if ending == "killed":
        os.kill(os.getpid(), 9)
    from ansible_collections.ours import late
    return {"answer": late.ANSWER * 500000}

print(json.dumps(detach.detached(work, 30 if ending == "at once" else 0.1)))
os.unlink(archive)
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.setattr(detach, "OUTCOMES", str(tmp_path / "outcomes"))
    with zipfile.ZipFile(tmp_path / "code.zip", "w") as archive:
        for package in ("", "ours/", "ours/_transaction/"):
            archive.writestr(f"ansible_collections/{package}__init__.py", "")
        for name in ("_files.py", "_transaction/detach.py"):
            archive.write(MODULE_UTILS / name, f"ansible_collections/ours/{name}")
        archive.writestr("ansible_collections/ours/late.py", "ANSWER = 'x'")

    def start(ending):
        command = [sys.executable, "-I", "-c", START, tmp_path, tmp_path / "code.zip", ending]
        return json.loads(
            subprocess.run(command, capture_output=True, check=True, timeout=60).stdout
        )

    yield start
    (tmp_path / "go").touch()


def test_quick_work_replies_at_once_and_writes_nothing(start, tmp_path):
    assert start("at once") == {"answer": "x" * 500000}
    assert not (tmp_path / "outcomes").exists()


def test_slow_work_is_collected_later_and_can_still_import(start, tmp_path):
    ticket = start("later")["working"]
    assert detach.collect(ticket, 0) == {"working": ticket}
    (tmp_path / "go").touch()
    assert detach.collect(ticket, 30) == {"answer": "x" * 500000}
    assert list((tmp_path / "outcomes").iterdir()) == []


def test_slow_work_that_is_killed_is_not_waited_for(start, tmp_path):
    ticket = start("killed")["working"]
    (tmp_path / "go").touch()
    assert detach.collect(ticket, 30)["failure"]["code"] == "interrupted"
