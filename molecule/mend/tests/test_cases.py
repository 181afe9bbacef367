"""Each broken node of cases/ goes through `diagnose` and `mend`, as one host of a fleet."""

import importlib
import json
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from lab import each
from tests.thoroughness import RUNS_ALL

CASES = {
    case.name: case
    for path in sorted(Path(__file__).with_name("cases").glob("[!_]*.py"))
    if RUNS_ALL or not path.name.startswith(("more_", "reports"))
    for case in importlib.import_module(f"molecule.mend.tests.cases.{path.stem}").CASES
}
FLEET_SIZE = 10
if not RUNS_ALL:
    CASES = dict(list(CASES.items())[::3])


@dataclass
class Outcome:
    """What became of one node. Its parts of the reports are `diagnosed`, `mended` and `again`."""

    diagnosed: dict
    mended: dict
    again: dict
    is_cured: object


def caught(action):
    """One node's failure must not be that of the others in its fleet."""

    def call(node):
        try:
            return action(CASES[node.name], node)
        except Exception as error:
            return error

    return call


def go_through(lab, names, folder):
    specs = {}
    for name in names:
        given = {f"nodemend_{key}": value for key, value in CASES[name].given.items()}
        specs[name] = replace(CASES[name].spec, host_vars={**CASES[name].spec.host_vars, **given})

    with lab.scope() as start:
        nodes = start(specs)
        pasted = each(nodes, caught(lambda case, node: case.show_fault(lab, node)))
        for name, text in pasted.items():
            if isinstance(text, str):
                (folder / name).write_text(text)
                nodes[name].host_vars["nodemend_error_file"] = str(folder / name)

        # What is given is for `mend` alone.
        blank = {f"nodemend_{key}": "" for name in names for key in CASES[name].given}
        diagnosis = lab.playbook("playbooks/diagnose.yml", nodes, blank, quiet=True)
        variables = {
            "nodemend_diagnosis": diagnosis.report_dir / "report.json",
            "nodemend_max_failures": len(names),
            "nodemend_serial": len(names),
        }
        first = lab.playbook("playbooks/mend.yml", nodes, variables, quiet=True)
        cured = each(nodes, caught(lambda case, node: case.is_cured and case.is_cured(node)))
        second = lab.playbook("playbooks/mend.yml", nodes, variables, quiet=True)

    outcomes = {}
    for name in names:
        parts = [run.report["nodes"][name] for run in (diagnosis, first, second)]
        outcomes[name] = Outcome(*parts, cured[name])
        if isinstance(pasted[name], Exception):
            outcomes[name] = pasted[name]
    return outcomes


@pytest.fixture(scope="module")
def outcome_of(lab, request, tmp_path_factory):
    """Start only the nodes whose tests were selected, a fleet at a time."""
    items = [item for item in request.session.items if item.module is request.module]
    waiting = list(dict.fromkeys(item.callspec.params["name"] for item in items))
    outcomes = {}

    def outcome_of(name):
        while name not in outcomes:
            names = waiting[:FLEET_SIZE]
            del waiting[:FLEET_SIZE]
            assert names, "Its fleet failed as a whole, in an earlier test."
            outcomes.update(go_through(lab, names, tmp_path_factory.mktemp("errors")))
        if isinstance(outcomes[name], Exception):
            raise outcomes[name]
        return outcomes[name]

    return outcome_of


def shown(*parts):
    return json.dumps(parts, indent=1)


@pytest.mark.parametrize("name", CASES)
def test_diagnose_names_the_true_cause(outcome_of, name):
    case = CASES[name]
    diagnosed = outcome_of(name).diagnosed

    texts = [
        f"{finding['message']} {finding['evidence']} {finding['fix']}"
        for finding in diagnosed["findings"]
        if finding["code"] == case.code and finding["severity"] != "note"
    ]
    assert any(all(words in text for words in case.says) for text in texts), shown(diagnosed)


@pytest.mark.parametrize("name", CASES)
def test_mend_cures_it_or_leaves_it_to_do(outcome_of, name):
    case = CASES[name]
    outcome = outcome_of(name)
    print(shown(outcome.diagnosed, outcome.mended, outcome.again))

    if case.is_cured is None:
        assert case.code in outcome.mended["left_to_do"]
    else:
        assert outcome.mended["status"] == "changed"
        assert outcome.is_cured and not isinstance(outcome.is_cured, Exception), outcome.is_cured
        assert case.code in outcome.mended["mended"]
        assert not [each for each in outcome.mended["findings"] if each["severity"] == "error"]
        assert not [each for each in outcome.mended["findings"] if "and new" in each["message"]]
    assert outcome.again["status"] in ("ok", "skipped")
    assert (outcome.again["files"], outcome.again["actions"]) == ([], [])
