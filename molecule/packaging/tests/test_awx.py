"""awx/configure.yml with the real awx.awx and a stand-in API; then its jobs, by ansible-runner."""

import base64
import json
import re

import pytest
import yaml

from lab import REPOSITORY, awx, control, each, registry

DATA = yaml.safe_load((REPOSITORY / "awx/vars/templates.yml").read_text())
FIX = "nodemend: Fix an insecure registry"
SETTINGS = {
    "awx_organization": "Platform",
    "awx_project_url": "https://git.test/nodemend.git",
    "awx_image": "harbor.test/awx/nodemend:1",
    "awx_inventory": "Nodes",
    "awx_credentials": ["Node login"],
}


def configure(api, settings):
    env = {
        "ANSIBLE_COLLECTIONS_PATH": str(awx.collections_path()),
        "CONTROLLER_HOST": api.url,
        "CONTROLLER_OAUTH_TOKEN": "stand-in-token",
        "no_proxy": "127.0.0.1",
    }
    return control.run_command(
        ["ansible-playbook", "awx/configure.yml", "-e", json.dumps(settings)], env, REPOSITORY
    )


@pytest.fixture(scope="module")
def api():
    with awx.api() as api:
        for kind, name in (
            ("organizations", "Platform"),
            ("inventories", "Nodes"),
            ("credentials", "Node login"),
        ):
            api.add(kind, name=name)
        done = configure(api, SETTINGS)
        assert done.ok, done.stdout
        yield api


@pytest.fixture(scope="module")
def launch(api):
    def launch(
        name,
        nodes,
        project=REPOSITORY,
        playbook=None,
        env=None,
        artifacts=None,
        check=False,
        **answers,
    ):
        """Questions with no answer arrive as empty strings."""
        [template] = api.find("job_templates", name=name)
        blank = {
            question["variable"]: ""
            for question in api.related[template["id"], "survey_spec"]["spec"]
        }
        answers = {f"nodemend_{key}": value for key, value in answers.items()}
        assert answers.keys() <= blank.keys()
        variables = (artifacts or {}) | blank | answers
        return awx.launch(project, playbook or template["playbook"], nodes, variables, env, check)

    return launch


def statuses(job):
    return {
        name: node["status"] for name, node in job.artifacts["nodemend_summary"]["nodes"].items()
    }


def test_every_template_has_its_project_environment_login_and_survey(api):
    [project] = api.find("projects", scm_url=SETTINGS["awx_project_url"])
    [environment] = api.find("execution_environments", image=SETTINGS["awx_image"])
    [login] = api.find("credentials")
    for wanted in DATA["awx_job_templates"]:
        [made] = api.find(
            "job_templates", name=wanted["name"], playbook=wanted["playbook"], survey_enabled=True
        )
        assert (made["project"], made["execution_environment"]) == (
            project["id"],
            environment["id"],
        )
        assert api.related[made["id"], "credentials"] == [login["id"]]
        assert len(api.related[made["id"], "survey_spec"]["spec"]) == len(wanted["survey"])


def test_the_workflow_reaches_the_fix_only_by_approval(api):
    steps = {step["id"]: step for step in api.find("workflow_job_template_nodes")}
    runs = {
        number: api.objects[step["unified_job_template"]]["name"] for number, step in steps.items()
    }
    links = {
        (runs[number], link, runs[target])
        for (number, link), targets in api.related.items()
        if number in steps
        for target in targets
    }

    assert links == {
        ("nodemend: Diagnose", "always_nodes", "Fix the registry?"),
        ("Fix the registry?", "success_nodes", FIX),
    }
    assert len(api.find("workflow_approval_templates", name="Fix the registry?")) == 1


def test_a_missing_setting_is_named_before_anything_is_made():
    with awx.api() as api:
        done = configure(
            api, {key: value for key, value in SETTINGS.items() if key != "awx_inventory"}
        )

    assert not done.ok
    assert "missing required arguments: awx_inventory" in done.stdout
    assert not api.objects


def test_the_workflows_jobs_with_this_repository_as_the_project(launch, fleet):
    image = "many.test:6020/app:1"
    error = fleet["containerd"].pull(image).error + "\n{{ 6 * 7 }} {% broken"
    assert not fleet["docker"].pull(image)

    diagnosis = launch("nodemend: Diagnose", fleet.values(), error=error, image=image)

    assert diagnosis.status == "successful"
    assert "http-registry" in {
        cause["code"] for cause in diagnosis.artifacts["nodemend_summary"]["causes"]
    }

    answers = {
        "registry": "many.test:6020\r\n HTTP://Many.test:6021/\n",
        "image": image,
        "allow_disruption": "false",
    }
    job = launch(FIX, fleet.values(), artifacts=diagnosis.artifacts, max_failures=0, **answers)

    assert job.status == "successful"
    assert job.artifacts["nodemend_summary"]["playbook"] == "fix_insecure_registry"
    assert statuses(job) == {"containerd": "changed", "docker": "changed"}
    assert all(
        node.pull(f"many.test:{port}/app:1") for node in fleet.values() for port in (6020, 6021)
    )


def test_a_pasted_ca_and_a_login_with_the_installed_collection(
    launch, fleet, from_tarball, tmp_path
):
    node, image, user = fleet["containerd"], "harbor.test/app:1", "robot$nodes"
    password = registry.USERS[user]
    assert not node.pull(image)
    (tmp_path / "fix.yml").write_text(
        "- ansible.builtin.import_playbook: nodemend.k8s.fix_insecure_registry\n"
    )
    answers = {
        "image": image,
        "ca": registry.CA.read_text().replace("\n", "\r\n"),
        "username": user,
    }

    job = launch(FIX, [node], tmp_path, "fix.yml", from_tarball, password=password, **answers)

    assert job.status == "successful"
    assert job.artifacts["nodemend_summary"]["nodes"] == {
        "containerd": {"runtime": "containerd", "status": "changed", "proof": "pulled"}
    }
    assert node.pull("harbor.test/app:2")
    for secret in ("W@lrus9", base64.b64encode(f"{user}:{password}".encode()).decode()):
        assert secret not in job.output + job.events


def test_a_failed_job_still_has_the_summary_and_an_answer_is_never_templated(launch, fleet):
    answers = {"image": "basic.test/app:1", "ca": registry.CA.read_text(), "username": "alice"}
    # As a template, this would be the right password.
    password = "{{ '" + registry.USERS["alice"] + "' }}"

    job = launch(FIX, [fleet["containerd"]], password=password, **answers)

    assert job.status == "failed"
    assert statuses(job) == {"containerd": "refused"}
    assert [cause["code"] for cause in job.artifacts["nodemend_summary"]["causes"]] == [
        "unauthorized"
    ]
    assert registry.USERS["alice"] not in job.output + job.events


def test_slices_that_share_a_change_id_are_undone_by_one_job(launch, fleet):
    image = "many.test:6030/app:1"
    before = each(fleet, lambda node: node.fingerprint())
    for node in fleet.values():
        assert statuses(launch(FIX, [node], image=image, change="ticket-42")) == {
            node.name: "changed"
        }

    job = launch("nodemend: Roll back", fleet.values(), change="ticket-42")

    assert job.status == "successful"
    assert statuses(job) == {"containerd": "changed", "docker": "changed"}
    assert each(fleet, lambda node: node.fingerprint()) == before


@pytest.mark.parametrize(
    ("name", "answers", "expected"),
    [
        (
            "Fix the pause image",
            {"pause_image": " registry.test:5000/k8s/pause:3.10 "},
            {"would_change"},
        ),
        (
            "Trust a CA",
            {"ca": str(registry.CA), "ca_endpoints": "https://private.test\r\n"},
            {"would_change"},
        ),
        # What it finds depends on the kernel, which the nodes share with the machine.
        ("Fix the pod network", {"pod_cidr": "10.244.0.0/16"}, {"ok", "would_change", "skipped"}),
        ("Migrate containerd", {}, {"ok", "would_change"}),
        ("Apply the inventory", {}, {"skipped"}),
    ],
)
def test_the_other_templates_as_check_jobs(launch, fleet, name, answers, expected):
    job = launch(f"nodemend: {name}", [fleet["containerd"]], check=True, **answers)

    assert job.status == "successful"
    assert job.artifacts["nodemend_summary"]["check_mode"]
    assert statuses(job)["containerd"] in expected


def test_an_environment_without_tomlkit_says_so(launch, fleet, tmp_path):
    (tmp_path / "tomlkit.py").write_text("raise ModuleNotFoundError('tomlkit')\n")

    job = launch(
        FIX, [fleet["containerd"]], env={"PYTHONPATH": str(tmp_path)}, image="many.test:6040/app:1"
    )

    assert job.status == "failed"
    assert re.search("tomlkit is missing on the controller", job.output)
