"""One run tells every reason to refuse, and its advice starts from what was given."""

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.settings import Settings
from ansible_collections.nodemend.k8s.plugins.plugin_utils._flow import flow
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks import (
    apply,
    diagnose,
    fix_insecure_registry,
    migrate_containerd,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks.audience import Audience

from tests.unit.planning.fake_node import FakeNode, daemon, fields
from tests.unit.planning.routes import CA

LOGIN = {"username": "bob", "password": "Zebra"}


def node(kind, faults, **keywords):
    def probe(spec):
        return next((code for host, code in faults.items() if host in spec["url"]), None)

    version = {"docker": "26.1.5", "containerd": "1.7.24"}[kind]
    return FakeNode(daemon(kind, version), probe=probe, **keywords)


def findings(on, playbook=apply, check_mode=False, **values):
    variables = fields(values, "nodemend_")
    name = playbook.__name__.rpartition(".")[2]
    settings = Settings("test", check_mode=check_mode)
    prepared = flow.prepare(on, settings, playbook.requests(variables), [])
    return Audience.read(name, playbook.VARIABLES, variables).present(prepared.result).findings


def errors(*arguments, **values):
    return [each for each in findings(*arguments, **values) if each.severity == "error"]


def test_every_refused_entry_and_variable_is_named_whichever_step_refuses_it():
    docker = node("docker", {"ca.test": "untrusted-ca", "gone.test": "dns", "shut.test": "dns"})
    found = errors(
        docker,
        registries=[
            {"name": "good.test:5000", "transport": "http"},
            {"name": "docker.io", "mirrors": ["m.test"], "fallback": False},
            {"name": "quay.test", "mirrors": ["m.test"]},
            {"name": "gone.test", "transport": "detect"},
            {"name": "ca.test", "transport": "https"},
            {"name": "shut.test", "transport": "http"},
        ],
    )

    subjects = ["docker.io", "quay.test", "gone.test", "ca.test", "shut.test"]
    assert sorted(each.entry for each in found) == sorted(subjects)
    assert all(each.entry in each.message for each in found)
    assert docker.work is None


def test_a_refused_variable_does_not_hide_the_next():
    docker = FakeNode(daemon("docker", "26.1.5", "--debug"), probe=lambda spec: "dns")
    first, second = errors(
        docker,
        docker_daemon={"debug": True},
        registries=[{"name": "gone.test", "transport": "http"}],
    )
    assert first.message.startswith("nodemend_docker_daemon: ")
    assert second.message.startswith("gone.test ")


def test_a_broken_file_is_told_once_and_blamed_on_no_entry():
    docker = node("docker", {}, files={"/etc/docker/daemon.json": "{broken"})
    entries = [{"name": name, "transport": "http"} for name in ("a.test", "b.test")]
    [error] = errors(docker, registries=entries, docker_daemon={"debug": True})
    assert (error.code, error.entry) == ("docker-config", None)


def test_a_mirror_is_not_refused_for_the_ca_of_an_entry_that_was_left_out():
    def probe(spec):
        return None if spec.get("ca") else "untrusted-ca"

    entries = [
        {"name": "harbor.test", "ca": CA, "fallback": False},
        {"name": "docker.io", "mirrors": ["harbor.test"]},
    ]
    [error] = errors(FakeNode(daemon("docker", "26.1.5"), probe=probe), registries=entries)
    assert error.message.startswith("harbor.test: ")


def test_all_bad_entries_and_variables_are_told_together():
    values = {"registries": [{"name": "nas"}, {"name": "a.test"}, {}], "docker_daemon": ["debug"]}
    with pytest.raises(BadInput) as refusal:
        apply.requests(fields(values, "nodemend_"))
    assert [each.message.split()[0] for each in refusal.value.findings] == [
        "nodemend_docker_daemon",
        "nodemend_registries[0]:",
        "nodemend_registries[2].name",
    ]


@pytest.mark.parametrize(
    ("playbook", "values", "advice"),
    [
        (
            apply,
            {"registries": [{"name": "a.test", "transport": "https"}]},
            "(`ca: ca.pem` in its entry of nodemend_registries)",
        ),
        (
            fix_insecure_registry,
            {"registry": "a.test", "transport": "https"},
            "(`-e nodemend_ca=ca.pem`)",
        ),
        (
            migrate_containerd,
            {"image": "a.test/app:1"},
            "(`-e nodemend_ca=ca.pem` to playbooks/fix_insecure_registry.yml)",
        ),
    ],
)
def test_advice_names_a_variable_where_this_playbook_reads_it(playbook, values, advice):
    [error] = errors(node("containerd", {"a.test": "untrusted-ca"}), playbook, **values)
    assert advice in error.fix


def test_advice_on_drift_is_for_the_inventory():
    wanted = [{"name": "a.test", "transport": "detect"}]
    found = findings(node("containerd", {"a.test": "untrusted-ca"}), diagnose, registries=wanted)
    [drift] = [each for each in found if each.code == "drift"]
    assert "`ca: ca.pem` in its entry of nodemend_registries" in drift.fix


@pytest.mark.parametrize(
    ("code", "given", "advice"),
    [
        ("unauthorized", LOGIN, "The login that was given for a.test"),
        ("unauthorized", {"image": "a.test/app:1"}, "Give a `username`"),
        ("untrusted-ca", {"ca": CA}, "The CA that was given for a.test"),
    ],
)
def test_advice_does_not_ask_for_what_was_given(code, given, advice):
    [error] = errors(node("containerd", {"a.test": code}), registries=[{"name": "a.test", **given}])
    assert error.fix.startswith(advice)


def test_docker_is_said_to_send_a_mirror_no_login():
    def probe(spec):
        if "docker.io" in spec["url"]:
            return "dns"
        return None if "Zebra" in str(spec) else "unauthorized"

    entries = [
        {"name": "harbor.test", **LOGIN},
        {"name": "docker.io", "mirrors": ["harbor.test"], "image": "docker.io/library/app:1"},
    ]
    docker = FakeNode(daemon("docker", "26.1.5"), probe=probe)
    [error] = errors(docker, check_mode=True, registries=entries)
    assert error.fix.startswith("This runtime sends no login to the mirror harbor.test.")
