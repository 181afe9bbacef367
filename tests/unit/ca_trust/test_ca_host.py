import time

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.ca_trust.options import (
    trusted_cas_requests,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks import fix_ca_trust

from tests.unit.ca_trust.trust_node import BUNDLE, LOCAL, URL, TrustNode, answer, digest, serving
from tests.unit.planning.fake_node import codes, error_of, fields
from tests.unit.probe.pki import INTERMEDIATE, LEAF, ROOT, issue

OTHER = issue("Other Root", ca=True)
UNDER_INTERMEDIATE = issue("registry.test", INTERMEDIATE, dns=["registry.test"])
UPDATE = "update-ca-certificates"
YEAR = 365 * 86400


def local_anchors(node):
    return {node.text(path) for path in node.files if path.startswith(LOCAL)}


@pytest.mark.parametrize(
    ("marker", "anchor", "refresh"),
    [
        (
            "/etc/pki/ca-trust/source/anchors/x",
            "/etc/pki/ca-trust/source/anchors/{}.crt",
            "update-ca-trust extract",
        ),
        ("/etc/pki/trust/anchors/x", "/etc/pki/trust/anchors/{}.pem", UPDATE),
        ("/etc/alpine-release", LOCAL + "/{}.crt", UPDATE),
        (
            "/etc/ca-certificates/trust-source/x",
            "/etc/ca-certificates/trust-source/anchors/{}.crt",
            "trust extract-compat",
        ),
        ("/etc/flatcar/update.conf", "/etc/ssl/certs/{}.pem", UPDATE),
    ],
)
def test_stand_ins_for_other_layouts(marker, anchor, refresh):
    node = TrustNode(marker=marker, program=refresh.split()[0])
    result = node.trust(ca=ROOT.pem, name="lab")
    assert result["files"] == [anchor.format(f"nodemend-lab_{digest(ROOT)[:16]}")]
    assert result["actions"] == [refresh]
    assert node.work["steps"][-1]["trust_store"]["expected"] == [digest(ROOT)]


def test_a_store_without_its_program_is_refused():
    assert "ca-certificates package" in error_of(TrustNode(program=None).trust(ca=ROOT.pem))


def test_the_proof_is_not_handed_the_ca_and_a_second_run_only_looks():
    node = TrustNode()
    result = node.trust(ca=ROOT.pem, endpoints=URL)
    assert (result["proof"], codes(result), node.executions) == ("reached", ["restart-needed"], 2)
    assert node.work["proofs"][-1]["spec"] == {"url": URL, "handshake_only": True}
    node.refresh()
    node.probe = lambda spec: None
    assert (node.trust(ca=ROOT.pem, endpoints=URL)["status"], node.executions) == ("ok", 1)


def test_only_a_name_rotates():
    node = TrustNode()
    node.trust(ca=OTHER.pem)
    node.trust(ca=INTERMEDIATE.pem + LEAF.pem, name="lab")
    node.trust(ca=ROOT.pem, name="lab")
    assert local_anchors(node) == {OTHER.pem, ROOT.pem}


def test_a_rotation_that_would_cut_off_an_endpoint_is_refused():
    node = TrustNode()
    node.trust(ca=ROOT.pem, name="lab")
    node.refresh()
    node.probe = lambda spec: answer("untrusted-ca" if "ca" in spec else None, LEAF)
    assert node.trust(ca=OTHER.pem, name="lab", endpoints=URL)["status"] == "refused"
    assert "untrusted-ca" in codes(node.trust(ca=OTHER.pem, name="second", endpoints=URL))


def test_removal_leaves_the_files_of_others_and_says_so():
    node = TrustNode(files={f"{LOCAL}/theirs.crt": ROOT.pem})
    [ours] = node.trust(ca=ROOT.pem, name="lab")["files"]
    node.refresh()
    result = node.trust(fingerprint=digest(ROOT), state="absent")
    assert (result["files"], codes(result)) == ([ours], ["trust-store", "restart-needed"])


@pytest.mark.parametrize(
    ("stored", "words"),
    [
        ({BUNDLE: [OTHER]}, "drops SHA-256"),
        ({BUNDLE: [ROOT], f"{LOCAL}/new.crt": [OTHER]}, "starts to trust"),
    ],
)
def test_a_refresh_that_does_more_than_was_asked_needs_consent(stored, words):
    node = TrustNode()
    node.stored = stored
    assert words in error_of(node.trust(ca=ROOT.pem))
    assert node.trust({"allow_disruption": True}, ca=ROOT.pem)["status"] == "changed"


def test_a_fetched_ca_is_not_fetched_again():
    node = TrustNode(probe=serving(UNDER_INTERMEDIATE, INTERMEDIATE, ROOT))
    [path] = node.trust(fingerprint=digest(ROOT), endpoints=URL)["files"]
    assert node.text(path) == ROOT.pem
    node.refresh()
    node.probe = lambda spec: answer(None, UNDER_INTERMEDIATE)
    assert node.trust(fingerprint=digest(ROOT), endpoints=URL)["status"] == "ok"


def test_endpoints_alone_change_nothing():
    refusal = error_of(TrustNode().trust(endpoints=URL))
    assert "It does not send the certificate of the issuer" in refusal
    result = TrustNode(probe=lambda spec: None).trust(endpoints=URL, service="agent")
    assert (result["status"], codes(result)) == ("ok", ["already-trusted"])


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (answer("untrusted-ca", UNDER_INTERMEDIATE), "incomplete-chain"),
        (answer("untrusted-ca", issue("a", OTHER), OTHER), "Give the root that its chain ends in"),
        (answer("untrusted-ca", issue("a", OTHER)), "did not issue"),
        (answer("untrusted-ca", issue("a", issue("Test Root", ca=True))), "made anew"),
        (answer("certificate-dates", LEAF, now=time.time() + YEAR), "node-clock"),
        (answer("certificate-dates", LEAF, now=time.time() - YEAR), "node-clock"),
        (answer("certificate-dates", issue("a", ROOT, days=(-9, -2))), "has expired"),
        (answer("certificate-dates", issue("a", ROOT, days=(2, 9))), "not valid yet"),
        (
            answer("client-certificate", issue("a", ROOT, dns=["elsewhere.test"])),
            "certificate-name",
        ),
        (answer("unreachable"), "nodemend_prove=false"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_fault_is_named_before_any_change(result, words):
    node = TrustNode(probe=lambda spec: result)
    assert words in error_of(node.trust(ca=ROOT.pem, endpoints=URL))
    assert node.work is None
    assert node.trust({"prove": False}, ca=ROOT.pem, endpoints=URL)["proof"] == "none"


def test_an_inventory_refreshes_once_and_restarts_last():
    entries = [
        {"ca": ROOT.pem, "service": "agent", "scope": "service"},
        {"ca": OTHER.pem, "service": "agent"},
        {"ca": INTERMEDIATE.pem, "service": "missing"},
        {"ca": LEAF.pem, "service": "missing", "scope": "service"},
    ]
    node = TrustNode()
    node.run(*trusted_cas_requests(fields({"trusted_cas": entries})))
    activated = [activation["name"] for activation in node.work["activations"]]
    assert activated == ["daemon-reload", "agent.service"]
    assert [step["label"] for step in node.work["steps"] if step["type"] == "command"] == [UPDATE]
    assert local_anchors(node) == {OTHER.pem, INTERMEDIATE.pem}
    only_missing = trusted_cas_requests(fields({"trusted_cas": entries[3:]}))
    assert node.run(*only_missing)["status"] == "skipped"


def test_the_playbook_gives_its_inventory_entry():
    variables = fields(
        {"ca": ROOT.pem, "ca_service": "agent", "ca_scope": "service", "ca_endpoints": URL}
    )
    entry = {
        "ca": "files/ca.pem",
        "endpoints": [URL],
        "service": "agent.service",
        "scope": "service",
    }
    result = TrustNode().run(*fix_ca_trust.requests(variables))
    assert result["inventory"] == {"nodemend_trusted_cas": [entry]}
