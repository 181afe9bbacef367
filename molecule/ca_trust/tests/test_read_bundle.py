"""On RHEL's layout, programs read ca-bundle.crt, which is meant to link to the generated bundle."""

from lab import registry
from lab.trust_stores import STORES

STORE = STORES["centos"]


def test_a_plain_bundle_is_refused_until_the_printed_command_has_made_it_a_link(lab, start_node):
    node = start_node(STORE.spec(), "plain-bundle")
    node.run(f"cp --remove-destination $(realpath {STORE.bundle}) {STORE.bundle}")
    arguments = {"ca": str(registry.CA)}

    refused = lab.module(node, "nodemend.k8s.ca_trust", arguments)[node.name]

    assert (refused["status"], node.run(f"ls {STORE.anchors}").stdout) == ("refused", "")
    [finding] = refused["findings"]
    node.run(finding["fix"].split("`")[1])

    assert lab.module(node, "nodemend.k8s.ca_trust", arguments)[node.name]["status"] == "changed"
    assert registry.CA.read_text() in node.read(STORE.bundle)
