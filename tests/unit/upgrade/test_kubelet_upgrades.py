"""What a later kubelet rejects, by itself and beside its runtime."""

import pytest

from tests.unit.diagnosis.support import node as any_node
from tests.unit.planning import kubelets
from tests.unit.planning.fake_node import daemon
from tests.unit.upgrade.support import faults, judged, verdict, with_kubelet

PAUSE_FLAG = "--pod-infra-container-image=registry.k8s.io/pause:3.8"
REMOTE = "--container-runtime=remote"
SWAP = "memorySwap:\n  swapBehavior: UnlimitedSwap\n"


def swap_behaviour(value):
    return {"kubelet_config": {"memorySwap": {"swapBehavior": value}}}


def gate(line):
    return f"featureGates:\n  {line}\n"


def without_gate(name):
    return {"kubelet_config": {"featureGates": {name: None}}}


@pytest.mark.parametrize(
    ("node", "to", "variables"),
    [
        (with_kubelet("1.29.1", config=SWAP), "1.30", swap_behaviour("LimitedSwap")),
        (with_kubelet("1.29.1", config=SWAP, files={}), "1.30", swap_behaviour(None)),
        (
            with_kubelet("1.34.1", PAUSE_FLAG),
            "1.35",
            {"kubelet_flags": {"pod-infra-container-image": None}},
        ),
        (with_kubelet("1.26.1", REMOTE), "1.27", {"kubelet_flags": {"container-runtime": None}}),
        (with_kubelet("1.34.1", files={}), "1.35", {"kubelet_config": {"failCgroupV1": False}}),
        (
            with_kubelet("1.32.1", config=gate("CPUManager: true")),
            "1.33",
            without_gate("CPUManager"),
        ),
        (
            with_kubelet("1.32.1", "--feature-gates=SidecarContainers=false"),
            "1.33",
            without_gate("SidecarContainers"),
        ),
    ],
)
def test_what_the_running_kubelet_can_do_without_has_a_remedy(node, to, variables):
    entry = judged(node, f"kubelet={to}")

    assert verdict(entry) == "will_break"
    assert [each["remedy"]["variables"] for each in faults(entry)] == [variables]


@pytest.mark.parametrize(
    ("node", "to", "steps"),
    [
        (with_kubelet("1.23.1", REMOTE), "1.27", "as you upgrade"),
        (with_kubelet("1.28.1", PAUSE_FLAG), "1.35", "as you upgrade"),
        (with_kubelet("1.30.1", files={}), "1.35", "unified_cgroup_hierarchy"),
        (with_kubelet("1.24.1", config=gate("SeccompDefault: true")), "1.29", "as you upgrade"),
        (with_kubelet("1.24.1", config=gate("CSIMigrationAWS: false")), "1.25", "driver"),
        (with_kubelet("1.26.1", "--cloud-provider=aws"), "1.27", "external"),
        (with_kubelet("1.28.1", "--cloud-provider=gce"), "1.29", "external"),
        (with_kubelet("1.25.1", runtime="1.5.9"), "1.26", "containerd to 1.6"),
    ],
)
def test_what_it_needs_until_the_upgrade_gets_steps(node, to, steps):
    [fault] = faults(judged(node, f"kubelet={to}"))

    assert "remedy" not in fault
    assert steps in fault["fix"]


@pytest.mark.parametrize(
    ("node", "to"),
    [
        (with_kubelet("1.33.1", PAUSE_FLAG, files={}), "1.34"),
        (with_kubelet("1.34.1", config="failCgroupV1: false\n", files={}), "1.35"),
        (with_kubelet("1.32.1", config=gate("SidecarContainers: true")), "1.35"),
        (with_kubelet("1.28.1", "--cloud-provider=external"), "1.35"),
    ],
)
def test_what_is_only_deprecated_is_no_fault(node, to):
    assert verdict(judged(node, f"kubelet={to}")) == "ready"


def test_a_kubelet_on_dockershim_keeps_the_flags_that_it_runs_on():
    node = any_node(
        daemon("docker", "20.10.24"), kubelets.kubelet("1.23.6", "--network-plugin=cni")
    )

    found = faults(judged(node, "kubelet=1.24"))

    assert ["dockershim" in each["message"] for each in found] == [True, False]
    assert not any("remedy" in each for each in found)


def test_the_two_targets_are_judged_as_a_pair():
    node = with_kubelet("1.25.1", runtime="1.5.9")
    old = with_kubelet("1.22.1", REMOTE, runtime="1.6.20")

    assert judged(node, "containerd=1.7,kubelet=1.26")["upgrade"] == {
        "to": "containerd=1.7,kubelet=1.26",
        "verdict": "ready",
        "reason": "Upgrade containerd first.",
    }
    assert "until it restarts" in faults(judged(node, "containerd=2.1"))[0]["message"]
    assert verdict(judged(old, "containerd=2.1")) == "will_break"
    assert "kubelet first" in judged(old, "containerd=2.1,kubelet=1.23")["upgrade"]["reason"]
