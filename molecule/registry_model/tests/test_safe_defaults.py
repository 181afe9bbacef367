"""What a registry change refuses to do unasked, and the way out that it offers."""

import json
import shlex

import pytest

from lab import Spec, crio, each, registry

OPEN = "registry.test:5000"
HTTP = {"name": OPEN, "transport": "http"}
LOGIN = {
    "name": "basic.test",
    "ca": str(registry.CA),
    "username": "alice",
    "password": registry.USERS["alice"],
}
VERIFIER = {
    "/opt/containerd/image-verifier/bin/policy": (
        '#!/bin/sh\ncase "$*" in *pause:3.9*) exit 1;; esac\n'
    )
}
KUBELET_LOGINS = "/var/lib/kubelet/config.json"


def change(lab, nodes, *entries, check=False, **options):
    return lab.module(
        nodes, "nodemend.k8s.registries", {"registries": entries, **options}, check=check
    )


def statuses(results):
    return {result["status"] for result in results.values()}


def warnings(result):
    return [finding for finding in result["findings"] if finding["severity"] == "warning"]


@pytest.fixture(scope="module")
def nodes(start_for_module):
    return start_for_module(
        {
            "verifying": Spec("containerd-2.1", kubelet="1.34", pause=True, files=VERIFIER),
            "plain-docker": Spec("docker-26"),
            "crio-stand-in": crio.spec(),
        }
    )


def test_an_unknown_issuer_is_refused_with_a_command_that_pins_it(lab, nodes):
    name, image = "private.test", "private.test/app:1"
    refused = lab.playbook("fix-insecure-registry.yml", nodes, {"nodemend_image": image})
    assert statuses(refused.report["nodes"]) == {"refused"}
    [command] = [
        line.partition("fix:")[2] for line in refused.output.splitlines() if "fix:" in line
    ][-1:]
    words = shlex.split(command)
    [playbook] = [word for word in words if word.endswith("fix_insecure_registry.yml")]
    arguments = words[words.index("-e") :]

    pinned = lab.playbook(playbook, nodes, args=arguments)

    assert statuses(pinned.report["nodes"]) == {"changed"}
    assert {node["registries"][name] for node in pinned.report["nodes"].values()} == {
        "https, private CA"
    }
    assert "ca_fingerprint:" in pinned.output
    assert all(each(nodes, lambda node: node.pull(image)).values())
    assert not any(each(nodes, lambda node: node.pull("mirror.test/hub/app:1")).values())
    each(nodes, lambda node: node.remove_image(image))


def test_a_login_leaves_the_verifier_in_force(lab, nodes):
    node = nodes["verifying"]
    change(lab, node, HTTP)
    assert "rejected image" in node.pull(f"{OPEN}/k8s/pause:3.9").error
    entry = {**LOGIN, "image": "basic.test/app:2"}

    [refused] = change(lab, node, entry).values()
    assert refused["status"] == "refused"
    assert "login_store: kubelet" in refused["msg"]

    [stored] = change(lab, node, {**entry, "login_store": "kubelet"}).values()
    assert (stored["status"], stored["proof"], stored["actions"]) == ("changed", "pulled", [])
    assert "rejected image" in node.pull(f"{OPEN}/k8s/pause:3.9").error
    node.restart("kubelet")  # it would read the file within five minutes
    node.add_pod("private", "basic.test/app:2")
    node.wait_for_pod("private")

    removal = {"name": "basic.test", "remove": ["login"]}
    [in_use] = change(lab, node, removal, prove=False).values()
    assert in_use["status"] == "refused"
    change(lab, node, removal, prove=False, allow_disruption=True)
    assert json.loads(node.read(KUBELET_LOGINS)) == {"auths": {}}
    node.remove_pod("private")


def test_cutting_off_a_running_image_needs_consent(lab, nodes):
    image, absent = f"{OPEN}/app:1", {"name": OPEN, "state": "absent"}
    pod, container = nodes["verifying"], nodes["plain-docker"]
    change(lab, nodes, HTTP)
    pod.add_pod("web", image)
    container.run(f"docker run --detach --network none --name web {image}")
    pod.wait_for_pod("web")

    results = change(lab, nodes, absent)

    assert results["crio-stand-in"]["status"] == "changed"
    for node in (pod, container):
        assert results[node.name]["status"] == "refused"
        assert image in results[node.name]["msg"]
        assert "web" in results[node.name]["msg"]
    assert statuses(change(lab, [pod, container], absent, allow_disruption=True)) == {"changed"}


def test_a_registry_that_is_down_does_not_stop_the_others(lab, nodes):
    down = {"name": registry.DOWN, "transport": "http"}
    change(lab, nodes, down, prove=False)

    results = change(
        lab,
        nodes,
        down,
        {"name": "many.test:6003", "transport": "http", "image": "many.test:6003/app:2"},
    )

    for result in results.values():
        assert (result["status"], result["proof"]) == ("changed", "pulled")
        assert [finding["code"] for finding in warnings(result)] == ["unreachable"]
    assert statuses(change(lab, nodes, down)) == {"refused"}


def test_a_rollback_to_a_revoked_password_warns(lab, nodes):
    entry = {**LOGIN, "name": "harbor.test"}
    tasks = [
        {
            "nodemend.k8s.registries": {
                "registries": [{**entry, "password": "revoked-Otter5"}],
                "prove": False,
            }
        },
        {"nodemend.k8s.registries": {"registries": [entry], "change": "rotation"}},
        {"nodemend.k8s.rollback": {"change": "rotation"}},
    ]
    for task in tasks[:2]:
        task["nodemend.k8s.registries"]["allow_disruption"] = True

    for _old, rotated, undone in lab.tasks(nodes, tasks).values():
        assert rotated["status"] == "changed", rotated
        assert undone["status"] == "changed"
        assert [finding["code"] for finding in warnings(undone)] == ["unauthorized"]


def test_a_rollback_needs_the_same_consent(lab, nodes):
    node = nodes["verifying"]
    change(lab, node, {**LOGIN, "name": "harbor.test"}, allow_disruption=True)
    change(lab, node, {"name": "harbor.test", "state": "absent"}, change="removal")

    [undone] = lab.module(node, "nodemend.k8s.rollback", {"change": "removal"}).values()

    assert undone["status"] == "refused"
    assert "image verifier" in undone["msg"]
