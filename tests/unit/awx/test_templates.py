"""The data in awx/, and the execution environment. The packaging scenario applies and runs them."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.fields import Fields
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import SEVERITIES
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.registries.options import (
    TRANSPORTS,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._flow.options import read_settings
from ansible_collections.nodemend.k8s.plugins.plugin_utils._mending.diagnosis import NodeDiagnosis
from ansible_collections.nodemend.k8s.plugins.plugin_utils._mending.supplies import Demand
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks.variables import (
    ROLLOUT,
    WANTED_STATE,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._runtimes.table import runtime_names

ROOT = Path(__file__).parents[3]


def load(path):
    return yaml.safe_load((ROOT / path).read_text())


QUESTIONS = load("awx/vars/surveys.yml")["awx_questions"]
WORKFLOW = load("awx/vars/templates.yml")["awx_workflow"]
TEMPLATES = {
    template["name"].removeprefix("nodemend: "): template
    for template in load("awx/vars/templates.yml")["awx_job_templates"]
}
ROLES = {
    "fix_insecure_registry": "registries",
    "fix_pause_image": "pause_image",
    "fix_ca_trust": "ca_trust",
    "fix_pod_network": "pod_network",
    "fix_proxy": "runtime_proxy",
    "diagnose": "diagnose",
    "apply": "node",
}
# The least that someone must answer.
NEEDED = {
    "export": {"export_dir": "exported"},
    "fix_proxy": {"proxy": "http://proxy.test:3128"},
    "preload_images": {"preload": "registry.test:5000/app:1"},
    "fix_insecure_registry": {"registry": "registry.test:5000"},
    "fix_pause_image": {
        "pause_image": "harbor.test/k8s/pause:3.10",
        "username": "robot",
        "password": "secret",
    },
    "fix_ca_trust": {
        "ca_endpoints": "https://a.test\r\nhttps://b.test\r\n",
        "ca_name": "a",
        "ca_service": "agent",
    },
}


def asked(template):
    return [QUESTIONS[name]["variable"].removeprefix("nodemend_") for name in template["survey"]]


def playbook_of(template):
    return Path(template["playbook"]).stem


def code(template):
    package = "ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks"
    return importlib.import_module(f"{package}.{playbook_of(template)}")


each_template = pytest.mark.parametrize("template", TEMPLATES.values(), ids=TEMPLATES)


def test_every_playbook_has_a_template():
    playbooks = {str(path.relative_to(ROOT)) for path in ROOT.glob("playbooks/[!_]*.yml")}
    assert {template["playbook"] for template in TEMPLATES.values()} == playbooks


def test_every_question_is_asked():
    assert {
        name for template in TEMPLATES.values() for name in template["survey"]
    } == QUESTIONS.keys()


def test_no_question_has_a_default_or_shows_a_password():
    for question in QUESTIONS.values():
        assert all(isinstance(choice, str) for choice in question.get("choices", ()))
        may_hold_one = question["variable"].endswith(("password", "nodemend_proxy"))
        assert (question["type"] == "password") == may_hold_one
        assert "default" not in question, "it would override the inventory"


@each_template
def test_a_survey_asks_under_distinct_names_for_variables_that_its_playbook_reads(template):
    names = [QUESTIONS[key]["question_name"] for key in template["survey"]]
    assert len({*names, "Inventory", "Limit"}) == len(names) + 2
    assert set(asked(template)) <= {*code(template).VARIABLES, *ROLLOUT}


def test_no_launch_drops_the_hosts_and_runs_on_all_nodes():
    for template in (*TEMPLATES.values(), WORKFLOW):
        assert "hosts" in asked(template)


@pytest.mark.parametrize(("playbook", "role"), ROLES.items())
def test_a_survey_matches_the_roles_argument_spec(playbook, role):
    [entry_point] = load(f"roles/{role}/meta/argument_specs.yml")["argument_specs"].values()
    templates = [each for each in TEMPLATES.values() if playbook_of(each) == playbook]
    names = {name for template in templates for name in asked(template)} - {"serial", "hosts"}
    assert {f"nodemend_{name}" for name in names} <= entry_point["options"].keys()


def test_whoever_may_only_apply_or_diagnose_cannot_replace_the_inventorys_wanted_state():
    for template in (
        TEMPLATES["Apply the inventory"],
        TEMPLATES["Diagnose"],
        TEMPLATES["Mend"],
        WORKFLOW,
    ):
        assert not set(asked(template)) & set(WANTED_STATE)


@each_template
def test_a_playbook_takes_blank_answers_and_every_choice_offered(template):
    questions = [QUESTIONS[name] for name in template["survey"]]
    blank = dict.fromkeys(asked(template), "") | NEEDED.get(playbook_of(template), {})
    filled_in_surveys = [blank]
    for question in questions:
        name = question["variable"].removeprefix("nodemend_")
        filled_in_surveys += [blank | {name: choice} for choice in question.get("choices", ())]

    for answers in filled_in_surveys:
        fields = Fields(answers, answers.keys(), lambda name: None, "nodemend_")
        assert read_settings(fields, "id", False).allow_disruption == (
            answers.get("allow_disruption") == "true"
        )
        if playbook_of(template) == "mend":
            assert code(template).read_mending(fields, NodeDiagnosis(), Demand())
        else:
            assert code(template).requests(fields)


def test_no_choice_is_left_out():
    assert set(QUESTIONS["transport"]["choices"]) == set(TRANSPORTS)
    assert set(QUESTIONS["fail_on"]["choices"]) == {"never", *SEVERITIES}
    assert set(QUESTIONS["runtime"]["choices"]) == {"auto", "all", *runtime_names()}


def test_the_workflow_asks_only_what_its_jobs_ask():
    jobs = {step.get("unified_job_template") for step in WORKFLOW["steps"]} - {None}
    surveys = {template["name"]: template["survey"] for template in TEMPLATES.values()}
    assert len(WORKFLOW["survey"]) == len(set(WORKFLOW["survey"]))
    assert set(WORKFLOW["survey"]) <= {name for job in jobs for name in surveys[job]}


def test_ansible_builder_turns_the_definition_into_a_build_that_brings_tomlkit(tmp_path):
    command = [Path(sys.executable).with_name("ansible-builder"), "create", f"--context={tmp_path}"]
    subprocess.run(
        [*command, "--output-filename=Containerfile"],
        cwd=ROOT,
        capture_output=True,
        check=True,
        timeout=60,
    )

    assert (tmp_path / "_build/requirements.txt").read_text().startswith("tomlkit>=")
    assert "openssh-clients" in (tmp_path / "_build/bindep.txt").read_text()
    assert "ansible-core>=2.19" in (tmp_path / "Containerfile").read_text()
