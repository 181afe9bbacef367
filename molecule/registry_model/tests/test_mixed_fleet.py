"""One list on every runtime, judged by pulls that bypass the collection. CRI-O is a stand-in.

The tests share the fleet, and the last one takes its settings away.
"""

import base64
import time

import pytest

from lab import each, registry

TREES = (
    "/etc/containerd",
    "/etc/docker",
    "/etc/containers",
    "/etc/crio",
    "/root/.config",
    "/root/.docker",
)
PASSWORD, OLD_PASSWORD = registry.USERS["alice"], "older-Heron4-basalt"
SECRETS = {"old": OLD_PASSWORD, "new": PASSWORD}


def task(*entries, **options):
    return {"nodemend.k8s.registries": {"registries": list(entries), **options}}


def apply(lab, nodes, *entries, **options):
    results = {
        name: result for name, [result] in lab.tasks(nodes, [task(*entries, **options)]).items()
    }
    assert {name: result["msg"] for name, result in results.items() if result["failed"]} == {}
    return results


def fresh_pull(node, image):
    node.remove_image(image)
    return node.pull(image)


def errors(nodes, image):
    """The nodes that cannot pull an image, each with its reason."""
    return {
        name: pull.error
        for name, pull in each(nodes, lambda node: fresh_pull(node, image)).items()
        if not pull
    }


def asked(lab, node, since):
    """The endpoints that were asked for a manifest, in order."""
    requests = lab.registry_log(node=node, since=since)
    return list(
        dict.fromkeys(request.endpoint for request in requests if "/manifests/" in request.path)
    )


def fingerprints(nodes):
    return each(nodes, lambda node: node.fingerprint(TREES))


def differences(one, other):
    return {path for path in {*one, *other} if one.get(path) != other.get(path)}


def holding(node, *texts):
    """The files that hold any of these."""
    search = f"grep -rlsF -f /dev/stdin {' '.join(TREES)}"
    return set(node.run(search, stdin="\n".join(texts).encode(), check=False).stdout.split())


def forms(username, password):
    encoded = (
        base64.b64encode(text.encode()).decode().rstrip("=")
        for text in (password, f"{username}:{password}")
    )
    return [password, *encoded]


@pytest.fixture
def with_mirrors(fleet):
    return {name: node for name, node in fleet.items() if node.via != "docker"}


@pytest.mark.parametrize(
    "name",
    [
        "registry.test:5000",
        "selfsigned.test",
        "private.test",
        "mtls.test",
        "basic.test",
        "harbor.test",
    ],
)
def test_every_node_pulls(lab, fleet, name):
    started = time.time()
    assert errors(fleet, f"{name}/app:2") == {}
    assert {node.name: asked(lab, node, started) for node in fleet.values()} == {
        node: [name] for node in fleet
    }


def test_a_mirror_with_a_path_serves_while_the_upstream_is_down(lab, with_mirrors):
    started = time.time()
    assert errors(with_mirrors, f"{registry.DOWN}/app:2") == {}
    for node in with_mirrors.values():
        served = lab.registry_log("mirror.test", node=node, since=started)
        assert ("/v2/hub/app/manifests/2", 200) in {
            (request.path.partition("?")[0], request.status) for request in served
        }


def test_docker_hub_is_mirrored_under_any_of_its_names(lab, fleet):
    started = time.time()
    assert errors(fleet, "docker.io/library/app:2") == {}
    for node in fleet.values():
        assert asked(lab, node, started) == [
            "many.test:6002" if node.via == "docker" else "harbor.test"
        ]


def test_other_registries_are_as_strict_as_before(fleet):
    for image, words in (
        ("many.test:6050/app:1", "HTTP response to HTTPS"),
        ("mirror.test/hub/app:1", "authority"),
    ):
        # Where certificates are kept by host, a mirror's CA also serves pulls that name that host.
        nodes = [
            node
            for name, node in fleet.items()
            if "many" in image or name not in ("containerd14", "crio")
        ]
        assert {name: words in error for name, error in errors(nodes, image).items()} == {
            n.name: True for n in nodes
        }


def test_no_file_with_a_secret_is_world_readable(fleet_node, before):
    key = registry.CLIENT_KEY.read_text().splitlines()[1]
    files = holding(fleet_node, key, *forms("alice", PASSWORD))
    assert len(files) == 2
    assert [path for path in files if fleet_node.host.file(path).mode & 0o007] == []
    if fleet_node.name.startswith("containerd"):
        assert "/etc/containerd/config.toml" in files
        assert before[fleet_node.name]["config_mode"].strip() == "644"


def test_crio_was_only_reloaded(fleet, before):
    assert fleet["crio"].pid("crio") == before["crio"]["crio_pid"] != 0


def test_a_dead_mirror_is_reported_though_the_fallback_pulls(lab, with_mirrors):
    for result in apply(
        lab, with_mirrors, {"name": "many.test:6001", "image": "many.test:6001/app:2"}
    ).values():
        [warning] = [finding for finding in result["findings"] if finding["severity"] == "warning"]
        assert (result["status"], result["proof"], warning["code"]) == (
            "ok",
            "pulled",
            "unreachable",
        )
        assert registry.DOWN in warning["message"]


def test_a_wrong_password_changes_nothing(lab, fleet):
    was = fingerprints(fleet)
    basic = task({"name": "basic.test", "password": "not-the-password"})
    bearer = task({"name": "harbor.test", "username": "alice", "password": "not-the-password"})
    for results in lab.tasks(fleet, [basic, bearer]).values():
        outcomes = [(result["status"], result["findings"][-1]["code"]) for result in results]
        assert outcomes == [("refused", "unauthorized")] * 2
    assert fingerprints(fleet) == was


def test_a_password_is_rotated_alone_and_shown_nowhere(lab, fleet):
    loud = ["-vvvv", "--diff"]
    stale = lab.tasks(
        fleet,
        [task({"name": "basic.test", "password": "{{ old }}"}, prove=False)],
        loud,
        vars=SECRETS,
    )
    assert [results[0]["status"] for results in stale.values()] == ["changed"] * len(fleet)
    output = lab.last_run.output
    assert errors(fleet, "basic.test/app:2").keys() == fleet.keys()
    stores = each(fleet, lambda node: holding(node, *forms("alice", OLD_PASSWORD)))
    was = fingerprints(fleet)
    each(fleet, lambda node: node.run("rm /run/executions"))

    rotation = task({"name": "basic.test", "password": "{{ new }}", "image": "basic.test/app:1"})
    lab.tasks(fleet, [rotation], loud, vars=SECRETS)

    output += lab.last_run.output
    assert errors(fleet, "basic.test/app:2") == {}
    assert "ESTABLISH SSH CONNECTION" in output
    assert "******** (new)" in output
    secrets = [
        *forms("alice", PASSWORD),
        *forms("alice", OLD_PASSWORD),
        *forms("robot$nodes", "second:W@lrus9"),
    ]
    assert [secret for secret in secrets if secret in output] == []
    for name, node in fleet.items():
        assert differences(was[name], node.fingerprint(TREES)) == stores[name] != set()
        assert holding(node, *forms("alice", OLD_PASSWORD)) == set()
        assert node.read("/run/executions").count("\n") == 2
        journal = node.journal()
        assert "Started" in journal
        assert [secret for secret in secrets if secret in journal] == []


def test_a_ca_is_rotated_alone_wherever_the_node_has_it(lab, fleet):
    images = ("harbor.test/app:2", "docker.io/library/app:2")
    was = fingerprints(fleet)
    apply(lab, fleet, {"name": "harbor.test", "ca": str(registry.OTHER_CA)}, prove=False)
    assert errors(fleet, images[0]).keys() == fleet.keys()
    assert errors(fleet, images[1]).keys() == {
        name for name, node in fleet.items() if node.via != "docker"
    }

    results = apply(lab, fleet, {"name": "harbor.test", "ca": str(registry.CA)})

    assert [errors(fleet, image) for image in images] == [{}, {}]
    assert fingerprints(fleet) == was
    for result in results.values():
        assert (result["actions"], result["proof"]) == ([], "reached")
        assert {path.rpartition(".")[2] for path in result["files"]} == {"crt"}


def test_without_a_fallback_the_upstream_is_never_asked(lab, fleet, with_mirrors):
    able = {name: node for name, node in with_mirrors.items() if name != "containerd14"}
    mirrors = ["http://many.test:6005", "http://mirror.test:5001/v2/hub"]
    with_fallback = {"name": "many.test:6003", "transport": "http", "mirrors": mirrors}
    apply(lab, able, with_fallback)
    started = time.time()
    assert errors(able, "many.test:6003/app:none").keys() == able.keys()
    for node in able.values():
        assert asked(lab, node, started) == ["many.test:6005", "mirror.test:5001", "many.test:6003"]

    results = lab.tasks(
        fleet, [task({"name": "many.test:6003", "mirrors": mirrors, "fallback": False})]
    )

    started = time.time()
    assert errors(able, "many.test:6003/app:none").keys() == able.keys()
    assert errors(able, "many.test:6003/app:2") == {}
    for name, [result] in results.items():
        if name in able:
            assert asked(lab, fleet[name], started) == ["many.test:6005", "mirror.test:5001"]
        else:
            assert (result["status"], result["findings"][-1]["code"]) == ("refused", "unsupported")


def test_a_registry_may_be_named_by_its_ipv6_address(lab, fleet):
    nodes, name = (
        [fleet[key] for key in ("containerd17", "containerd21", "docker28")],
        "[fd00::5]:5000",
    )
    for node in nodes:
        node.run(
            "ip address add fd00::5/128 dev lo nodad\n"
            f"systemd-run '--socket-property=ListenStream={name}'"
            " /usr/lib/systemd/systemd-socket-proxyd registry.test:5000"
        )
        assert "HTTP response to HTTPS client" in node.pull(f"{name}/app:2").error

    results = apply(lab, nodes, {"name": name, "transport": "detect", "image": f"{name}/app:1"})

    assert {result["proof"] for result in results.values()} == {"pulled"}
    assert errors(nodes, f"{name}/app:2") == {}


def test_a_change_to_crio_is_rolled_back(lab, fleet):
    node = fleet["crio"]
    original = node.fingerprint(TREES)
    apply(lab, node, {"name": "many.test:6030", "transport": "http"}, change="brief")
    assert fresh_pull(node, "many.test:6030/app:1").ok

    assert lab.module(node, "nodemend.k8s.rollback", {"change": "brief"})["crio"]["changed"]

    assert node.fingerprint(TREES) == original
    assert "HTTP response to HTTPS client" in fresh_pull(node, "many.test:6030/app:1").error


def test_a_star_mirrors_every_other_registry(lab, fleet):
    able = {name: node for name, node in fleet.items() if name.startswith("containerd")}
    assert errors(able, "unknown.test/app:2").keys() == able.keys()

    results = lab.tasks(fleet, [task({"name": "*", "mirrors": ["http://many.test:6004"]})])

    assert errors(able, "unknown.test/app:2") == {}
    started = time.time()
    assert errors(able, "registry.test:5000/app:2") == {}
    for name, [result] in results.items():
        if name in able:
            assert asked(lab, fleet[name], started) == ["registry.test:5000"]
        else:
            assert (result["status"], result["findings"][-1]["code"]) == ("refused", "unsupported")


def test_settings_are_taken_away(lab, fleet):
    apply(
        lab,
        fleet,
        {"name": "*", "state": "absent"},
        {"name": "registry.test:5000", "state": "absent"},
        {"name": "selfsigned.test", "transport": "https"},
        {"name": "private.test", "remove": ["ca"]},
        {"name": "mtls.test", "remove": ["client_cert"]},
        {"name": "basic.test", "remove": ["login"]},
        prove=False,
    )
    for name in (
        "registry.test:5000",
        "selfsigned.test",
        "private.test",
        "mtls.test",
        "basic.test",
    ):
        assert errors(fleet, f"{name}/app:2").keys() == fleet.keys(), name
    assert errors(fleet, "harbor.test/app:2") == {}
    key = registry.CLIENT_KEY.read_text().splitlines()[1]
    assert each(fleet, lambda node: holding(node, key, *forms("alice", PASSWORD))) == {
        name: set() for name in fleet
    }
