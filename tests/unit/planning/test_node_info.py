"""node_info gives each runtime's registries in the form that the option `registries` takes."""

import json

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.node_info import NodeInfo

from tests.unit.planning.routes import CA, PAIR, applied
from tests.unit.planning.runtimes import CERTS, NODES

PRIVATE = {"name": "private.test", "transport": "https", "ca": CA}
MIRRORED = {
    "name": "docker.io",
    "transport": "https",
    "mirrors": [{"url": "https://mirror.test", "transport": "https"}],
    "fallback": True,
}


def entries(node):
    [runtime] = [each for each in node.run(NodeInfo())["runtimes"] if each["in_use"]]
    assert [entry["name"] for entry in runtime["registry_entries"]] == list(runtime["registries"])
    return {entry["name"]: entry for entry in runtime["registry_entries"]}


@pytest.mark.parametrize("kind", NODES)
def test_it_returns_what_was_set_and_another_node_takes_that(kind):
    node, copy = NODES[kind](), NODES[kind]()
    applied(node, PRIVATE, MIRRORED)

    found = entries(node)
    applied(copy, *found.values())

    assert (found["private.test"], found["docker.io"]) == (PRIVATE, MIRRORED)
    assert entries(copy) == found


@pytest.mark.parametrize("kind", NODES)
def test_secrets_are_named_and_left_out(kind):
    node = NODES[kind]()
    applied(node, {"name": "a.test", "username": "me", "password": "hunter2", **PAIR})

    assert entries(node)["a.test"] == {
        "name": "a.test",
        "transport": "https",
        "unlisted": ["login", "client_cert"],
    }


def test_secrets_in_a_url_a_header_and_a_file_of_cas_are_left_out():
    hosts = """\
[host."https://me:hunter2@mirror.test/v2/hub?token=hunter2"]
override_path = true
capabilities = ["pull"]
ca = "both.pem"
header = { Authorization = "Bearer hunter2" }
"""
    folder = f"{CERTS}/a.test"
    files = {f"{folder}/hosts.toml": hosts, f"{folder}/both.pem": CA + PAIR["client_key"]}

    entry = entries(NODES["hosts"](files))["a.test"]

    [mirror] = entry["mirrors"]
    assert entry["unlisted"] == ["in_mirrors"]
    assert "hunter2" not in json.dumps(mirror)
    assert (mirror["ca"], mirror["unlisted"]) == (CA, ["login", "headers", "digests_only"])


@pytest.mark.parametrize(
    ("kind", "unlisted"), [("hosts", {}), ("docker", {"unlisted": ["unverified"]})]
)
def test_plain_http_says_whether_unverified_https_is_tried_too(kind, unlisted):
    node = NODES[kind]()
    applied(node, {"name": "a.test:5000", "transport": "http"})

    assert entries(node)["a.test:5000"] == {"name": "a.test:5000", "transport": "http", **unlisted}


def test_dockers_insecure_ranges_are_returned_too():
    config = json.dumps({"insecure-registries": ["10.0.0.0/8", "a.test:5000"]})

    [docker] = NODES["docker"]({"/etc/docker/daemon.json": config}).run(NodeInfo())["runtimes"]

    assert docker["insecure_ranges"] == ["10.0.0.0/8"]
