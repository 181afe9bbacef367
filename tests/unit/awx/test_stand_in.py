"""The lab's stand-in for AWX's API refuses what AWX refuses."""

import pytest

from lab import REPOSITORY, awx

QUESTION = {"type": "text", "question_name": "A", "variable": "a", "required": False}
FIELD = {"id": "token", "label": "Token"}


@pytest.fixture
def api():
    return awx.Api(REPOSITORY)


@pytest.fixture
def organization(api):
    return api.create("organizations", name="Default")["id"]


@pytest.fixture
def template(api, organization):
    return api.create(
        "job_templates",
        name="Job",
        project=api.create("projects", name="Project", organization=organization)["id"],
        inventory=api.create("inventories", name="Nodes", organization=organization)["id"],
        playbook="playbooks/apply.yml",
        survey_enabled=True,
        ask_credential_on_launch=True,
    )


def status(api, method, path, body=None):
    try:
        return api.answer(method, f"/api/v2/{path}", body or {})[0]
    except awx.Rejected as rejected:
        return rejected.status


def post_survey(api, template, *questions):
    survey = {"name": "", "description": "", "spec": list(questions)}
    return status(api, "POST", f"job_templates/{template['id']}/survey_spec/", survey)


def test_urls_methods_and_fields(api, template):
    approval = api.create("workflow_approval_templates", name="Go?")["id"]
    own = f"job_templates/{template['id']}/"

    assert status(api, "GET", f"workflow_approval_templates/{approval}/") == 200
    assert status(api, "GET", f"workflow_approval_templates/{approval}/success_nodes/") == 404
    assert status(api, "GET", f"job_templates/{approval}/") == 404
    assert status(api, "GET", "workflow_approval_templates/") == 404
    assert status(api, "GET", "templates/") == 404
    assert status(api, "POST", own) == 405
    assert status(api, "POST", "unified_job_templates/") == 405
    assert status(api, "GET", "job_templates/?colour=red") == 400
    assert status(api, "POST", "job_templates/", template) == 400
    assert status(api, "PATCH", own, {"playbook": "galaxy.yml"}) == 400
    assert status(api, "PATCH", own, {"inventory": approval}) == 400


@pytest.mark.parametrize(
    "questions",
    [
        [],
        [QUESTION, QUESTION],
        [QUESTION | {"required": "no"}],
        [QUESTION | {"type": "boolean"}],
        [QUESTION | {"max": "9"}],
        [QUESTION | {"default": 1}],
        [QUESTION | {"type": "multiplechoice"}],
        [QUESTION | {"type": "multiplechoice", "choices": ["x"], "default": "y"}],
    ],
)
def test_a_wrong_survey(api, template, questions):
    assert post_survey(api, template, QUESTION) == 200
    assert post_survey(api, template, *questions) == 400


def test_a_launch_drops_what_is_not_asked_and_refuses_a_wrong_answer(api, template):
    post_survey(api, template, QUESTION | {"max": 3})

    launched = api.launch("Job", extra_vars={"a": "yes", "b": "no"}, forks=9)

    assert launched.ignored_fields == {"extra_vars": {"b": "no"}, "forks": 9}
    assert launched.extra_vars[0].keys() & {"a", "b"} == {"a"}
    assert launched.options == []
    for answer in ("long", 1):
        with pytest.raises(awx.Rejected, match="answer for a"):
            api.launch("Job", extra_vars={"a": answer})


def test_links_between_nodes(api):
    def node(identifier, workflow):
        fields = {"identifier": identifier, "workflow_job_template": workflow["id"]}
        return api.create("workflow_job_template_nodes", **fields)["id"]

    def link(first, word, second):
        return status(api, "POST", f"workflow_job_template_nodes/{first}/{word}/", {"id": second})

    ours, other = (api.create("workflow_job_templates", name=name) for name in "12")
    a, b, c, stranger = node("a", ours), node("b", ours), node("c", ours), node("a", other)

    assert (link(a, "success_nodes", b), link(b, "always_nodes", c)) == (204, 204)
    assert link(a, "failure_nodes", b) == 400
    assert link(c, "success_nodes", a) == 400
    assert link(a, "success_nodes", a) == 400
    assert link(a, "success_nodes", stranger) == 400


@pytest.mark.parametrize(
    "fault",
    [
        {"kind": "ssh"},
        {"inputs": {"fields": [FIELD, FIELD]}},
        {"inputs": {"fields": [FIELD | {"ask_at_runtime": True}]}},
        {"inputs": {"fields": [FIELD | {"type": "boolean", "secret": True}]}},
        {"inputs": {"fields": [FIELD | {"hint": "x"}]}},
        {"injectors": {"env": {"ANSIBLE_BECOME": "{{ token }}"}}},
        {"injectors": {"env": {"JOB_ID": "{{ token }}"}}},
        {"injectors": {"extra_vars": {"a": {"b": "{{ other }}"}}}},
        {"injectors": {"extra_vars": {"a-b": "x"}}},
        {"injectors": {"extra_vars": {"a": 1}}},
        {"injectors": {"vars": {}}},
    ],
)
def test_a_wrong_credential_type(api, fault):
    right = {"name": "Type", "kind": "cloud", "inputs": {"fields": [FIELD]}}

    assert status(api, "POST", "credential_types/", right | fault) == 400
    assert status(api, "POST", "credential_types/", right) == 201


def test_credentials_fit_their_type_and_a_job_has_one_of_each(api, organization, template):
    custom = api.create("credential_types", name="T", kind="cloud", inputs={"fields": [FIELD]})
    fields = {"organization": organization, "credential_type": custom["id"]}
    first, second = (api.create("credentials", name=name, **fields)["id"] for name in "12")
    own = f"job_templates/{template['id']}/"

    assert status(api, "POST", "credentials/", fields | {"name": "3", "inputs": {"a": ""}}) == 400
    assert status(api, "PATCH", f"credential_types/{custom['id']}/", {"inputs": {}}) == 403
    assert status(api, "POST", f"{own}credentials/", {"id": first}) == 204
    assert status(api, "POST", f"{own}credentials/", {"id": second}) == 400
    assert status(api, "POST", f"{own}launch/", {"credentials": [second]}) == 201
    assert status(api, "POST", f"{own}launch/", {"credentials": [first, second]}) == 400
    assert status(api, "POST", f"{own}launch/", {"credentials": []}) == 400
