"""Taking away a CA on which a running image depends."""

import pytest

from tests.unit.ca_trust.trust_node import TrustNode, digest
from tests.unit.planning.fake_node import daemon, error_of
from tests.unit.probe.pki import ROOT

IMAGE = "registry.test/app:1"


def node_with_running_image(code_with_ca, code_without_ca, **options):
    node = TrustNode(daemon("containerd", "1.7.24"))
    node.trust(ca=ROOT.pem, name="lab", **options)
    if not options:
        node.refresh()

    def probe(spec):
        return code_without_ca if digest(ROOT) in spec.get("without_roots", ()) else code_with_ca

    node.probe = probe
    node.answers["running_images"] = lambda question: {"containerd.service": {IMAGE: ["web"]}}
    return node


@pytest.mark.parametrize("options", [{}, {"service": "containerd", "scope": "service"}])
def test_a_ca_that_a_running_image_needs_is_removed_only_with_consent(options):
    node = node_with_running_image(None, "untrusted-ca", **options)
    removal = {"name": "lab", "state": "absent", **options}

    assert f"lose its way to pull {IMAGE}, the image of web" in error_of(node.trust(**removal))
    assert node.trust({"allow_disruption": True}, **removal)["status"] == "changed"


@pytest.mark.parametrize(
    ("code_with_ca", "code_without_ca"),
    [(None, None), (None, "unauthorized"), ("unreachable", "unreachable")],
)
def test_a_registry_that_answers_as_before_is_no_obstacle(code_with_ca, code_without_ca):
    node = node_with_running_image(code_with_ca, code_without_ca)

    assert node.trust(name="lab", state="absent")["status"] == "changed"
