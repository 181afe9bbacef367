"""Ansible's own check of a role's arguments prints their values, so it must never run."""

import pytest
import yaml

from tests.unit.rollout.support import ROOT, node, play, run
from tests.unit.test_metadata import ROLES, load

PASSWORD = "correct-horse-battery"


@pytest.mark.parametrize("role", ROLES)
def test_no_task_file_can_be_reached_under_the_name_of_an_entry_point(role):
    task_files = list(ROOT.glob(f"roles/{role}/tasks/**/*"))
    names = {path.name for path in task_files} | {path.stem for path in task_files}

    assert "main" in names
    assert names.isdisjoint(load(f"roles/{role}/meta/argument_specs.yml")["argument_specs"])


@pytest.mark.parametrize("entry", [{}, {"tasks_from": "main.yml"}], ids=["plain", "tasks_from"])
def test_an_undefined_variable_beside_a_password_does_not_show_it(tmp_path, entry):
    login = {"nodemend_password": PASSWORD, "nodemend_username": "{{ not_defined }}"}
    role = {"ansible.builtin.import_role": {"name": "nodemend.k8s.registries", **entry}}
    playbook = tmp_path / "site.yml"  # Ansible quotes the lines of YAML, and not those of JSON
    playbook.write_text(yaml.safe_dump(play(role, vars=login)))

    done = run(tmp_path, str(playbook), {"one": node()}, "-vvv", registry="a.test")

    assert done.rc == 2
    assert PASSWORD not in done.output
    assert "could not work out the value of nodemend_username" in done.output
