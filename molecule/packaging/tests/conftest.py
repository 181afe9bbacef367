import shutil
import sys

import pytest

from lab import REPOSITORY, control, host


def galaxy(*words, cwd):
    done = control.run_command(["ansible-galaxy", "collection", *words], {}, cwd)
    assert done.ok, done.stdout


def installed(source, folder):
    """An `env` under which Ansible finds only this installation."""
    galaxy("install", "--offline", f"--collections-path={folder}/installed", source, cwd=folder)
    return {"ANSIBLE_COLLECTIONS_PATH": f"{folder}/installed"}


@pytest.fixture(scope="session")
def from_tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tarball")
    address = "https://git.example.test/nodes/nodemend"
    dist = [sys.executable, "scripts/dist.py", f"--output={folder}", address]
    done = control.run_command(dist, {}, REPOSITORY)
    assert done.ok, done.stdout
    return installed(next(folder.glob("*.tar.gz")), folder)


@pytest.fixture(scope="session")
def from_git(tmp_path_factory):
    """From a repository that holds the working tree as it is now, committed or not."""
    folder = tmp_path_factory.mktemp("git")
    clone = folder / "nodemend"
    shutil.copytree(
        REPOSITORY, clone, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__")
    )
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.test"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message=Snapshot"]):
        host.run([*git, *words])
    return installed(f"git+file://{clone}", folder)
