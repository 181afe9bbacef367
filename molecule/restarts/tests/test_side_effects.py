"""Changes after which every daemon would be healthy, and pods would not."""

import pytest

from lab import Spec, registry
from molecule.insecure_registry.tests.support import errors

SYSTEMD = {
    'plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options.SystemdCgroup': True
}
PRIVATE = "private.test/app:1"


@pytest.fixture(scope="module")
def node(start_for_module):
    return start_for_module({"node": Spec("containerd-1.7", kubelet="1.34", workload=True)})["node"]


def run(lab, node, *tasks):
    return lab.tasks(node, [{f"nodemend.k8s.{module}": arguments} for module, arguments in tasks])[
        "node"
    ]


def test_settings_that_would_cost_pods_need_consent(lab, node):
    running = node.running_containers()

    renamed, moved, split = run(
        lab,
        node,
        ("kubelet_args", {"flags": {"hostname-override": "other"}}),
        ("kubelet_args", {"flags": {"pod-manifest-path": "/srv"}}),
        ("containerd_config", {"settings": SYSTEMD}),
    )

    assert "with another --hostname-override" in errors(renamed)
    assert "with another --pod-manifest-path" in errors(moved)
    assert "the cgroup driver systemd and the kubelet cgroupfs" in errors(split)
    assert node.running_containers() == running


@pytest.mark.parametrize("scope", ["host", "service"])
def test_a_ca_that_a_running_image_needs_is_not_taken_away_unasked(lab, node, scope):
    needed = {"ca": registry.CA, "service": "containerd", "scope": scope}
    run(lab, node, ("ca_trust", {**needed, "change": scope}))
    node.add_pod(scope, PRIVATE)
    node.wait_for_pod(scope)

    undone, removed, allowed = run(
        lab,
        node,
        ("rollback", {"change": scope}),
        ("ca_trust", {**needed, "state": "absent"}),
        ("rollback", {"change": scope, "allow_disruption": True}),
    )

    assert all(
        f"lose its way to pull {PRIVATE}" in errors(refused) for refused in (undone, removed)
    )
    assert allowed["status"] == "changed"
    assert "unknown authority" in node.pull(PRIVATE).error


def test_one_that_no_image_needs_just_goes(lab, node):
    other = {
        "ca": registry.OTHER_CA,
        "service": "containerd",
        "scope": "service",
        "change": "other",
    }

    results = run(lab, node, ("ca_trust", other), ("rollback", {"change": "other"}))

    assert [result["status"] for result in results] == ["changed", "changed"]
