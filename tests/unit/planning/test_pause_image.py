import base64
import json

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.pause_image.audit import (
    audit_pause_image,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.pause_image.name import (
    PauseName,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.pause_image.options import (
    pause_image_requests,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.registries.change import (
    Registries,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.registries.options import (
    read_registries,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks import fix_pause_image
from ansible_collections.nodemend.k8s.plugins.plugin_utils._runtimes.selection import select

from tests.unit.planning.fake_node import FakeNode, codes, daemon, error_of, fields, stored_image
from tests.unit.planning.kubelets import UNIT, Audit, kubelet, unreplaced
from tests.unit.probe.pki import ROOT

IMAGE = "harbor.test/k8s/pause:3.10"
LOGIN = {"username": "alice", "password": "right-password"}
CONFIG = "/etc/containerd/config.toml"
SET = f'version = 2\n[plugins."io.containerd.grpc.v1.cri"]\nsandbox_image = "{IMAGE}"\n'
FLAG = "--pod-infra-container-image"
REMOTE = (
    "--container-runtime=remote",
    "--container-runtime-endpoint=unix:///run/containerd/containerd.sock",
)
DIGEST = "@sha256:" + "0" * 64
AUDIT = Audit(lambda plan: audit_pause_image(select(plan)[0]))


def private(spec):
    return None if spec.get("password", "").startswith("right") else "unauthorized"


def cached(pinned=True):
    return {"image": lambda question: {"containerd.service": stored_image(pinned)}}


def pause(image=IMAGE, **more):
    [request] = pause_image_requests(fields({"pause_image": image, **more}))
    return request


def stored_login(node, path):
    return base64.b64decode(json.loads(node.text(path))["auths"]["harbor.test"]["auth"]).decode()


def behind_cri_dockerd(version="0.3.17"):
    shim = unreplaced(daemon("cri-dockerd", version, "--container-runtime-endpoint", "fd://"))
    in_front = kubelet("1.30.0", "--container-runtime-endpoint=unix:///var/run/cri-dockerd.sock")
    return FakeNode(daemon("docker", "26.1.5"), shim, in_front, probe=private)


@pytest.mark.parametrize(
    ("given", "current", "whole"),
    [
        ("harbor.test:81", "old.test/k8s/pause:3.10", "harbor.test:81/k8s/pause:3.10"),
        ("https://Harbor.test/", "registry.k8s.io/pause:3.10", "harbor.test/pause:3.10"),
        ("[2001:db8::1]:81", "registry.k8s.io/pause:3.9", "[2001:db8::1]:81/pause:3.9"),
        ("harbor.test/k8s/", "rancher/mirrored-pause:3.6", "harbor.test/k8s/mirrored-pause:3.6"),
        (
            "harbor.test:81/k8s/sandbox",
            f"old.test/pause:3.10{DIGEST}",
            "harbor.test:81/k8s/sandbox:3.10",
        ),
        ("harbor.test/pause", f"harbor.test/pause:3.10{DIGEST}", f"harbor.test/pause:3.10{DIGEST}"),
        ("harbor.test/pause", f"old.test/pause{DIGEST}", f"harbor.test/pause{DIGEST}"),
        ("myorg/pause:3.10", None, "docker.io/myorg/pause:3.10"),
    ],
)
def test_what_is_left_out_stays_as_the_node_has_it(given, current, whole):
    name = PauseName.parse(given)
    assert str(name.completed(current)) == whole
    assert PauseName.parse(str(name)) == name


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({}, "No pause image"),
        ({"pause_image": 3.1}, "must be text"),
        ({"pause_image": "3.10"}, "only a tag"),
        ({"pause_image": "harbor.test:3.10"}, "no repository"),
        ({"pause_image": "harbor.test:v1"}, "no repository"),
        ({"pause_image": 'a.test/pause:1"\n'}, "not an image reference"),
        ({"pause_image": IMAGE, "store_login": "false"}, "no login to pull with"),
    ],
)
def test_bad_input(values, words):
    with pytest.raises(BadInput, match=words):
        fix_pause_image.requests(fields(values))


@pytest.mark.parametrize(("version", "key"), [("1.7.24", "sandbox_image"), ("2.1.9", "sandbox")])
def test_image_transport_and_login_are_one_restart_and_the_pull_carries_no_login(version, key):
    node = FakeNode(daemon("containerd", version), kubelet("1.34.3"), probe=private)

    result = node.run(
        *fix_pause_image.requests(fields({"pause_image": IMAGE, "transport": "http", **LOGIN}))
    )

    assert f'{key} = "{IMAGE}"' in node.text(CONFIG)
    assert (result["actions"], result["proof"], node.executions) == (
        ["restart containerd.service"],
        "pulled",
        2,
    )
    assert [(each["image"], each.get("login")) for each in node.work["proofs"]] == [(IMAGE, None)]
    assert (result["pause_image"], result["inventory"]["nodemend_pause_image"]) == (IMAGE, IMAGE)
    assert "weak-login" in codes(result)
    assert LOGIN["password"] not in json.dumps(result)


@pytest.mark.parametrize("answers", [{}, cached()])
def test_a_wrong_password_is_refused_even_with_a_copy(answers):
    node = FakeNode(daemon("containerd", "1.7.24"), probe=private, answers=answers)
    assert error_of(node.run(pause(username="alice", password="wrong"))).startswith("unauthorized")
    assert node.work is None


def test_the_login_that_the_node_has_is_the_one_proven():
    auth = (
        '[plugins."io.containerd.grpc.v1.cri".registry.configs."harbor.test".auth]\n'
        'username="a"\npassword="old"\n'
    )
    node = FakeNode(
        daemon("containerd", "1.7.24"), files={CONFIG: SET + auth}, probe=private, answers=cached()
    )
    assert error_of(node.run(pause(), check_mode=True)).startswith("unauthorized")
    assert node.probed[-1]["password"] == "old"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("unauthorized", "nodemend_store_login=false"),
        ("http-registry", "nodemend_transport=http"),
        ("untrusted-ca", "nodemend_ca="),
        ("image-not-found", "push the image"),
    ],
)
def test_an_image_that_cannot_be_pulled_is_used_only_by_a_node_that_has_it(code, words):
    lacking = FakeNode(daemon("containerd", "1.7.24"), probe=lambda spec: code)
    assert words in error_of(lacking.run(pause()))

    having = FakeNode(daemon("containerd", "1.7.24"), probe=lambda spec: code, answers=cached())
    result = having.run(pause())
    assert (result["status"], result["proof"], having.work["proofs"]) == ("changed", "none", [])
    assert words in result["findings"][0]["fix"]


def test_without_proofs_a_missing_image_needs_consent_but_baking_does_not():
    node = FakeNode(daemon("containerd", "1.7.24"))
    assert "no new pod starts" in error_of(node.run(pause(), prove=False))
    assert node.run(pause(), prove=False, activate=False)["status"] == "pending"
    assert node.probed == []


def test_a_login_that_is_not_stored_is_sent_with_the_pull():
    node = FakeNode(daemon("containerd", "1.7.24"), probe=private)
    assert "only to pre-pull" in error_of(node.run(pause(store_login=False, **LOGIN), prove=False))
    result = node.run(pause(store_login=False, **LOGIN))
    assert (node.text(CONFIG).count("alice"), node.work["proofs"][0]["login"]) == (0, LOGIN)
    assert codes(result) == ["pause-image"]


def test_the_one_containerd_that_forgets_a_stored_login_is_told_to_pre_pull():
    node = FakeNode(daemon("containerd", "2.0.0"), probe=private)
    assert "does not use a stored login" in error_of(node.run(pause(transport="http", **LOGIN)))


@pytest.mark.parametrize(
    ("containerd", "version", "old", "new", "found"),
    [
        ("1.7.24", "1.28.0", "old.test/pause:1", IMAGE, []),
        ("1.7.24", "1.28.0", None, None, []),
        ("1.6.20", "1.28.0", None, IMAGE, []),
        ("1.7.24", "1.22.0", None, IMAGE, []),
        ("1.7.24", "1.29.0", "old.test/pause:1", "old.test/pause:1", ["kubelet-flag"]),
        ("1.6.20", "1.34.3", None, None, ["pause-image"]),
        ("1.7.24", "1.35.0", IMAGE, None, []),
        ("1.7.24", None, "old.test/pause:1", "old.test/pause:1", []),
    ],
)
def test_the_kubelets_flag_is_kept_in_step_left_or_removed(containerd, version, old, new, found):
    node = FakeNode(
        daemon("containerd", containerd),
        kubelet(version, *REMOTE, *([f"{FLAG}={old}"] if old else [])),
    )
    result = node.run(pause())
    assert node.text(UNIT).partition(f"{FLAG}=")[2].strip() == (new or "")
    assert ("restart kubelet.service" in result["actions"], codes(result)) == (old != new, found)


def test_a_runtime_that_is_down_starts_before_the_kubelet():
    node = FakeNode(daemon("containerd", "1.6.20", state="failed"), kubelet("1.28.0", *REMOTE))
    assert node.run(pause())["actions"] == ["restart containerd.service", "restart kubelet.service"]


@pytest.mark.parametrize(
    ("version", "live", "pinned", "restarts"),
    [
        ("1.7.24", {"sandboxImage": "old.test/pause:1"}, True, True),
        ("1.7.24", {"sandboxImage": IMAGE}, False, False),
        ("2.1.9", {}, False, True),
        ("2.1.9", {}, True, False),
    ],
)
def test_a_daemon_that_has_not_read_its_file_is_restarted(version, live, pinned, restarts):
    node = FakeNode(
        daemon("containerd", version, live={"config": live}),
        files={CONFIG: SET},
        answers=cached(pinned),
    )
    node.edited_since_start.add(CONFIG)
    # containerd 2 cannot show that nothing else was edited.
    result = node.run(pause(), allow_disruption=version.startswith("2"))
    if restarts:
        assert (result["status"], result["actions"]) == ("changed", ["restart containerd.service"])
    else:
        assert (result["status"], result["actions"]) == ("ok", [])


def test_dockershim_takes_the_kubelets_flag_and_login_file():
    node = FakeNode(daemon("docker", "20.10.24"), kubelet("1.18.8"), probe=private)
    result = node.run(pause("harbor.test/k8s/pause", **LOGIN))
    assert f"{FLAG}=harbor.test/k8s/pause:3.2" in node.text(UNIT)
    assert stored_login(node, "/var/lib/kubelet/config.json") == "alice:right-password"
    assert (result["actions"], node.work["proofs"][0]["login"]) == (
        ["restart kubelet.service"],
        LOGIN,
    )


def test_a_new_login_alone_restarts_a_kubelet_that_remembers_having_none():
    node = FakeNode(
        daemon("docker", "20.10.24"), kubelet("1.18.8", f"{FLAG}={IMAGE}"), probe=private
    )
    assert node.run(pause(**LOGIN))["actions"] == ["restart kubelet.service"]
    assert node.run(pause(**LOGIN))["status"] == "ok"


def test_cri_dockerd_takes_a_drop_in_and_a_copy_of_the_registrys_login():
    node = behind_cri_dockerd()
    registries = Registries(
        read_registries(fields({"list": [{"name": "harbor.test", **LOGIN}]}), "list")
    )

    result = node.run(registries, pause("harbor.test/k8s/"))

    drop_in = node.text("/etc/systemd/system/cri-docker.service.d/zz-nodemend.conf")
    assert drop_in.endswith(f"cri-dockerd --container-runtime-endpoint fd:// {FLAG}={IMAGE}\n")
    assert result["actions"] == ["restart cri-docker.service"]
    assert stored_login(node, "/.docker/config.json") == "alice:right-password"
    assert "/.docker/config.json" in node.secret_files


def test_cri_dockerds_login_follows_a_rotation_and_a_removal():
    node = behind_cri_dockerd()
    node.run(pause(**LOGIN))
    node.registries({"name": "harbor.test", "password": "right-and-new"})
    assert stored_login(node, "/.docker/config.json") == "alice:right-and-new"
    node.registries({"name": "harbor.test", "remove": ["login"]}, prove=False)
    assert json.loads(node.text("/.docker/config.json")) == {"auths": {}}


def test_cri_dockerds_health_is_asked_on_the_socket_that_its_flag_names():
    shim = unreplaced(
        daemon("cri-dockerd", "0.3.17", "--container-runtime-endpoint=unix:///run/shim.sock")
    )
    node = FakeNode(daemon("docker", "26.1.5"), shim | {"socket": "/run/329230968"})
    node.run(pause())
    assert node.work["activations"][0]["checks"][0] == {"type": "cri", "socket": "/run/shim.sock"}


def test_a_tag_that_cannot_be_found_is_not_guessed():
    assert "Give the whole name" in error_of(behind_cri_dockerd(None).run(pause("harbor.test")))


def test_a_docker_with_no_pods_is_skipped():
    assert FakeNode(daemon("docker", "26.1.5")).run(pause())["status"] == "skipped"


def test_crio_is_proven_with_the_login_in_its_pause_file():
    in_front = kubelet("1.34.3", "--container-runtime-endpoint=unix:///run/crio/crio.sock")
    node = FakeNode(daemon("crio", "1.34.0"), in_front, probe=private)
    result = node.run(pause(**LOGIN))
    assert any(f'pause_image = "{IMAGE}"' in node.text(path) for path in result["files"])
    assert node.work["proofs"][0]["login"] == LOGIN


@pytest.mark.parametrize(
    ("containerd", "running", "version", "flag", "found"),
    [
        ("1.7.24", IMAGE, "1.34.3", None, []),
        ("1.6.20", IMAGE, "1.28.0", IMAGE, []),
        ("1.6.20", IMAGE, "1.34.3", None, [("pause-image", "note")]),
        ("1.7.24", IMAGE, "1.28.0", "old.test/pause:1", [("pause-image", "note")]),
        ("1.7.24", IMAGE, "1.34.3", IMAGE, [("kubelet-flag", "note")]),
        ("1.7.24", IMAGE, "1.35.0", IMAGE, [("kubelet-flag", "error")]),
        ("1.7.24", "old.test/pause:1", "1.34.3", None, [("stale-daemon", "warning")]),
    ],
)
def test_audit(containerd, running, version, flag, found):
    runtime = daemon("containerd", containerd, live={"config": {"sandboxImage": running}})
    node = FakeNode(
        runtime, kubelet(version, *([f"{FLAG}={flag}"] if flag else [])), files={CONFIG: SET}
    )
    assert [(each["code"], each["severity"]) for each in node.run(AUDIT)["findings"]] == found


def over_http(spec):
    return "http-registry" if spec["url"].startswith("https") else private(spec)


def self_signed(outcome):
    return lambda spec: outcome if "ca" in spec or spec.get("verify") is False else "untrusted-ca"


@pytest.mark.parametrize("store_login", [True, False])
@pytest.mark.parametrize("probe", [over_http, self_signed(None)])
def test_detect_never_sends_a_login_unprotected(probe, store_login):
    node = FakeNode(daemon("containerd", "1.7.24"), probe=probe)
    result = node.run(pause(transport="detect", store_login=store_login, **LOGIN))
    assert error_of(result).startswith(("http-registry", "untrusted-ca"))
    with_login = [spec for spec in node.probed if "password" in spec]
    assert with_login
    assert all(spec["url"].startswith("https") and spec.get("verify", True) for spec in with_login)


@pytest.mark.parametrize(
    ("command", "running", "restarts", "found"),
    [
        ("/bin/sh -c 'exec kubelet'", None, False, ["pause-image"]),
        ("/opt/kubelet.sh", None, False, ["pause-image"]),
        ("/opt/kubelet.sh", "old.test/pause:1", False, ["pause-image"]),
        ("/opt/kubelet.sh", IMAGE, False, []),
        (f"/opt/kubelet.sh {FLAG}=old.test/pause:1", "old.test/pause:1", True, []),
    ],
)
def test_a_flag_that_only_guards_does_not_block_the_fix_where_a_script_hides_it(
    command, running, restarts, found
):
    flags = [f"{FLAG}={running}"] if running else []
    scripted = kubelet("1.28.0", *REMOTE, *flags, text=f"[Service]\nExecStart={command}\n")
    result = FakeNode(daemon("containerd", "1.6.20"), scripted).run(pause())
    assert (result["status"], UNIT in result["files"], codes(result)) == (
        "changed",
        restarts,
        found,
    )


def is_unguarded(result):
    assert result["status"] in ("changed", "ok"), result["findings"]
    return any("garbage collection" in each["message"] for each in result["findings"])


@pytest.mark.parametrize("prove", [True, False])
@pytest.mark.parametrize(
    ("version", "pinned", "pins"),
    [("1.7.24", False, [IMAGE]), ("1.7.24", True, []), ("2.1.9", False, [])],
)
def test_a_copy_that_containerd_1_cannot_pull_is_pinned(version, pinned, pins, prove):
    node = FakeNode(
        daemon("containerd", version), kubelet("1.34.3"), probe=private, answers=cached(pinned)
    )
    assert not is_unguarded(node.run(pause(), prove=prove))
    assert [check["image"] for check in node.work["proofs"] if check["type"] == "pin"] == pins
    assert not is_unguarded(node.run(pause(**LOGIN)))


@pytest.mark.parametrize(
    ("image", "by_containerd_1", "by_containerd_2", "by_cri_dockerd"),
    [
        (IMAGE, True, True, True),
        (IMAGE + DIGEST, True, False, False),
        (f"harbor.test/pause{DIGEST}", True, True, False),
        ("myorg/pause:3.10", True, True, False),
    ],
)
def test_a_name_that_the_runtime_does_not_pin_is_warned_of(
    image, by_containerd_1, by_containerd_2, by_cri_dockerd
):
    nodes = [
        FakeNode(daemon("containerd", each), kubelet("1.34.3")) for each in ("1.7.24", "2.1.9")
    ]
    results = [node.run(pause(image, **LOGIN)) for node in (*nodes, behind_cri_dockerd())]
    assert {each["status"] for each in results} == {"changed"}
    assert [not is_unguarded(each) for each in results] == [
        by_containerd_1,
        by_containerd_2,
        by_cri_dockerd,
    ]


@pytest.mark.parametrize(("login", "executions"), [(LOGIN, 2), ({}, 3)])
def test_what_an_omitted_tag_costs(login, executions):
    node = FakeNode(daemon("containerd", "1.7.24"), kubelet("1.34.3"))
    assert (node.run(pause("harbor.test/k8s/", **login))["proof"], node.executions) == (
        "pulled",
        executions,
    )


@pytest.mark.parametrize(
    ("entry", "probe"),
    [
        ({"ca": ROOT.pem}, self_signed(None)),
        (
            {"mirrors": [{"url": "https://mirror.test"}]},
            lambda spec: None if "mirror" in spec["url"] else "dns",
        ),
    ],
)
def test_the_nodes_own_ca_or_mirror_is_probed_before_the_write_with_no_extra_look(entry, probe):
    node = FakeNode(daemon("containerd", "1.7.24"), probe=probe)
    node.registries({"name": "harbor.test", **entry}, prove=False)
    assert (node.run(pause())["proof"], node.executions) == ("pulled", 2)
    [check] = node.work["preflight"]
    assert probe(check["probes"][0]["spec"]) is None


def test_a_private_image_behind_the_nodes_own_ca_still_names_the_options():
    node = FakeNode(daemon("containerd", "1.7.24"), probe=self_signed("unauthorized"))
    node.registries({"name": "harbor.test", "ca": ROOT.pem}, prove=False)
    assert "nodemend_store_login=false" in error_of(node.run(pause()))
