"""Reading a kubeconfig, and what is said when the API server does not serve a request."""

import base64
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml
from ansible_collections.nodemend.k8s.plugins.plugin_utils._cluster import api as apis
from ansible_collections.nodemend.k8s.plugins.plugin_utils._cluster.kubeconfig import Source, load
from ansible_collections.nodemend.k8s.plugins.plugin_utils._cluster.nodes import list_nodes
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import Refusal
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks.cluster import read_cluster

from tests.unit.cluster.stand_in_api import TOKEN, Status, kube_node
from tests.unit.planning.fake_node import fields


def config(server="https://127.0.0.1:1", name="one", **user):
    return {
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": {"server": server}}],
        "users": [{"name": name, "user": user or {"token": TOKEN}}],
    }


def loaded(path=None, context=None, **environment):
    return load(
        Source(path and str(path), context),
        environment,
        lambda name: Path(name) if os.path.isfile(name) else None,
        lambda name: Path(name).read_bytes(),
    )


def saved(folder, content, name="config"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else yaml.safe_dump(content).encode())
    return path


def refusal_of(function, *arguments, **keywords):
    with pytest.raises(Refusal) as raised:
        function(*arguments, **keywords)
    return str(raised.value)


def node_names(credentials):
    return [node.name for node in list_nodes(apis.Api(credentials, 5))]


@pytest.fixture(autouse=True)
def no_retries(monkeypatch):
    monkeypatch.setattr(apis, "_RETRY_SECONDS", -1)


def test_a_cluster_is_used_only_on_request(tmp_path):
    assert read_cluster(fields({})) is None
    assert read_cluster(fields({"kubeconfig": "x", "cluster": "false", "drain": True})) is None
    assert "drain needs a cluster" in refusal_of(read_cluster, fields({"drain": True}))

    (tmp_path / ".kube").mkdir()
    saved(tmp_path / ".kube", config())
    assert "KUBECONFIG names no file" in refusal_of(loaded, HOME=str(tmp_path))


def test_the_first_file_of_the_environments_list_chooses_the_context(tmp_path):
    first = saved(tmp_path, config("https://127.0.0.1:1", "staging"), "first")
    second = saved(tmp_path, config("https://127.0.0.1:2", "production"), "second")
    listed = f"{first}:{tmp_path}/missing:{second}"

    assert loaded(KUBECONFIG=listed).server == "https://127.0.0.1:1"
    assert loaded(context="production", KUBECONFIG=listed).server == "https://127.0.0.1:2"
    assert "Did you mean production?" in refusal_of(loaded, context="producton", KUBECONFIG=listed)


def test_awxs_credential_logs_in(api):
    api.put("nodes", kube_node("a", "a"))

    credentials = loaded(K8S_AUTH_HOST=api.url, K8S_AUTH_API_KEY=f"{TOKEN}\n")

    assert node_names(credentials) == ["a"]


def test_a_login_program_beside_the_kubeconfig_logs_in(api, tmp_path):
    api.put("nodes", kube_node("a", "a"))
    version = "client.authentication.k8s.io/v1beta1"
    reply = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": TOKEN}}
    saved(tmp_path, f"#!/bin/sh\necho '{json.dumps(reply)}'".encode(), "log-in").chmod(0o755)
    plugin = {"apiVersion": version, "command": "./log-in", "args": None, "env": None}

    assert node_names(loaded(saved(tmp_path, config(api.url, exec=plugin)))) == ["a"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_kubeconfig_as_windows_saves_it_with_a_token_file_beside_it(api, tmp_path, encoding):
    api.put("nodes", kube_node("a", "a"))
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    text = yaml.safe_dump(config(api.url, tokenFile="token")).replace("\n", "\r\n")

    assert node_names(loaded(saved(tmp_path, text.encode(encoding)))) == ["a"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", "is not a kubeconfig"),
        (b"- SECRET", "is not a kubeconfig"),
        (b"users:\n\t- token: SECRET", "not valid YAML or JSON at line 2"),
        (config() | {"current-context": ""}, "no current context"),
        (config(""), "leads to no server"),
        (config() | {"clusters": None}, "names the cluster 'one', which is not in it"),
        (config() | {"users": []}, "names the user 'one', which is not in it"),
        (config("SECRET"), "not a URL"),
        (config(**{"client-key": "gone.key"}), "client-key file cannot be read"),
        (config(token="SECRET", **{"as": "viewer"}), "impersonates"),
        (config(**{"client-certificate-data": "SECRET"}), "cannot be loaded"),
        (config(exec={"apiVersion": "v1", "command": "false"}), "for its login has failed"),
        (config("http://127.0.0.1:1", token="SECRET\nline"), "no token can have"),
        (config("http://user:SECRET@127.0.0.1:1"), "http://127.0.0.1:1 does not answer"),
    ],
)
def test_a_bad_kubeconfig_is_refused_and_not_quoted(tmp_path, content, expected):
    told = refusal_of(lambda: node_names(loaded(saved(tmp_path, content))))

    assert expected in told
    assert "SECRET" not in told


def test_a_kubeconfigs_content_in_place_of_its_path_is_not_quoted():
    assert "SECRET" not in refusal_of(loaded, yaml.safe_dump(config(token="SECRET")))


def test_no_key_is_left_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    (tmp_path / "temporary").mkdir()
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=admin"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True)
    user = {
        f"client-{path.name}-data": base64.b64encode(path.read_bytes()).decode()
        for path in (key, certificate)
    }
    credentials = loaded(saved(tmp_path, config(**user)))

    for _again in range(2):
        assert "does not answer" in refusal_of(node_names, credentials)

    assert list((tmp_path / "temporary").iterdir()) == []


def test_a_list_is_paged_and_outlives_its_token(api, tmp_path):
    names = [f"node-{number}" for number in range(2 * apis.PAGE + 1)]
    api.put("nodes", *(kube_node(name, name) for name in names))

    def expire_once(*request):
        if len(api.requests) == 2:
            raise Status(410, "too old", metadata={"continue": str(apis.PAGE)})

    api.before = expire_once

    assert node_names(loaded(api.kubeconfig(tmp_path / "config"))) == names
    assert len(api.requests) == 4


def test_each_refusal_names_its_cause(api, tmp_path):
    wrong_token = loaded(api.kubeconfig(tmp_path / "config", token="old"))
    assert "does not accept the credentials" in refusal_of(node_names, wrong_token)

    credentials = loaded(api.kubeconfig(tmp_path / "config"))
    api.rules = []
    assert "cannot list nodes" in refusal_of(node_names, credentials)
    api.is_down = True
    assert f"{api.url} does not answer" in refusal_of(node_names, credentials)


def test_only_a_run_with_a_cluster_needs_the_client(fleet, tmp_path, monkeypatch):
    hide_client = "import sys; sys.modules['kubernetes'] = None"
    program = tmp_path / "ansible-playbook"
    program.write_text(
        f"#!{sys.executable}\n{hide_client}\nfrom ansible.cli.playbook import main\nmain()\n"
    )
    program.chmod(0o755)
    monkeypatch.setenv("NODEMEND_TEST_ANSIBLE_PLAYBOOK", str(program))
    fleet.add("a")

    refused = fleet.run()
    assert refused.codes("a") == ["missing-library"]
    assert "pip install 'kubernetes>=24.2,!=36.0.0,!=36.0.1'" in refused.output
    assert fleet.run(kubeconfig=None).statuses == {"a": "changed"}
