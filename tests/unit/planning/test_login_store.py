"""Logins that the kubelet keeps, and the transfer service that they spare."""

import json

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.containerd_config import (
    ContainerdConfig,
)

from tests.unit.planning.fake_node import FakeNode, daemon, error_of
from tests.unit.planning.kubelets import kubelet
from tests.unit.planning.test_pause_image import CONFIG, IMAGE, LOGIN, pause, private, stored_login
from tests.unit.planning.test_rancher import GENERATED, k3s

LOGINS = "/var/lib/kubelet/config.json"
ENTRY = {"name": "harbor.test", "image": "harbor.test/app:1", **LOGIN}
FOR_KUBELET = {**ENTRY, "login_store": "kubelet"}
VERIFIER = {"/opt/containerd/image-verifier/bin/notation": "#!/bin/sh\n"}
TRANSFER = 'version = 3\n[plugins."io.containerd.transfer.v1.local"]\n'
BINDIR = 'version = 3\n[plugins."io.containerd.image-verifier.v1.bindir"]\n'
IMAGES = "io.containerd.cri.v1.images"


def behind_kubelet(kind="containerd", version="2.1.9", files=None):
    runtime = daemon(kind, version)
    in_front = kubelet("1.34.0", f"--container-runtime-endpoint=unix://{runtime['socket']}")
    return FakeNode(
        runtime, kubelet("1.22.0") if kind == "docker" else in_front, files=files, probe=private
    )


@pytest.mark.parametrize(
    ("files", "lost"),
    [
        (VERIFIER, "bin/notation"),
        (
            {CONFIG: BINDIR + 'bin_dir = "/srv/checks"\n', "/srv/checks/cosign": ""},
            "/srv/checks/cosign",
        ),
        ({CONFIG: TRANSFER + "max_concurrent_downloads = 9\n"}, "max_concurrent_downloads"),
        (
            {
                CONFIG: 'version = 3\nimports = ["b.toml"]\n',
                "/etc/containerd/b.toml": TRANSFER + "concurrent_layer_fetch_buffer = 4096\n",
            },
            "fetch_buffer",
        ),
    ],
)
def test_a_login_that_ends_what_the_transfer_service_does_needs_consent(files, lost):
    node = behind_kubelet(files=files)
    error = error_of(node.registries(ENTRY))
    assert lost in error
    assert "login_store: kubelet" in error
    assert node.registries(ENTRY, allow_disruption=True)["status"] == "changed"


@pytest.mark.parametrize(
    ("version", "files"),
    [
        ("2.1.9", {}),
        ("2.0.5", VERIFIER),
        (
            "2.1.9",
            {
                CONFIG: TRANSFER
                + "max_concurrent_downloads = 3\nmax_concurrent_uploaded_layers = 9\n"
            },
        ),
        (
            "2.1.9",
            VERIFIER
            | {CONFIG: f'version = 3\n[plugins."{IMAGES}"]\nuse_local_image_pull = true\n'},
        ),
        ("2.1.9", VERIFIER | {CONFIG: BINDIR + "max_verifiers = 0\n"}),
    ],
)
def test_a_login_that_ends_nothing_needs_none(version, files):
    assert behind_kubelet(version=version, files=files).registries(ENTRY)["status"] == "changed"


def test_other_edits_that_leave_the_transfer_service_need_consent():
    node = behind_kubelet(files=VERIFIER)
    node.probe = lambda spec: None
    setting = ContainerdConfig({"plugins": {IMAGES: {"discard_unpacked_layers": True}}}, [])
    assert "discard_unpacked_layers" in error_of(node.run(setting))
    mirror = {"name": "docker.io", "mirrors": ["https://mirror.test"]}
    assert "method: hosts" in error_of(node.registries(mirror, method="legacy"))
    assert "bin/notation" in error_of(node.run(pause(**LOGIN)))
    assert node.registries(mirror)["status"] == "changed"


def test_k3s_leaves_the_transfer_service_for_a_login_too():
    node = k3s(files=VERIFIER | {f"{GENERATED}/config.toml": "version = 3\n"})
    node.daemons[0]["live"]["version"] = "v2.1.4-k3s1"
    assert "bin/notation" in error_of(node.registries(ENTRY))
    assert node.registries(FOR_KUBELET)["files"] == [LOGINS]


@pytest.mark.parametrize(
    "runtime",
    [("containerd", "1.4.13"), ("containerd", "2.1.9"), ("crio", "1.33.0"), ("docker", "20.10.24")],
)
def test_the_kubelet_keeps_a_login_with_no_restart(runtime):
    node = behind_kubelet(*runtime, files=VERIFIER)

    result = node.registries(FOR_KUBELET)

    assert (result["files"], result["actions"], result["proof"]) == ([LOGINS], [], "pulled")
    assert node.work["proofs"][0]["login"] == LOGIN
    assert LOGINS in node.secret_files
    again = node.registries(FOR_KUBELET)
    assert (again["status"], again["changed"]) == ("ok", False)
    assert node.registries({"name": "harbor.test", "image": ENTRY["image"]})["proof"] == "pulled"

    rotation = {"name": "harbor.test", "login_store": "kubelet"}
    assert node.registries({**rotation, "password": "right-next"})["files"] == [LOGINS]
    assert stored_login(node, LOGINS) == "alice:right-next"

    node.registries({"name": "harbor.test", "state": "absent"})
    assert json.loads(node.text(LOGINS)) == {"auths": {}}


def test_a_login_that_the_registry_refuses_is_not_given_to_the_kubelet():
    node = behind_kubelet()
    assert error_of(node.registries({**FOR_KUBELET, "password": "wrong"})).startswith(
        "unauthorized"
    )
    assert LOGINS not in node.files


def test_a_copy_that_the_runtime_has_follows():
    node = behind_kubelet()
    node.registries(ENTRY)
    node.registries({"name": "harbor.test", "login_store": "kubelet", "password": "right-next"})
    assert "right-next" in node.text(CONFIG)
    assert stored_login(node, LOGINS) == "alice:right-next"


def test_a_node_with_no_kubelet_cannot_give_it_a_login():
    assert error_of(FakeNode(daemon("containerd", "2.1.9")).registries(FOR_KUBELET)).startswith(
        "no-kubelet"
    )


def test_the_pause_image_is_pre_pulled_with_the_kubelets_login():
    node = behind_kubelet(files=VERIFIER)
    result = node.run(pause(login_store="kubelet", **LOGIN))
    assert (result["status"], result["pause_image"], node.work["proofs"][0]["login"]) == (
        "changed",
        IMAGE,
        LOGIN,
    )
    assert "alice" not in node.text(CONFIG)
    assert any("kubelet's alone" in finding["message"] for finding in result["findings"])


def test_a_login_that_containerd_would_offer_to_a_mirror_needs_consent():
    assert "mirror.test" in error_of(
        behind_kubelet().registries({**FOR_KUBELET, "mirrors": ["http://mirror.test"]})
    )
