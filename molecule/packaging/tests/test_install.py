import re
import shlex
from pathlib import Path

import pytest

from lab import control, each


def test_the_role_fixed_every_node(fleet_node):
    assert fleet_node.pull("registry.test:5000/app:1").ok


@pytest.mark.parametrize(("source", "port"), [("from_tarball", 6010), ("from_git", 6011)])
def test_the_main_job_by_its_full_name_and_the_rollback_that_it_prints(
    lab, fleet, request, tmp_path, source, port
):
    env, image = request.getfixturevalue(source), f"many.test:{port}/app:1"
    assert not any(node.pull(image) for node in fleet.values())
    before = each(fleet, lambda node: node.fingerprint())

    run = lab.playbook(
        "nodemend.k8s.fix_insecure_registry",
        fleet,
        {"nodemend_image": image},
        env=env,
        cwd=tmp_path,
    )

    assert run.ok
    assert all(node.pull(image) for node in fleet.values())
    assert (run.report_dir / "report.html").exists()
    command = shlex.split(re.search(r"To undo:\n(.*)", run.output)[1])
    assert "nodemend.k8s.rollback" in command

    undo = control.run_command(command, env, tmp_path)

    assert undo.ok, undo.stdout
    assert each(fleet, lambda node: node.fingerprint()) == before
    assert not any(node.pull(image) for node in fleet.values())


def test_the_action_group_gives_its_modules_their_defaults(lab, fleet, from_tarball):
    task = {
        "nodemend.k8s.docker_daemon": {"settings": {"debug": True}},
        "module_defaults": {"group/nodemend.k8s.changes": {"change": "shared-id"}},
    }

    [result] = lab.tasks(fleet["docker"], [task], ["--check"], env=from_tarball)["docker"]

    assert (result["status"], result["change"]) == ("would_change", "shared-id")


def test_both_sources_install_the_same_files(from_tarball, from_git):
    def files(env):
        root = Path(env["ANSIBLE_COLLECTIONS_PATH"], "ansible_collections/nodemend/k8s")
        return {
            str(path.relative_to(root))
            for path in root.rglob("*")
            if "__pycache__" not in path.parts
        }

    assert "plugins/modules/registries.py" in files(from_git)
    assert files(from_git) == files(from_tarball)


def test_ansible_builder_finds_the_libraries_in_the_installed_collection(from_tarball, tmp_path):
    command = [
        "ansible-builder",
        "introspect",
        f"--write-pip={tmp_path}/pip",
        from_tarball["ANSIBLE_COLLECTIONS_PATH"],
    ]

    done = control.run_command(command, {}, tmp_path)

    assert done.ok, done.stdout
    origin = r"\s+# from collection nodemend.k8s\s*"
    expected = rf"tomlkit>=\S+{origin}cryptography>=\S+{origin}kubernetes>=\S+{origin}"
    assert re.fullmatch(expected, (tmp_path / "pip").read_text())
