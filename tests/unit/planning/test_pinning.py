"""`ca_fingerprint`, and the refusal that offers it."""

import base64
import shlex

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.certificates import fingerprint
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks import (
    fix_insecure_registry,
    fix_pause_image,
)

from tests.unit.planning.fake_node import FakeNode, codes, daemon, error_of, fields
from tests.unit.planning.routes import route
from tests.unit.probe.pki import INTERMEDIATE, LEAF, ROOT, issue

NAME = "registry.test"
STRANGER = issue("Stranger", ca=True)
PIN = fingerprint(ROOT.der)
RUNTIMES = [
    ("containerd", "1.4.13"),
    ("containerd", "2.1.9"),
    ("docker", "26.1.5"),
    ("crio", "1.33.0"),
]


def presenting(*chain):
    sent = [base64.b64encode(certificate.der).decode() for certificate in chain]

    def probe(spec):
        is_trusted = any(certificate.pem.strip() in spec.get("ca", "") for certificate in chain)
        return {"code": None if is_trusted else "untrusted-ca", "certificates": sent}

    return probe


def play(node, playbook, variables, **settings):
    return node.run(*playbook.requests(fields(variables)), **settings)


def printed(result):
    """The playbook and the variables of the command that a refusal offers."""
    words = shlex.split(result["findings"][-1]["fix"])
    return words[3], dict(word.removeprefix("nodemend_").split("=", 1) for word in words[5::2])


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_the_printed_command_pins_the_ca_once(runtime):
    node = FakeNode(daemon(*runtime), probe=presenting(LEAF, STRANGER, ROOT))
    refused = play(node, fix_insecure_registry, {"registry": NAME})
    assert node.work is None
    assert fingerprint(LEAF.der) in error_of(refused)
    playbook, variables = printed(refused)
    assert (playbook, variables) == (
        "playbooks/fix_insecure_registry.yml",
        {"registry": NAME, "ca_fingerprint": PIN},
    )

    pinned = play(node, fix_insecure_registry, variables)

    assert pinned["inventory"]["nodemend_registries"] == [
        {"name": NAME, "transport": "https", "ca_fingerprint": PIN}
    ]
    assert [(endpoint.ca, endpoint.verify) for endpoint in route(node, NAME)] == [(ROOT.pem, True)]
    assert not any(endpoint.ca for endpoint in route(node, "other.test"))
    again = play(node, fix_insecure_registry, variables)
    assert (again["status"], again["changed"]) == ("ok", False)
    baked = node.registries({"name": NAME, "ca_fingerprint": PIN}, activate=False, prove=False)
    assert (baked["status"], baked["changed"]) == ("pending", False)


def test_a_run_about_the_pause_image_prints_its_own_playbook():
    node = FakeNode(daemon("containerd", "1.7.24"), probe=presenting(LEAF, ROOT))
    playbook, variables = printed(
        play(node, fix_pause_image, {"pause_image": f"{NAME}/pause:3", "transport": "detect"})
    )
    assert playbook == "playbooks/fix_pause_image.yml"

    result = play(node, fix_pause_image, variables)

    assert result["pause_image"] == f"{NAME}/pause:3"
    assert result["inventory"]["nodemend_registries"] == [{"name": NAME, "ca_fingerprint": PIN}]


def test_a_server_that_sends_no_ca_has_its_own_certificate_pinned():
    node = FakeNode(daemon("containerd", "1.7.24"), probe=presenting(LEAF))
    _playbook, variables = printed(play(node, fix_insecure_registry, {"registry": NAME}))
    assert "not-a-ca" in codes(play(node, fix_insecure_registry, variables))
    assert route(node, NAME)[0].ca == LEAF.pem


def test_another_server_is_not_trusted_and_is_sent_no_login():
    node = FakeNode(daemon("containerd", "1.7.24"), probe=presenting(STRANGER))
    result = node.registries(
        {"name": NAME, "ca_fingerprint": PIN, "username": "me", "password": "sesame-42"}
    )
    assert error_of(result).startswith("fingerprint-mismatch")
    assert not any("password" in spec for spec in node.probed)


def test_many_certificates_are_fetched_in_one_look():
    node = FakeNode(daemon("containerd", "1.7.24"), probe=presenting(LEAF, ROOT))
    entries = [{"name": f"r{number}.test", "ca_fingerprint": PIN} for number in range(20)]
    assert node.registries(*entries, check_mode=True)["status"] == "would_change"
    assert node.executions == 2


def test_a_fingerprint_picks_from_a_given_ca():
    node = FakeNode(daemon("containerd", "1.7.24"))
    node.registries(
        {"name": NAME, "ca": INTERMEDIATE.pem + ROOT.pem, "ca_fingerprint": PIN.lower()}
    )
    assert route(node, NAME)[0].ca == ROOT.pem


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"ca_fingerprint": "ab" * 20}, "SHA-1"),
        ({"transport": "unverified"}, "unused"),
        ({"transport": "http"}, "unused"),
        ({"remove": ["ca"]}, "also given"),
        ({"ca": STRANGER.pem}, "No certificate"),
        ({"name": "*"}, "only have mirrors"),
    ],
)
def test_a_fingerprint_that_cannot_be_used_is_bad_input(entry, words):
    with pytest.raises(BadInput, match=words):
        FakeNode().registries({"name": NAME, "ca_fingerprint": PIN, **entry})


def test_baking_an_image_fetches_nothing():
    node = FakeNode(daemon("containerd", "1.7.24"), probe=presenting(ROOT))
    assert "as `ca`" in error_of(
        node.registries({"name": NAME, "ca_fingerprint": PIN}, activate=False, prove=False)
    )
    assert not node.probed
