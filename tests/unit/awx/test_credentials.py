"""A credential's login goes to the registry that it names, and to no other."""

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._awx.credentials import bound_logins
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.fields import Fields
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.registry import Login, by_host
from ansible_collections.nodemend.k8s.plugins.plugin_utils._flow import flow
from ansible_collections.nodemend.k8s.plugins.plugin_utils._flow.options import read_settings
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks import (
    apply,
    diagnose,
    fix_insecure_registry,
    fix_pause_image,
    migrate_containerd,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks.variables import takes_logins

from tests.unit.planning.fake_node import FakeNode, daemon

LOGIN = Login("robot", "Zebra7-quartz")
CREDENTIAL = {"registry": "https://Harbor.test/", "username": "robot", "password": LOGIN.password}


def answered(**answers):
    logins = bound_logins({"awx_nodemend_login_1": CREDENTIAL})
    return Fields(answers, answers.keys(), lambda name: None, "nodemend_", logins)


def logins_and_notes(playbook, **answers):
    variables = answered(**answers)
    registries = []
    for request in playbook.requests(variables):
        registries += getattr(request, "registries", ())
        if hasattr(request, "wanted"):
            registries.append(request.wanted.registry)
    logins = {host: access.login for host, access in by_host(registries).items() if access.login}
    return logins, [note.code for note in read_settings(variables, "id", False).warnings]


@pytest.mark.parametrize(
    ("playbook", "answers"),
    [
        (fix_insecure_registry, {"registry": "harbor.test"}),
        (fix_insecure_registry, {"image": "harbor.test/app:1"}),
        (fix_insecure_registry, {"registry": "other.test,HARBOR.test"}),
        (fix_pause_image, {"pause_image": "harbor.test/k8s/pause:3.10"}),
        (apply, {"registries": [{"name": "other.test"}, {"name": "harbor.test"}]}),
        (apply, {"registries": [{"name": "harbor.test", "mirrors": ["https://other.test"]}]}),
    ],
)
def test_its_registry_alone_gets_it(playbook, answers):
    assert logins_and_notes(playbook, **answers) == ({"harbor.test": LOGIN}, [])


@pytest.mark.parametrize(
    ("playbook", "answers"),
    [
        (fix_insecure_registry, {"registry": "harbor.test:81"}),
        (fix_insecure_registry, {"registry": "harbor.test.other.test,a.harbor.test"}),
        (fix_insecure_registry, {"image": "other.test/harbor.test/app:1"}),
        (fix_insecure_registry, {"image": "app:1"}),
        (fix_insecure_registry, {"registry": "harbor.test", "state": "absent"}),
        (fix_pause_image, {"pause_image": "other.test/pause:3.10"}),
        (apply, {"registries": [{"name": "other.test", "mirrors": ["https://harbor.test"]}]}),
        (apply, {"registries": [{"name": "harbor.test", "remove": ["login"]}]}),
        (diagnose, {"image": "harbor.test/app:1"}),
    ],
)
def test_otherwise_nothing_gets_it_and_a_note_says_so(playbook, answers):
    assert logins_and_notes(playbook, **answers) == ({}, ["unused-login"])


def test_a_login_that_is_typed_wins():
    answers = {"registry": "harbor.test", "username": "bob", "password": "typed"}

    assert logins_and_notes(fix_insecure_registry, **answers) == (
        {"harbor.test": Login("bob", "typed")},
        ["unused-login"],
    )


def test_the_answers_still_say_where_it_is_kept():
    [kept] = fix_insecure_registry.requests(answered(registry="harbor.test", login_store="kubelet"))
    [once] = fix_pause_image.requests(answered(pause_image="harbor.test", store_login="false"))

    assert kept.registries[0].access.kubelet_keeps_login
    assert (once.wanted.unstored_login, once.wanted.stored_access.login) == (LOGIN, None)


def test_a_pull_that_is_refused_for_want_of_a_login_says_that_it_was_not_used():
    with pytest.raises(BadInput) as refusal:
        fix_pause_image.requests(answered(pause_image="other.test", store_login="false"))

    assert [finding.code for finding in refusal.value.findings] == ["bad-input", "unused-login"]


def test_a_migration_stores_no_login_for_the_image_that_proves_it():
    assert not takes_logins(migrate_containerd.VARIABLES)


def test_a_diagnosis_finds_drift_from_the_login_that_apply_would_store():
    def findings(node):
        variables = answered(registries=[{"name": "harbor.test"}], prove=False)
        settings = read_settings(variables, "id", False)
        prepared = flow.prepare(node, settings, diagnose.requests(variables), variables.secrets())
        return [finding for finding in prepared.result.findings if finding.code == "drift"]

    [drift] = findings(FakeNode(daemon("docker", "26.1.5")))

    assert "config.json" in drift.evidence


def test_it_is_a_secret_even_if_unused_and_is_not_suggested_for_the_inventory():
    [change] = fix_insecure_registry.requests(answered(registry="harbor.test"))
    change.transports["harbor.test"] = "https"

    assert LOGIN.password in answered(registry="other.test").secrets()
    assert change.as_inventory() == {
        "nodemend_registries": [{"name": "harbor.test", "transport": "https"}]
    }


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ({"registry": "harbor.test"}, "Two of the job's credentials are for harbor.test."),
        ({"registry": ""}, "login 2 is wrong. Its registry is missing."),
        ({"registry": "*"}, 'login 2 is wrong. A login cannot be for "*".'),
        ({"registry": "a.test/project"}, "has a path in it"),
        ({"registry": "a.test", "password": ""}, "login 2 is wrong."),
        ({"registry": "a.test", "username": ""}, "login 2 is wrong."),
    ],
)
def test_a_wrong_credential_is_named(second, words):
    variables = {"awx_nodemend_login_1": CREDENTIAL, "awx_nodemend_login_2": CREDENTIAL | second}

    with pytest.raises(BadInput) as refusal:
        bound_logins(variables)

    assert words in str(refusal.value)
    assert LOGIN.password not in str(refusal.value)
