"""Input that Ansible, YAML or a runtime would read otherwise than it was meant."""

import json

import pytest
import yaml
from ansible.parsing.splitter import parse_kv
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core import names
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.pause_image.options import (
    read_pause_image,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.registries.named import (
    named_registries,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._flow import flow
from ansible_collections.nodemend.k8s.plugins.plugin_utils._flow.options import read_settings
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks import (
    apply,
    fix_insecure_registry,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks.variables import (
    reject_misspelt,
)

from tests.unit.planning.fake_node import FakeNode, codes, daemon, fields
from tests.unit.planning.routes import CA


@pytest.mark.parametrize(
    "argument",
    [
        "nodemend_registry=a.test zebra.test",
        "nodemend_password=my zebra nodemend_zebra=1",
        'nodemend_error=Failed to pull image "zebra"',
        'nodemend_error=time="2026-01-01T00:00:00Z" level=error msg="PullImage zebra failed"',
    ],
)
def test_a_value_that_ansible_cut_at_a_space_is_refused_without_its_words(argument):
    with pytest.raises(BadInput, match="kept only its first word") as refusal:
        reject_misspelt(parse_kv(argument))
    assert "zebra" not in str(refusal.value)


@pytest.mark.parametrize(
    "versions", ["containerd=2.1, kubelet=1.35", "containerd=2.1 kubelet=1.35", "containerd 2.1"]
)
def test_a_space_among_versions_gets_advice_about_versions(versions):
    with pytest.raises(BadInput) as refusal:
        reject_misspelt(parse_kv(f"nodemend_upgrade_to={versions}"))
    assert "without a space, as in containerd=2.1,kubelet=1.35" in refusal.value.finding.fix


def test_a_log_line_in_its_own_quotes_is_taken():
    assert reject_misspelt(parse_kv("nodemend_error='level=error msg=failed' msg=hello")) is None


def run(playbook, text, node):
    variables = fields(yaml.safe_load(text), "nodemend_")
    prepared = flow.prepare(
        node, read_settings(variables, "test", False), playbook.requests(variables), []
    )
    return flow.carry_out(node, prepared, None).as_dict()


@pytest.mark.parametrize(
    ("playbook", "text", "label"),
    [
        (
            fix_insecure_registry,
            "{registry: a.test, username: bob, password: 0123456}",
            "nodemend_password",
        ),
        (
            fix_insecure_registry,
            "{registry: a.test, username: 007, password: word}",
            "nodemend_username",
        ),
        (
            apply,
            "registries: [{name: a.test, username: bob, password: 0123456}]",
            "nodemend_registries[0].password",
        ),
        (
            apply,
            "registries: [{name: a.test, "
            "mirrors: [{url: m.test, username: bob, password: 12:34:56}]}]",
            "nodemend_registries[0].mirrors[0].password",
        ),
    ],
)
@pytest.mark.parametrize("status", ["changed", "refused", "restored"])
def test_a_number_is_taken_for_a_login_with_a_warning_whatever_comes_of_it(
    playbook, text, label, status
):
    node = FakeNode() if status == "refused" else FakeNode(daemon("containerd", "1.7.24"))
    if status == "restored":
        failure = {"code": "unauthorized", "message": "No.", "evidence": ""}
        node.apply = lambda request: {"status": status, "failure": failure}
    result = run(playbook, text, node)
    assert result["status"] in (status, "skipped")
    [warning] = [finding for finding in result["findings"] if finding["code"] == "unquoted-number"]
    assert (warning["evidence"], warning["fix"]) == (label, "Put it in quotes.")
    assert "42798" not in json.dumps(result)


def test_a_quoted_number_is_stored_as_typed():
    node = FakeNode(daemon("containerd", "1.7.24"))
    result = run(
        fix_insecure_registry,
        "{registry: a.test, username: bob, password: '0123456', timeout: 5}",
        node,
    )
    assert "unquoted-number" not in codes(result)
    assert '"0123456"' in node.text("/etc/containerd/config.toml")


@pytest.mark.parametrize(
    "text",
    [
        "registry.test:5000",
        "Harbor.test",
        "10.0.0.1:5000/",
        "localhost:5000",
        "[fd00::1]:5000",
        "http://hub:81",
    ],
)
def test_a_registry_is_not_taken_for_an_image(text):
    with pytest.raises(BadInput, match="is a registry, not an image"):
        names.image(text)


@pytest.mark.parametrize("image", ["harbor:5000", "pause:3.9", "harbor/k8s/pause:3.9"])
@pytest.mark.parametrize(
    "setting", [{"transport": "http"}, {"transport": "unverified"}, {"ca": CA}]
)
def test_docker_hub_is_weakened_only_where_it_is_named(image, setting):
    with pytest.raises(BadInput, match="would apply to Docker Hub"):
        named_registries(fields({"image": image, **setting}))
    for named in ({"image": image, "registry": "docker.io"}, {"image": f"docker.io/{image}"}):
        [registry] = named_registries(fields({**named, **setting}))
        assert registry.access.changes_tls
    if image != "harbor:5000":  # as a pause image, that is a registry alone
        with pytest.raises(BadInput, match="would apply to Docker Hub"):
            read_pause_image(fields({"image": image, **setting}), "image")
    for named in ("docker.io/k8s/pause:3.9", "harbor.test"):
        assert read_pause_image(fields({"image": named, **setting}), "image")[1].changes_tls


@pytest.mark.parametrize("setting", [{"state": "absent"}, {"username": "bob", "password": "word"}])
def test_docker_hub_neither_loses_its_settings_nor_gets_a_login_meant_for_a_host(setting):
    with pytest.raises(BadInput, match="would apply to Docker Hub"):
        named_registries(fields({"image": "harbor:5000", **setting}))


def test_detection_leaves_a_docker_hub_that_is_only_implied():
    speaks_http = FakeNode(
        daemon("containerd", "1.7.24"),
        probe=lambda spec: "http-registry" if "https" in spec["url"] else None,
    )
    result = run(fix_insecure_registry, "image: team/app:1", speaks_http)
    assert (result["status"], result["files"]) == ("refused", [])
