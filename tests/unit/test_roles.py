"""Each public role lists its variables, and is converged by a Molecule scenario."""

import re
from pathlib import Path

import pytest
import yaml

REPOSITORY = Path(__file__).parents[2]
ROLES = sorted(path.parts[-3] for path in REPOSITORY.glob("roles/*/meta/argument_specs.yml"))

pytestmark = pytest.mark.parametrize("role", ROLES)


def defaults_text(role):
    return (REPOSITORY / f"roles/{role}/defaults/main.yml").read_text()


def converged_roles():
    plays = []
    for path in REPOSITORY.glob("molecule/*/converge.yml"):
        plays += yaml.safe_load(path.read_text())
    names = set()
    for play in plays:
        for entry in play.get("roles", []):
            names.add(entry if isinstance(entry, str) else entry["role"])
    return names


def test_the_defaults_list_the_variables_of_the_argument_spec(role):
    specs = yaml.safe_load((REPOSITORY / f"roles/{role}/meta/argument_specs.yml").read_text())
    listed = re.findall(r"^# (nodemend_\w+): ", defaults_text(role), re.MULTILINE)
    assert listed == list(specs["argument_specs"]["default"]["options"])


def test_the_defaults_set_nothing(role):
    """Even an empty value would hide what an operator's own role has in its defaults."""
    assert yaml.safe_load(defaults_text(role)) is None


def test_a_scenario_converges_the_role(role):
    assert f"nodemend.k8s.{role}" in converged_roles()
