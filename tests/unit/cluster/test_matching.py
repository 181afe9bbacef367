import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._cluster.matching import best_matches
from ansible_collections.nodemend.k8s.plugins.plugin_utils._cluster.nodes import KubeNode
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.cluster_facts import HostIdentity

from tests.unit.cluster.stand_in_api import kube_node

HOST = HostIdentity("m1", "u1", "b1", frozenset({"host"}), frozenset({"10.0.0.1"}), True)


def node(name, machine, uuid, boot, address="10.9.9.9", ready=True):
    described = kube_node(name, "", ready=ready, machineID=machine, systemUUID=uuid, bootID=boot)
    described["status"]["addresses"] = [{"address": address}]
    return KubeNode.read(described)


CASES = {
    "another name and address": ([node("it", "m1", "U1", "b1")], ["it"]),
    "only the name and the address": ([node("host", "m2", "u2", "b2", "10.0.0.1")], []),
    "a clone in another cluster": ([node("host", "m1", "u2", "b2", "10.0.0.1")], []),
    "a clone with no UUID": ([node("host", "m1", "", "b2", "10.0.0.1")], []),
    "among its clones": ([node("host", "m1", "u2", "b2"), node("it", "m1", "u1", "b1")], ["it"]),
    "a container on the same kernel": ([node("host", "m2", "u1", "b1")], []),
    "containers of one image": (
        [node("other", "m1", "u1", "b1"), node("it", "m1", "u1", "b1", "10.0.0.1")],
        ["it"],
    ),
    "no kubelet since a reboot": ([node("it", "m1", "u1", "b0", ready=False)], ["it"]),
    "a clone that is down": ([node("other", "m1", "", "b0", ready=False)], []),
    "a renewed machine id": ([node("it", "m0", "u1", "b1", "10.0.0.1")], ["it"]),
    "a kubelet that sees no machine id": ([node("it", "", "u1", "b1")], ["it"]),
    "joined again under a new name": (
        [node("host", "m1", "u1", "b1", ready=False), node("it", "m1", "u1", "b1")],
        ["it"],
    ),
    "nothing tells two apart": (
        [node("one", "m1", "u1", "b1"), node("two", "m1", "u1", "b1")],
        ["one", "two"],
    ),
    "a Node that never reported": ([node("host", "", "", "")], []),
}


@pytest.mark.parametrize(("nodes", "expected"), CASES.values(), ids=CASES)
def test_a_host_is_matched_by_identity(nodes, expected):
    assert [match.name for match in best_matches(HOST, nodes)] == expected
