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
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks.variables import (
    ROLLOUT,
    WANTED_STATE,
)

ROOT = Path(__file__).parents[2]


def load(path):
    return yaml.safe_load((ROOT / path).read_text())


QUESTIONS = load("awx/vars/surveys.yml")["awx_questions"]
WORKFLOW = load("awx/vars/templates.yml")["awx_workflow"]
TEMPLATES = {
    Path(template["playbook"]).stem: template
    for template in load("awx/vars/templates.yml")["awx_job_templates"]
}
ROLES = {
    "fix_insecure_registry": "registries",
    "fix_pause_image": "pause_image",
    "fix_ca_trust": "ca_trust",
    "fix_pod_network": "pod_network",
    "diagnose": "diagnose",
    "apply": "node",
}
# The least that someone must answer.
NEEDED = {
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


def code(playbook):
    return importlib.import_module(
        f"ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks.{playbook}"
    )


def test_every_playbook_has_a_template():
    playbooks = {str(path.relative_to(ROOT)) for path in ROOT.glob("playbooks/[!_]*.yml")}
    assert {template["playbook"] for template in TEMPLATES.values()} == playbooks


def test_every_question_is_asked():
    assert {
        name for template in TEMPLATES.values() for name in template["survey"]
    } == QUESTIONS.keys()


@pytest.mark.parametrize("question", QUESTIONS.values(), ids=QUESTIONS)
def test_a_question_has_the_shape_that_awx_demands(question):
    assert question["type"] in ("text", "textarea", "password", "integer", "multiplechoice")
    assert isinstance(question["required"], bool)
    assert question["question_name"]
    assert bool(question.get("choices")) == (question["type"] == "multiplechoice")
    assert all(isinstance(choice, str) for choice in question.get("choices", ()))
    assert (question["type"] == "password") == ("password" in question["variable"])
    assert "default" not in question, "it would override the inventory"


@pytest.mark.parametrize("playbook", TEMPLATES)
def test_a_survey_asks_once_for_variables_that_its_playbook_reads(playbook):
    names = asked(TEMPLATES[playbook])
    assert len(names) == len(set(names))
    assert set(names) <= {*code(playbook).VARIABLES, *ROLLOUT}


@pytest.mark.parametrize(("playbook", "role"), ROLES.items())
def test_a_survey_matches_the_roles_argument_spec(playbook, role):
    options = load(f"roles/{role}/meta/argument_specs.yml")["argument_specs"]["main.yml"]["options"]
    assert {
        f"nodemend_{name}" for name in asked(TEMPLATES[playbook]) if name != "serial"
    } <= options.keys()


@pytest.mark.parametrize("playbook", ["apply", "diagnose"])
def test_a_blank_answer_cannot_hide_the_inventorys_wanted_state(playbook):
    assert not {*asked(TEMPLATES[playbook]), *asked(WORKFLOW)} & set(WANTED_STATE)


@pytest.mark.parametrize("playbook", TEMPLATES)
def test_a_playbook_takes_blank_answers_and_every_choice_offered(playbook):
    questions = [QUESTIONS[name] for name in TEMPLATES[playbook]["survey"]]
    blank = dict.fromkeys(asked(TEMPLATES[playbook]), "") | NEEDED.get(playbook, {})
    filled_in_surveys = [blank]
    for question in questions:
        name = question["variable"].removeprefix("nodemend_")
        filled_in_surveys += [blank | {name: choice} for choice in question.get("choices", ())]

    for answers in filled_in_surveys:
        fields = Fields(answers, answers.keys(), lambda name: None, "nodemend_")
        assert read_settings(fields, "id", False).allow_disruption == (
            answers.get("allow_disruption") == "true"
        )
        assert code(playbook).requests(fields)


def test_no_choice_is_left_out():
    assert set(QUESTIONS["transport"]["choices"]) == set(TRANSPORTS)
    assert set(QUESTIONS["fail_on"]["choices"]) == {"never", *SEVERITIES}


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
