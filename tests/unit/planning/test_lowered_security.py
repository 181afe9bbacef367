"""No check is switched off, and no dead endpoint or sharing switched on, unasked."""

import json

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.docker_daemon import (
    DockerDaemon,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.migrate_containerd import (
    MigrateContainerd,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks import migrate_containerd

from tests.unit.planning.fake_node import FakeNode, codes, daemon, error_of, fields
from tests.unit.planning.routes import CA, applied, urls
from tests.unit.planning.test_migration import CERTS, legacy, mirror
from tests.unit.planning.test_rancher import CONFIG, GENERATED, REGISTRIES, k3s, written

DAEMON_JSON, INSECURE, MIRRORS = (
    "/etc/docker/daemon.json",
    "insecure-registries",
    "registry-mirrors",
)
HUB_API = "https://registry-1.docker.io/v2"
ADDRESSES = {
    "a.test": ["fd00::7", "10.1.2.3"],
    "local.test": ["127.0.0.1"],
    "registry-1.docker.io": ["198.18.0.9"],
}
RESOLVER = {"addresses": lambda question: ADDRESSES.get(question["name"], [])}
CAUSES_MIGRATION = {"name": "b.test", "mirrors": ["n.test"], "fallback": False}


def refusal(node, result):
    assert (result["status"], node.work) == ("refused", None)
    return error_of(result)


@pytest.mark.parametrize("name", ["docker.io", "*"])
@pytest.mark.parametrize("endpoint", ["http://m.test/", "m.test:5000/", "https://m.test//"])
@pytest.mark.parametrize(
    "migrate",
    [
        lambda node, **settings: node.run(MigrateContainerd(), **settings),
        lambda node, **settings: node.run(
            *migrate_containerd.requests(fields({"image": "app:1"})), **settings
        ),
        lambda node, **settings: node.registries(CAUSES_MIGRATION, **settings),
        lambda node, **settings: node.registries(
            CAUSES_MIGRATION, {"name": "docker.io", "ca": CA}, **settings
        ),
        lambda node, **settings: node.registries(
            {"name": "m.test", "ca": CA}, method="hosts", **settings
        ),
    ],
    ids=["playbook", "with-proof", "list", "named-too", "method"],
)
def test_a_migration_wakes_no_dead_endpoint_without_consent(name, endpoint, migrate):
    node = legacy(mirror(name, endpoint))
    assert f"{endpoint}, which has never worked" in refusal(node, migrate(node))
    assert migrate(node, allow_disruption=True)["status"] == "changed"
    assert "m.test" in urls(node, "docker.io")[0]


@pytest.mark.parametrize(
    ("mirrors", "expected"), [([], []), (["http://m.test"], ["http://m.test/v2"])]
)
def test_a_list_that_gives_the_mirrors_needs_no_consent(mirrors, expected):
    node = legacy(mirror("docker.io", "http://m.test/"))
    applied(node, CAUSES_MIGRATION, {"name": "docker.io", "mirrors": mirrors})
    assert urls(node, "docker.io") == [*expected, HUB_API]


def test_docker_hubs_own_dead_endpoint_over_http_stays_dead():
    node = legacy(mirror("docker.io", "http://registry-1.docker.io/"))
    assert applied(node, {"name": "docker.io", "image": "app:1"})["files"] == []


def test_an_image_to_prove_with_does_not_excuse_a_dormant_file():
    dormant = {f"{CERTS}/docker.io/hosts.toml": '[host."http://m.test"]\n'}
    node = legacy(mirror("b.test", "n.test"), files=dormant)
    result = node.run(*migrate_containerd.requests(fields({"image": "app:1"})))
    assert "docker.io would go from [https] to [mirror http://m.test" in refusal(node, result)


def test_a_login_for_docker_hub_wakes_no_insecure_mirror():
    files = {
        "/etc/containerd/config.toml": mirror("docker.io", "http://m.test")
    }  # unread, as it has no version
    node = FakeNode(daemon("containerd", "1.7.24"), files=files)
    result = node.registries({"name": "docker.io", "username": "bob", "password": "word"})
    assert "docker.io would go from [https] to [mirror http://m.test" in refusal(node, result)


def docker(settings=None, version="28.5.2", store=True):
    settings = settings or {}
    live = {
        "containerd_store": store,
        "config": {key: sorted(settings.get(key, [])) for key in (INSECURE, MIRRORS)},
    }
    files = {DAEMON_JSON: json.dumps(settings)}
    return FakeNode(daemon("docker", version, live=live), files=files, answers=RESOLVER)


def keys(settings):
    return lambda node, **options: node.run(DockerDaemon(settings, [], {}), **options)


def entry(**wanted):
    return lambda node, **options: node.registries(wanted, **options)


@pytest.mark.parametrize(
    ("settings", "change", "cause"),
    [
        (
            {},
            entry(name="docker.io", mirrors=[{"url": "m.test", "transport": "unverified"}]),
            "m.test is in",
        ),
        ({}, entry(name="docker.io", mirrors=["http://localhost:5000"]), "loopback"),
        ({}, entry(name="docker.io", mirrors=["https://local.test"]), "loopback"),
        (
            {INSECURE: ["m.test"]},
            entry(name="docker.io", mirrors=["http://m.test"]),
            "m.test is in",
        ),
        ({INSECURE: ["10.0.0.0/8"]}, entry(name="docker.io", mirrors=["a.test"]), "10.0.0.0/8"),
        (
            {MIRRORS: ["http://m.test:81"]},
            entry(name="m.test:81", transport="http"),
            "m.test:81 is in",
        ),
        ({}, keys({MIRRORS: ["http://m.test"], INSECURE: ["http://m.test"]}), "m.test is in"),
        ({MIRRORS: ["https://a.test"]}, keys({INSECURE: ["10.0.0.0/8"]}), "10.1.2.3"),
        ({}, keys({INSECURE: ["0.0.0.0/0"]}), "registry-1.docker.io has the address"),
    ],
)
def test_docker_hub_stays_verified_with_the_containerd_store(settings, change, cause):
    node = docker(settings)
    error = refusal(node, change(node))
    assert "Docker Hub's own certificate" in error
    assert cause in error
    assert "fix_ca_trust" in error
    assert change(node, allow_disruption=True)["status"] == "changed"
    for unaffected in (docker(settings, store=False), docker(settings, version="26.1.5")):
        assert change(unaffected)["status"] == "changed"


def test_switching_the_store_on_beside_an_insecure_mirror_needs_consent():
    node = docker({MIRRORS: ["http://m.test"], INSECURE: ["m.test"]}, store=False)
    assert "Docker Hub's own" in refusal(
        node, keys({"features": {"containerd-snapshotter": True}})(node)
    )


def test_an_http_mirror_gets_no_insecure_entry_with_that_store():
    node = docker()
    applied(node, {"name": "docker.io", "mirrors": [{"url": "m.test:81", "transport": "http"}]})
    assert json.loads(node.text(DAEMON_JSON)) == {MIRRORS: ["http://m.test:81"]}


def test_a_docker_hub_that_is_unverified_already_blocks_only_a_request_to_verify_it():
    node = docker({MIRRORS: ["https://m.test"], INSECURE: ["m.test"]})
    assert "m.test is in" in refusal(
        node, node.registries({"name": "docker.io", "transport": "https"})
    )
    applied(node, {"name": "b.test", "transport": "http"})


def crio(insecure, version="1.33.0"):
    files = {"/etc/crio/crio.conf": f"[crio.image]\ninsecure_registries = {json.dumps(insecure)}\n"}
    return FakeNode(daemon("crio", version), files=files, answers=RESOLVER)


@pytest.mark.parametrize("make", [lambda insecure: docker({INSECURE: insecure}, store=False), crio])
@pytest.mark.parametrize(
    ("insecure", "name", "cause"),
    [
        (["10.0.0.0/8"], "a.test:5000", "10.1.2.3, in the insecure range 10.0.0.0/8"),
        (["fd00::/8"], "a.test", "fd00::/8"),
        (["10.0.0.0/8", "10.1.2.3"], "10.1.2.3", "10.0.0.0/8"),
        ([], "localhost", "loopback"),
        (["localhost:5000"], "localhost:5000", "loopback"),
        ([], "local.test", "loopback"),
    ],
)
def test_https_is_not_promised_where_a_range_overrules_it(make, insecure, name, cause):
    node = make(insecure)
    assert cause in refusal(node, node.registries({"name": name, "transport": "https", "ca": CA}))
    findings = applied(node, {"name": name, "ca": CA})["findings"]
    assert any(
        finding["severity"] == "warning" and cause in finding["evidence"] for finding in findings
    )
    assert codes(applied(node, {"name": "b.test", "transport": "https", "ca": CA})) == []


def test_crio_verifies_no_mirror_of_a_registry_in_a_range_until_it_drops_that_list():
    wanted = {"name": "a.test", "mirrors": [{"url": "m.test", "transport": "https"}]}
    node = crio(["10.0.0.0/8"])
    assert "does not verify m.test" in refusal(node, node.registries(wanted))
    applied(crio(["10.0.0.0/8"], version="1.35.0"), wanted)


def test_looking_up_a_name_costs_no_trip():
    node = docker({INSECURE: ["10.0.0.0/8"]}, store=False)
    applied(node, {"name": "b.test", "transport": "https", "ca": CA})
    assert node.executions == 2


def test_k3s_tells_of_its_plain_fallback_on_loopback():
    result = applied(k3s(), {"name": "localhost:5000", "transport": "https", "ca": CA})
    assert "also accepts plain HTTP" in json.dumps(result["findings"])


def sharing_server(registries):
    return k3s(files={CONFIG: "embedded-registry: true\n", REGISTRIES: registries})


def sharing_agent(registries, kind="k3s", port=6443):
    """Nothing but its generated files shows the cluster's option."""
    generated = f'# File generated by {kind}.\nserver = "https://127.0.0.1:{port}/v2"\n[host]\n'
    files = {f"{GENERATED}/certs.d/127.0.0.1:{port}/hosts.toml": generated, REGISTRIES: registries}
    files = {path.replace("k3s", kind): text for path, text in files.items()}
    return k3s("agent", kind=kind, unit=f"{kind}-agent.service", files=files)


SHARING = [
    sharing_server,
    sharing_agent,
    lambda registries: sharing_agent(registries, "rke2", 9345),
]


@pytest.mark.parametrize("make", SHARING)
@pytest.mark.parametrize(
    ("wanted", "words"),
    [
        ({"name": "b.test", "transport": "http"}, "shares images of b.test"),
        ({"name": "b.test", "mirrors": ["m.test"]}, "shares images of b.test"),
        ({"name": "docker.io", "ca": CA}, "shares images of docker.io"),
        ({"name": "a.test", "state": "absent"}, "stop sharing images of a.test"),
    ],
)
def test_sharing_is_neither_started_nor_ended_without_consent(make, wanted, words):
    node = make("mirrors:\n  a.test:\n")
    assert words in refusal(node, node.registries(wanted))
    applied(node, wanted, allow_disruption=True)


@pytest.mark.parametrize("make", SHARING[:2])
def test_what_leaves_sharing_as_it_is_needs_no_consent(make):
    node = make("mirrors:\n  a.test:\n    endpoint: [https://m.test]\n")
    applied(
        node,
        {"name": "a.test", "mirrors": []},
        {"name": "b.test", "ca": CA, "username": "u", "password": "p"},
    )
    assert written(node)["mirrors"] == {"a.test": {}}
    node = make('mirrors:\n  "*":\n')
    applied(node, {"name": "a.test", "transport": "http"}, {"name": "b.test", "ca": CA})
    assert list(written(node)["mirrors"]) == ["*", "a.test", "b.test"]


def test_an_agent_that_shows_no_sharing_takes_new_keys_and_keeps_old_ones():
    node = k3s(
        "agent",
        unit="k3s-agent.service",
        files={REGISTRIES: "mirrors:\n  a.test:\n    endpoint: [m.test]\n"},
    )
    applied(node, {"name": "a.test", "mirrors": []}, {"name": "b.test", "transport": "http"})
    assert list(written(node)["mirrors"]) == ["a.test", "b.test"]
